"""The steps from a cloud to its labels."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..cloud import Cloud
from ..geometry.points import Points
from ..geometry.prepare import Prepared, align
from ..models.decision import decide
from ..models.interface import Features, Model
from ..runtime.device import download, upload
from ..runtime.timing import stage
from ..segmentation import Segmentation
from . import tiles
from .encoded import Encoded
from .instances import connected_instances, instances_of_points
from .matchers import Matchers


class Scores(NamedTuple):
    """How well each voxel matches each class."""

    cloud: Prepared  # at the finest voxel size that any class asked for
    logits: Tensor  # (voxels, classes) against the background's 0, in the order of `Matchers.classes`


class Pipeline:
    """A model on a device. It keeps no state between calls, so any number of threads and sensors can share it."""

    def __init__(self, model: Model, device: torch.device, name: str) -> None:
        self.model = model
        self.device = device
        self.name = name

    def prepare(self, cloud: Cloud, voxel_size: float | None = None, last_up: ArrayLike | None = None) -> Encoded:
        """Copy a cloud to the device and align it with gravity. Voxels and features follow when they are needed."""
        if not isinstance(cloud, Cloud):
            raise TypeError(f"expected a Cloud, not {type(cloud).__name__}; wrap arrays as Cloud(xyz, rgb)")
        with stage("upload"):
            points = Points.of(cloud, self.device)
        return Encoded(
            points=points,
            pose=_copy(cloud.pose),
            viewpoint=_copy(cloud.viewpoint),
            intensity=_copy(cloud.intensity),
            stamp=cloud.stamp,
            last_up=_copy(last_up),
            made_by=self.name,
            aligned=align(points, cloud.pose, _copy(last_up)) if points.count else None,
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

    def score(self, encoded: Encoded, matchers: Matchers) -> Scores:
        """Match each class at its own voxel size, and bring all of the scores to the finest of those grids."""
        assert encoded.voxel_size
        plan = matchers.plan(encoded.voxel_size)
        finest = encoded.at(min(plan))
        parts = []
        for size, class_ids in plan.items():
            features = self.features(encoded, size)
            with stage("match"):
                logits = matchers.by_voxel_size[size](features, finest.scene)
                logits = _columns(logits, matchers.ids_at(size), class_ids)
                parts.append(logits if size == finest.voxels.size else logits[finest.rows_in(encoded.at(size))])
        planned = [class_id for class_ids in plan.values() for class_id in class_ids]
        return Scores(finest, _columns(torch.cat(parts, 1), planned, list(matchers.classes)))

    def label(self, scores: Scores, matchers: Matchers, min_confidence: float) -> Segmentation:
        """Decide each voxel's class and object, and hand those on to its points."""
        cloud = scores.cloud
        with stage("match"):
            column, confidence = decide(scores.logits, self.model.background_margin, min_confidence)
            labels = upload(np.array([0, *matchers.classes], np.int32), self.device)[column]
        with stage("instances"):
            instances = connected_instances(cloud, labels)
        with stage("labels"):
            of_point = cloud.voxels.of_point
            by_point = download(*(values.index_select(0, of_point) for values in (labels, confidence, instances)))
        point_labels, point_confidence, point_instances = (array.reshape(cloud.points.shape) for array in by_point)
        return Segmentation(point_labels, point_confidence, matchers.names, point_instances)

    def tile(self, whole: Encoded, points: np.ndarray) -> Encoded:
        """Some of a cloud's points as a cloud of their own, at the scale and with the "up" of the whole."""
        return self.prepare(tiles.cloud_of(whole, points), whole.voxel_size, whole.up)

    def _segment_in_tiles(self, encoded: Encoded, matchers: Matchers, min_confidence: float) -> Segmentation:
        assert encoded.voxel_size
        cloud = encoded.at(min(matchers.plan(encoded.voxel_size)))
        mosaic = tiles.Mosaic(encoded.shape)
        for tile in tiles.tiles(cloud.voxels):
            mosaic.add(tile, self.segment(self.tile(encoded, tile.points), matchers, min_confidence))
        instances = instances_of_points(cloud, mosaic.labels)
        return Segmentation(mosaic.labels, mosaic.confidence, matchers.names, instances)


def all_background(valid: np.ndarray, classes: dict[int, str]) -> Segmentation:
    return Segmentation(
        labels=np.zeros(valid.shape, np.int32),
        confidence=valid.astype(np.float32),
        classes=classes,
        instances=np.zeros(valid.shape, np.int32),
    )


def _columns(logits: Tensor, given: list[int], wanted: list[int]) -> Tensor:
    """Select and reorder columns, which are named by class ids."""
    if given == wanted:
        return logits
    return logits.index_select(1, upload(np.array([given.index(class_id) for class_id in wanted]), logits.device))


def _copy(array: ArrayLike | None) -> np.ndarray | None:
    return None if array is None else np.array(array)
