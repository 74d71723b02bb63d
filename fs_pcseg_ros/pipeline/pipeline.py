"""The steps from a cloud to its labels."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..cloud import Cloud
from ..geometry.points import Points
from ..geometry.prepare import Prepared, align
from ..models.interface import Features, Model
from ..runtime.graphs import Graphs
from ..runtime.timing import stage
from ..runtime.transfers import Download, upload
from ..segmentation import Segmentation
from . import tiles
from .encoded import Encoded
from .grouping.connected import instances_of_points
from .grouping.decide import label_objects
from .matchers import Matchers
from .outlines import voxels_of_points

_log = logging.getLogger(__name__)


class Scores(NamedTuple):
    """How well each voxel matches the classes that are looked for at one voxel size."""

    cloud: Prepared
    features: Features
    class_ids: list[int]
    logits: Tensor  # (voxels, classes) against the background's 0


class Pipeline:
    """A model on a device. It keeps no state between calls, so any number of threads and sensors can share it."""

    def __init__(self, model: Model, device: torch.device, name: str) -> None:
        self.model = model
        self.device = device
        self.name = name
        self.graphs = Graphs(device)

    def prepare(self, cloud: Cloud, voxel_size: float | None = None, last_up: ArrayLike | None = None) -> Encoded:
        """Copy a cloud to the device and align it with gravity. Voxels and features follow when they are needed."""
        if not isinstance(cloud, Cloud):
            raise TypeError(f"expected a Cloud, not {type(cloud).__name__}; wrap arrays as Cloud(xyz, rgb)")
        with stage("upload"):
            points = Points.of(cloud, self.device, self.graphs)
        return Encoded(
            points=points,
            pose=_copy(cloud.pose),
            viewpoint=_copy(cloud.viewpoint),
            intensity=_copy(cloud.intensity),
            stamp=cloud.stamp,
            last_up=_copy(last_up),
            made_by=self.name,
            aligned=align(points, cloud.pose, _copy(last_up)) if len(points.sample) else None,
            fixed_voxel_size=voxel_size,
        )

    def features(self, encoded: Encoded, voxel_size: float | None = None) -> Features:
        """The model's features at this voxel size, or at the scene's. The cloud must not be tiled at that size."""
        cloud = encoded.at(voxel_size)
        size = cloud.voxels.size
        if size not in encoded.features:
            sibling = next(iter(encoded.features.copy().values()), None)
            encoded.features[size] = self.model.encode(cloud, sibling)
        return encoded.features[size]

    def segment(self, encoded: Encoded, matchers: Matchers, min_confidence: float) -> Segmentation:
        """Label every point of any cloud, even one that is empty or tiled."""
        if encoded.voxel_size is None or not matchers.classes:
            return all_background(encoded.valid, matchers.names)
        if not self.can_score(encoded, matchers):
            return self._segment_in_tiles(encoded, matchers, min_confidence)
        return self.label(self.score(encoded, matchers), matchers, min_confidence)

    def can_score(self, encoded: Encoded, matchers: Matchers) -> bool:
        """Whether there is something to score, and the cloud is small enough to be scored in one piece."""
        if encoded.voxel_size is None or not matchers.classes:
            return False
        return not encoded.is_tiled(min(matchers.plan(encoded.voxel_size)))

    def score(self, encoded: Encoded, matchers: Matchers) -> list[Scores]:
        """Match each class at its own voxel size. The result has an entry for each size, finest first."""
        assert encoded.voxel_size
        found = []
        for size, class_ids in matchers.plan(encoded.voxel_size).items():
            cloud, features = encoded.at(size), self.features(encoded, size)
            if not features.coloured:
                _warn_of_photos(tuple(matchers.classes[i].name for i in class_ids if matchers.classes[i].needs_colour))
            with stage("match"):
                logits = matchers.by_voxel_size[size](features, cloud.scene)
                found.append(Scores(cloud, features, class_ids, _columns(logits, matchers.ids_at(size), class_ids)))
        return found

    def label(self, scores: Sequence[Scores], matchers: Matchers, min_confidence: float) -> Segmentation:
        """Find the objects at each voxel size, and label the points. Where two sizes claim a point, the surer wins.

        Objects are found on the host, because each small step of that depends on the one before.
        """
        object_scores: list[float] = []
        merged: list[Tensor] = []
        with stage("download"):
            downloads = [Download(each.logits) for each in scores]
            clouds = [each.cloud.host for each in scores]
        for (_, features, class_ids, _), cloud, logits in zip(scores, clouds, downloads, strict=True):
            classes = [matchers.classes[class_id] for class_id in class_ids]
            with stage("objects"):
                found = label_objects(self.model, cloud, features, logits.result(), classes, min_confidence)
                voxel = voxels_of_points(cloud, found.outline) if found.scores else cloud.voxels.of_point
            with stage("labels"):
                labels = torch.tensor([0, *class_ids], dtype=torch.int32, device="cpu")[found.column]
                instances = (found.instance + len(object_scores)) * (found.instance > 0)
                by_point = [values.index_select(0, voxel) for values in (labels, found.confidence, instances)]
                merged = _surer(merged, by_point) if merged else by_point
            object_scores += found.scores
        with stage("labels"):
            shape = scores[0].cloud.points.shape
            point_labels, confidence, point_instances = (values.numpy().reshape(shape) for values in merged)
        return Segmentation(
            point_labels, confidence, matchers.names, point_instances, dict(enumerate(object_scores, 1))
        )

    def tile(self, whole: Encoded, points: np.ndarray) -> Encoded:
        """Some of a cloud's points as a cloud of their own, at the scale and with the "up" of the whole."""
        return self.prepare(tiles.cloud_of(whole, points), whole.voxel_size)

    def _segment_in_tiles(self, encoded: Encoded, matchers: Matchers, min_confidence: float) -> Segmentation:
        assert encoded.voxel_size
        cloud = encoded.at(min(matchers.plan(encoded.voxel_size)))
        mosaic = tiles.Mosaic(encoded.shape)
        for tile in tiles.tiles(cloud.voxels):
            mosaic.add(tile, self.segment(self.tile(encoded, tile.points), matchers, min_confidence))
        # A tile's objects end at its border, so those of a building are the labelled points that touch.
        things = [class_id for class_id, taught in matchers.classes.items() if taught.has_objects]
        instances = instances_of_points(cloud, mosaic.labels * np.isin(mosaic.labels, things))
        return Segmentation(mosaic.labels, mosaic.confidence, matchers.names, instances)


