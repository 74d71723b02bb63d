"""Episodes of whole scenes, through the public API: the protocol `scene`."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fs_pcseg_ros import Cloud, Encoded, Segmenter

from ..data.dataset import Dataset
from ..data.episodes import Episode
from ..distributed import Team
from .blocks import count_each
from .scores import overlap, ways_found

_LEAST_POINTS = 100  # of a class, in a scene that is drawn for it
_CACHED = 64  # encoded scenes


def scenes_holding(dataset: Dataset) -> np.ndarray:
    """(rooms, classes): whether a room can be drawn for a class."""
    classes = len(dataset.classes.names)
    return np.stack([np.bincount(room.label[room.cloud.valid], minlength=classes) for room in dataset]) >= _LEAST_POINTS


def count_scenes(
    segmenter: Segmenter, dataset: Dataset, episodes: Sequence[Episode], team: Team, colour: bool
) -> np.ndarray:
    unlabelled = [*map(dataset.classes.names.index, dataset.classes.unlabelled)]

    @lru_cache(_CACHED)
    def load(number: int) -> tuple[Encoded, np.ndarray]:
        room = dataset.room(number)
        cloud = room.cloud if colour else Cloud(room.cloud.xyz, pose=room.cloud.pose, viewpoint=room.cloud.viewpoint)
        return segmenter.encode(cloud), np.where(room.cloud.valid & ~np.isin(room.label, unlabelled), room.label, -1)

    def count(episode: Episode) -> np.ndarray:
        segmenter.clear_supports()
        way_of = np.array([0] * len(dataset.classes.names) + [-1])  # the last is for the label -1
        for way, (taught, shots) in enumerate(zip(episode.classes, episode.supports, strict=True), 1):
            way_of[taught] = way
            for encoded, label in map(load, shots):
                segmenter.teach(str(way), encoded, mask=label == taught, exhaustive=True)
        queries, ways = map(load, episode.queries), len(episode.classes)
        return np.sum(
            [overlap(ways_found(segmenter.segment(cloud)), way_of[label], ways) for cloud, label in queries], 0
        )

    return count_each(count, episodes, team)
