"""IoU as the papers compute it: points are counted over all episodes, and then divided."""

from collections.abc import Sequence

import numpy as np

from fs_pcseg_ros import Segmentation

from ..data.episodes import Episode

_RESAMPLES = 1000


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


def interval(counts: np.ndarray, episodes: Sequence[Episode]) -> tuple[float, float]:
    """95% for the mean IoU, by resampling the episodes. It says nothing of how much training runs differ."""
    by_class = _by_class(counts, episodes)[1]
    times = np.random.default_rng(0).multinomial(len(counts), np.full(len(counts), 1 / len(counts)), _RESAMPLES)
    totals = np.tensordot(times.astype(float), by_class, 1)
    means = _iou(totals).sum(1) / np.maximum((totals[..., 1] > 0).sum(1), 1)
    low, high = np.percentile(means, (2.5, 97.5))
    return float(low), float(high)


def _by_class(counts: np.ndarray, episodes: Sequence[Episode]) -> tuple[list[int], np.ndarray]:
    """The classes that occur, and (episodes, those classes, 2)."""
    classes, column = np.unique([episode.classes for episode in episodes], return_inverse=True)
    by_class = np.zeros((len(episodes), len(classes), 2))
    by_class[np.arange(len(episodes))[:, None], column.reshape(len(episodes), -1)] = counts
    return classes.tolist(), by_class


def _iou(totals: np.ndarray) -> np.ndarray:
    return 100 * totals[..., 0] / np.maximum(totals[..., 1], 1)
