"""The objects of a segmentation, each with a bounding box."""

import numpy as np

from ..errors import InputError
from ..runtime.device import download
from ..segmentation import Object, Segmentation
from .boxes import fit_box
from .encoded import Encoded
from .instances import instances_of_points

_MOST_POINTS = 1500  # of an object that its box is fitted to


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
    xyz, rotation = download(encoded.points.given, encoded.aligned.rotation)
    rotation = rotation.astype(np.float64)
    points = points[instances[points].argsort(kind="stable")]
    starts = np.flatnonzero(np.diff(instances[points])) + 1

    found = []
    for own in sorted(np.split(points, starts), key=len, reverse=True):
        sample = own[np.linspace(0, len(own) - 1, min(len(own), _MOST_POINTS)).astype(int)]
        origin = xyz[own[0]].astype(np.float64)
        box = fit_box((xyz[sample] - origin) @ rotation.T)
        pose = np.eye(4)
        pose[:3, :3] = rotation.T @ box.axes
        pose[:3, 3] = rotation.T @ box.centre + origin
        class_id = int(result.labels.flat[own[0]])
        found.append(
            Object(
                id=int(instances[own[0]]),
                class_id=class_id,
                class_name=result.classes[class_id],
                score=float(result.confidence.ravel()[sample].mean()),
                num_points=len(own),
                pose=pose,
                size=box.size,
            )
        )
    return found