def all_background(valid: np.ndarray, classes: dict[int, str]) -> Segmentation:
    return Segmentation(
        labels=np.zeros(valid.shape, np.int32),
        confidence=valid.astype(np.float32),
        classes=classes,
        instances=np.zeros(valid.shape, np.int32),
    )


@lru_cache  # so that it is said once, and not for every frame
def _warn_of_photos(names: tuple[str, ...]) -> None:
    if names:
        _log.warning("the cloud has no colour, so what only photos show is not found: %s", ", ".join(map(repr, names)))


def _surer(first: list[Tensor], second: list[Tensor]) -> list[Tensor]:
    """Merge two lists of labels, confidence and instances. A class beats the background, which takes the lower odds."""
    claims = [torch.where(labels > 0, confidence, -confidence) for labels, confidence, _ in (first, second)]
    second_wins = claims[1] > claims[0]
    return [torch.where(second_wins, b, a) for a, b in zip(first, second, strict=True)]


def _columns(logits: Tensor, given: list[int], wanted: list[int]) -> Tensor:
    """Select and reorder columns, which are named by class ids."""
    if given == wanted:
        return logits
    return logits.index_select(1, upload(np.array([given.index(class_id) for class_id in wanted]), logits.device))


def _copy(array: ArrayLike | None) -> np.ndarray | None:
    return None if array is None else np.array(array)
