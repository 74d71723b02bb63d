"""Renders a point cloud: a depth camera's frame from the camera, and any other cloud from above at a slant."""

from typing import NamedTuple

import numpy as np

from ..cloud import Cloud

_WIDTH = 960  # pixels
_HEIGHT = 720
_FOCAL = 1.1 * _WIDTH
_MOST_POINTS = 1_500_000  # A larger cloud is subsampled for drawing.
_SAMPLE = 20_000  # points from which the viewpoint is chosen
_LOWEST_CEILING = 1.8  # m above the floor
_CEILING_THICKNESS = 0.3  # m
_CEILING_SHARE = 0.08  # The top of a cloud is a ceiling if it has this share of the points.


class Viewpoint(NamedTuple):
    """Where a virtual camera stands and looks, in the cloud's frame."""

    eye: np.ndarray
    target: np.ndarray
    up: np.ndarray
    shown: np.ndarray  # in the cloud's shape: the valid points, without any ceiling that would hide the rest


def choose_viewpoint(cloud: Cloud, up: np.ndarray, from_sensor: bool) -> Viewpoint:
    """A view that shows the whole cloud, which must have a valid point."""
    shown = cloud.valid
    sample = cloud.xyz[shown][:: 1 + int(shown.sum()) // _SAMPLE].astype(np.float64)
    target = np.median(sample, 0)
    if from_sensor:
        eye = np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint
        looks_along_up = abs(_unit(target - eye) @ up) >= 0.98
        return Viewpoint(eye, target, _perpendicular(up) if looks_along_up else up, shown)
    heights = (sample - target) @ up
    low, high = np.percentile(heights, (1, 99))
    if high - low > _LOWEST_CEILING and (heights > high - _CEILING_THICKNESS).mean() > _CEILING_SHARE:
        with np.errstate(invalid="ignore"):
            shown = shown & ((cloud.xyz - target) @ up < low + 0.75 * (high - low))
    reach = max(np.percentile(np.linalg.norm(sample - target, axis=1), 90), 0.05)
    return Viewpoint(target + 3.2 * reach * (0.87 * up + 0.5 * _perpendicular(up)), target, up, shown)


def snapshot(cloud: Cloud, labels: np.ndarray, up: np.ndarray, from_sensor: bool) -> tuple[np.ndarray, np.ndarray]:
    """An (H, W, 3) image of the cloud, and each pixel's label."""
    if from_sensor and cloud.rgb is not None and len(cloud.shape) == 2:
        return cloud.rgb, labels
    view = choose_viewpoint(cloud, up, from_sensor)
    rows = np.flatnonzero(view.shown)
    rows = rows[:: 1 + len(rows) // _MOST_POINTS]
    forward = _unit(view.target - view.eye)
    right = _unit(np.cross(forward, view.up))
    x, y, depth = np.stack([right, np.cross(forward, right), forward]) @ (cloud.xyz.reshape(-1, 3)[rows] - view.eye).T
    ahead = depth > 1e-3
    u, v = (_FOCAL * values[ahead] / depth[ahead] + size / 2 for values, size in ((x, _WIDTH), (y, _HEIGHT)))
    source, distance = _splat(u, v, depth[ahead], rows[ahead])

    # Darkening what lies behind its neighbours shows the shape of a cloud that has no colour.
    logs = np.log(distance)
    steps = np.stack([logs - np.roll(logs, step, axis) for step in (-2, 2) for axis in (0, 1)])
    behind = steps.clip(0).sum(0)
    colours = np.full(3, 215) if cloud.rgb is None else cloud.rgb.reshape(-1, 3)[source]
    image = colours * (0.45 + 0.55 * np.exp(-25 * behind))[..., None] * (source >= 0)[..., None]
    return image.astype(np.uint8), labels.ravel()[source] * (source >= 0)


def _splat(u: np.ndarray, v: np.ndarray, depth: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest point, or -1, and its depth. Sparse clouds get larger dots."""
    inside = (u >= 0) & (u < _WIDTH) & (v >= 0) & (v < _HEIGHT)
    far_first = np.flatnonzero(inside)[np.argsort(-depth[inside])]
    pixels = v[far_first].astype(int), u[far_first].astype(int)
    dots = np.full((_HEIGHT, _WIDTH), -1)
    dots[pixels] = rows[far_first]
    depths = np.full((_HEIGHT, _WIDTH), 1e9)
    depths[pixels] = depth[far_first]
    source = dots
    distance = depths
    size = int(np.clip(np.sqrt(_WIDTH * _HEIGHT / max(len(far_first), 1)) + 1, 2, 4))
    for step in np.ndindex(size, size):
        shifted = np.roll(depths, step, (0, 1))
        source = np.where(shifted < distance, np.roll(dots, step, (0, 1)), source)
        distance = np.minimum(shifted, distance)
    return source, distance


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def _perpendicular(up: np.ndarray) -> np.ndarray:
    return _unit(np.cross(up, (0.3, 1, 0.1) if abs(up[1]) < 0.9 else (1, 0, 0)))
