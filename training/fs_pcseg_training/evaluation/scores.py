"""Scores as the papers compute IoU: points and objects are counted over all episodes, and then divided."""

from collections.abc import Sequence

import numpy as np

from fs_pcseg_ros import Segmentation

from ..data.episodes import Episode
from .objects import ObjectCounts

_RESAMPLES = 1000

# What is counted for each way of an episode. Episodes of blocks have the first two alone.
COLUMNS = (
    "intersection",
    "union",
    "lacking",  # queries that have no point of the class
    "false_points",  # the share of each such query's points that got the class, summed
    "false_objects",  # such queries in which an object of the class was reported
    *ObjectCounts._fields,
)


def ways_found(result: Segmentation) -> np.ndarray:
    """Each point's way, where the classes were taught under the names 1, 2, ..."""
    return sum((int(name) * result.mask(name) for name in result.classes.values()), np.zeros_like(result.labels))


def overlap(found: np.ndarray, truth: np.ndarray, ways: int) -> np.ndarray:
    """(ways, 2): each way's intersection and union. Both arrays hold 0 for background; a truth of -1 is not scored."""
    scored = truth >= 0
    pairs = np.bincount(truth[scored] * (ways + 1) + found[scored], minlength=(ways + 1) ** 2).reshape(ways + 1, -1)
    return np.stack([pairs.diagonal(), pairs.sum(0) + pairs.sum(1) - pairs.diagonal()], 1)[1:]


def class_iou(counts: np.ndarray, episodes: Sequence[Episode]) -> dict[int, float]:
    """In percent, from each episode's `overlap`."""
    classes, by_class = _by_class(counts, episodes)
    return dict(zip(classes, _iou(by_class.sum(0)).tolist(), strict=True))


def mean_iou(counts: np.ndarray, episodes: Sequence[Episode]) -> float:
    return float(np.mean(list(class_iou(counts, episodes).values())))


def object_scores(counts: np.ndarray, episodes: Sequence[Episode]) -> tuple[dict[int, float], dict[int, float]]:
    """In percent: the object F1 of each class that has true objects, and the box IoU of each that has matched ones."""
    classes, by_class = _by_class(counts, episodes)
    totals = {c: _named(row) for c, row in zip(classes, by_class.sum(0), strict=True)}
    f1 = {c: 200 * t["matched"] / (t["predicted"] + t["true"]) for c, t in totals.items() if t.get("true")}
    return f1, {c: 100 * t["box_iou"] / t["matched"] for c, t in totals.items() if t.get("matched")}


def false_rates(counts: np.ndarray) -> tuple[float, float] | None:
    """In percent, where a query lacks a class: the points that get it, and the queries that get an object of it."""
    total = _named(counts.sum((0, 1)))
    if not total.get("lacking"):
        return None
    return 100 * total["false_points"] / total["lacking"], 100 * total["false_objects"] / total["lacking"]


def interval(counts: np.ndarray, episodes: Sequence[Episode]) -> tuple[float, float]:
    """95% for the mean IoU, by resampling the episodes. It says nothing of how much training runs differ."""
    by_class = _by_class(counts, episodes)[1]
    times = np.random.default_rng(0).multinomial(len(counts), np.full(len(counts), 1 / len(counts)), _RESAMPLES)
    totals = np.tensordot(times.astype(float), by_class, 1)
    means = _iou(totals).sum(1) / np.maximum((totals[..., 1] > 0).sum(1), 1)
    low, high = np.percentile(means, (2.5, 97.5))
    return float(low), float(high)


def _by_class(counts: np.ndarray, episodes: Sequence[Episode]) -> tuple[list[int], np.ndarray]:
    """The classes that occur, and (episodes, those classes, columns)."""
    classes, column = np.unique([episode.classes for episode in episodes], return_inverse=True)
    by_class = np.zeros((len(episodes), len(classes), counts.shape[2]))
    by_class[np.arange(len(episodes))[:, None], column.reshape(len(episodes), -1)] = counts
    return classes.tolist(), by_class


def _named(row: np.ndarray) -> dict[str, float]:
    return dict(zip(COLUMNS, row.tolist(), strict=False))


def _iou(totals: np.ndarray) -> np.ndarray:
    return 100 * totals[..., 0] / np.maximum(totals[..., 1], 1)
