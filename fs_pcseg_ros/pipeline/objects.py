"""The objects of a segmentation, each with a bounding box."""

import numpy as np

from ..errors import InputError
from ..geometry.scene import SceneKind
from ..runtime.transfers import download
from ..segmentation import Object, Segmentation
from .boxes import fit_box, fit_leaning_box
from .encoded import Encoded
from .grouping.connected import instances_of_points, split_by
from .mixed_pixels import without_mixed_pixels

_MOST_POINTS = 1000  # of an object that its box is fitted to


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
        solid = without_mixed_pixels(encoded, xyz, _sample(own, 8 * _MOST_POINTS))
        box = fit((xyz[_sample(solid, _MOST_POINTS)] - origin) @ rotation.T)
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


def _sample(points: np.ndarray, most: int) -> np.ndarray:
    return points if len(points) <= most else points[np.linspace(0, len(points) - 1, most).astype(int)]
