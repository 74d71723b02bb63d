"""Episodes of whole scenes, through the public API: the protocol `scene`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from fs_pcseg_ros import Cloud, Encoded, Segmenter
from fs_pcseg_ros.errors import InputError

from ..data.dataset import Dataset
from ..data.episodes import Episode
from ..distributed import Team
from .blocks import count_each
from .objects import LEAST_POINTS, count_objects
from .scores import COLUMNS, overlap, ways_found

Marking = Literal["class", "object", "click"]
_CACHED = 64  # encoded scenes


@dataclass(frozen=True)
class Teaching:
    """How a support scene is shown to the segmenter."""

    marking: Marking = "class"  # all of the class's points, those of one object, or a click at that object's middle
    specific: bool = False
    colour: bool = True  # of the queries too


class _Scene(NamedTuple):
    encoded: Encoded
    label: np.ndarray  # -1 where a point is not scored
    instance: np.ndarray | None


def scenes_holding(dataset: Dataset, marking: Marking) -> np.ndarray:
    """(rooms, classes): whether a room can be drawn for a class."""
    holding = np.zeros((len(dataset.names), len(dataset.classes.names)), bool)
    for held, room in zip(holding, dataset, strict=True):
        label = room.label[room.cloud.valid].astype(np.int64)
        if marking == "class":
            held[:] = np.bincount(label, minlength=len(held)) >= LEAST_POINTS
        elif room.instance is not None:
            objects, sizes = np.unique(label << 32 | room.instance[room.cloud.valid], return_counts=True)
            held[objects[sizes >= LEAST_POINTS] >> 32] = True
    if marking != "class" and not holding.any():
        raise InputError(f"{dataset.folder} has no objects to teach; prepare it from clouds with an `instance` field")
    return holding


def count_scenes(
    segmenter: Segmenter, dataset: Dataset, episodes: Sequence[Episode], team: Team, teaching: Teaching
) -> np.ndarray:
    """(episodes, ways, COLUMNS)."""
    names = dataset.classes.names
    unlabelled = [names.index(name) for name in dataset.classes.unlabelled]

    @lru_cache(_CACHED)
    def load(number: int) -> _Scene:
        room = dataset.room(number)
        cloud = room.cloud
        if not teaching.colour:
            cloud = Cloud(cloud.xyz, pose=cloud.pose, viewpoint=cloud.viewpoint)
        label = np.where(cloud.valid & ~np.isin(room.label, unlabelled), room.label, -1)
        return _Scene(segmenter.encode(cloud), label, room.instance)

    def count(episode: Episode) -> np.ndarray:
        segmenter.clear_supports()
        rng = np.random.default_rng(episode.seed)
        way_of = np.array([0] * len(names) + [-1])  # the last is for the label -1
        for way, (taught, shots) in enumerate(zip(episode.classes, episode.supports, strict=True), 1):
            way_of[taught] = way
            for scene in map(load, shots):
                _teach(segmenter, str(way), scene, taught, teaching, rng)
        has_objects = [names[taught] not in dataset.classes.surfaces for taught in episode.classes]
        return np.sum([_count(segmenter, load(query), way_of, has_objects) for query in episode.queries], 0)

    return count_each(count, episodes, team)


def _teach(
    segmenter: Segmenter, name: str, scene: _Scene, taught: int, teaching: Teaching, rng: np.random.Generator
) -> None:
    mask = scene.label == taught
    if teaching.marking != "class":
        assert scene.instance is not None
        objects, sizes = np.unique(scene.instance[mask], return_counts=True)
        mask &= scene.instance == rng.choice(objects[sizes >= LEAST_POINTS])
    with suppress(InputError):  # an example that is refused teaches nothing, and the score shows that
        if teaching.marking == "click":
            points = scene.encoded.cloud().xyz[mask]
            middle = points[np.linalg.norm(points - points.mean(0), axis=1).argmin()]
            segmenter.teach(name, scene.encoded, clicks=[middle], specific=teaching.specific)
        else:
            exhaustive = teaching.marking == "class"
            segmenter.teach(name, scene.encoded, mask=mask, exhaustive=exhaustive, specific=teaching.specific)


def _count(segmenter: Segmenter, scene: _Scene, way_of: np.ndarray, has_objects: list[bool]) -> np.ndarray:
    """(ways, COLUMNS) for one query."""
    result = segmenter.segment(scene.encoded)
    found = ways_found(result)
    truth = way_of[scene.label]
    scored = truth >= 0
    counts = np.zeros((len(has_objects), len(COLUMNS)))
    counts[:, :2] = overlap(found, truth, len(has_objects))
    for way, row in enumerate(counts, 1):
        if scored.any() and not (truth == way).any():
            wrong = np.mean(found[scored] == way)
            row[2:5] = 1, wrong, result.instances[scored & (found == way)].any()
        if has_objects[way - 1] and scene.instance is not None:
            true = scene.instance * (truth == way)
            row[5:] = count_objects(scene.encoded, result.instances * (found == way), true, scored)
    return counts
