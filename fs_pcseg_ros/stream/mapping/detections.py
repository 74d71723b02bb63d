"""The objects of one cloud, in the form in which the map takes them."""

import numpy as np
import torch

from ...cloud import Cloud
from ...geometry.points import Points
from ...geometry.prepare import prepare
from ...geometry.rigid import moved
from ...pipeline.grouping.connected import instances_of_points
from ...segmentation import Segmentation
from ..tracked import Tracked
from .entry import Detection
from .surface import Surface

MAX_SPEED = 0.25  # An object that moves at more metres a second has no place in the map until it stops.
_MAX_POINTS = 3000  # So many of an object's points are looked at.
_MIN_POINTS = 5


def detections_in(cloud: Cloud, pose: np.ndarray, result: Segmentation) -> list[Detection]:
    """Return the objects that stand still, largest first, in the frame that `pose` leads to."""
    instances = _instances(cloud, result).ravel()
    points = np.flatnonzero(instances)
    points = points[instances[points].argsort(kind="stable")]
    tracked = result.objects if isinstance(result, Tracked) else {}
    detections = []
    for own in sorted(np.split(points, np.flatnonzero(np.diff(instances[points])) + 1), key=len, reverse=True):
        sample = own[np.random.default_rng(0).choice(len(own), min(len(own), _MAX_POINTS), replace=False)]
        xyz = cloud.xyz.reshape(-1, 3)[sample]
        xyz = xyz[Cloud(xyz).valid]
        if len(xyz) < _MIN_POINTS:
            continue
        number = int(instances[own[0]])
        thing = tracked.get(number)
        class_id = int(result.labels.flat[own[0]])
        if class_id not in result.classes or (thing and np.linalg.norm(thing.velocity) > MAX_SPEED):
            continue
        detection = Detection(
            class_id=class_id,
            class_name=result.classes[class_id],
            score=result.scores.get(number) or float(result.confidence.ravel()[sample].mean()),
            num_points=len(own),
            surface=Surface.thinned(moved(pose, xyz))[0],
            stamp=cloud.stamp,
        )
        detections.append(detection)
    return detections


def _instances(cloud: Cloud, result: Segmentation) -> np.ndarray:
    """Return the result's instances. Labels of the caller's own that came without any are grouped here."""
    if result.grouped or not (result.labels.any() and cloud.valid.any()):
        return result.instances
    return instances_of_points(prepare(Points.of(cloud, torch.device("cpu")), cloud.pose, None), result.labels)
