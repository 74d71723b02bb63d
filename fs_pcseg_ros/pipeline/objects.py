"""The objects of a segmentation, each with a bounding box."""

import numpy as np

from ..errors import InputError
from ..geometry.scene import SceneKind
from ..runtime.device import download
from ..segmentation import Object, Segmentation
from .boxes import fit_box, fit_leaning_box
from .encoded import Encoded
from .grouping.connected import instances_of_points, split_by

_MOST_POINTS = 1000  # of an object that its box is fitted to
_SPARSE = 0.15  # of the points in an object's typical voxel. A camera's mixed pixels trail through voxels with fewer


def find_objects(encoded: Encoded, result: Segmentation) -> list[Object]:
    """The objects of every class, largest first. `result` is what `Segmenter.segment` made of `encoded`."""
    if result.labels.shape != encoded.shape:
        raise InputError(f"the result has shape {result.labels.shape}, and the cloud {encoded.shape}")
    if encoded.aligned is None:
        return []
    instances = (result.instances if result.grouped else instances_of_points(encoded.at(), result.labels)).ravel()
    points = np.flatnonzero(instances)
    if not len(points):
        return []
    xyz, rotation = download(encoded.points.host.given, encoded.aligned.host_gravity.result().rotation)
    rotation = rotation.astype(np.float64)
    fit = fit_leaning_box if encoded.aligned.scene.kind is SceneKind.TABLETOP else fit_box

    found = []
    for own in sorted(split_by(instances[points], points), key=len, reverse=True):
        origin = xyz[own[0]].astype(np.float64)
        dense = _dense_points(xyz, own, encoded.voxel_size) if encoded.one_view and encoded.voxel_size else own
        box = fit((xyz[_sample(dense, _MOST_POINTS)] - origin) @ rotation.T)
        pose = np.eye(4)
        pose[:3, :3] = rotation.T @ box.axes
        pose[:3, 3] = rotation.T @ box.centre + origin
        number, class_id = int(instances[own[0]]), int(result.labels.flat[own[0]])
        found.append(
            Object(
                id=number,
                class_id=class_id,
                class_name=result.classes[class_id],
                score=result.scores.get(number) or float(result.confidence.ravel()[own].mean()),
                num_points=len(own),
                pose=pose,
                size=box.size,
            )
        )
    return found


def _dense_points(xyz: np.ndarray, points: np.ndarray, voxel_size: float) -> np.ndarray:
    """Leave out the points that hang in the air between an object's edge and what lies behind it."""
    points = _sample(points, 8 * _MOST_POINTS)
    cells = np.floor((xyz[points] - xyz[points[0]]) / voxel_size).astype(np.int64) @ (1 << 42, 1 << 21, 1)
    _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return points[counts[cell] >= _SPARSE * np.median(counts[cell])]


def _sample(points: np.ndarray, most: int) -> np.ndarray:
    return points if len(points) <= most else points[np.linspace(0, len(points) - 1, most).astype(int)]
