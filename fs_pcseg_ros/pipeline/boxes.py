"""Fits a bounding box to an object's points."""

from typing import NamedTuple

import numpy as np

_YAWS = np.radians(np.arange(0, 90, 2))
_FOOT = 0.1  # the share of a box's height that has no say in its footprint


class FittedBox(NamedTuple):
    centre: np.ndarray
    axes: np.ndarray  # (3, 3), an axis in each column
    size: np.ndarray


def fit_box(xyz: np.ndarray) -> FittedBox:
    """The upright box with the least footprint around (n, 3) points whose z is up. Its x is its longer side."""
    bottom, top = xyz[:, 2].min(), xyz[:, 2].max()
    # Labels spill onto what a thing stands on, so its footprint is taken from above its lowest points.
    x, y = xyz[xyz[:, 2] >= bottom + _FOOT * (top - bottom), :2].T
    cos, sin = np.cos(_YAWS)[:, None], np.sin(_YAWS)[:, None]
    along, across = np.ptp(cos * x + sin * y, axis=1), np.ptp(cos * y - sin * x, axis=1)
    # Two faces of a box make an L, whose hypotenuse gives as small an area as its legs do, but a longer perimeter.
    best = ((along + across) ** 2 + 8 * along * across).argmin()
    yaw = _YAWS[best] - np.pi / 2 * (along[best] < across[best])
    axes = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    footprint = np.column_stack([x, y]) @ axes[:2, :2]
    low, high = np.r_[footprint.min(0), bottom], np.r_[footprint.max(0), top]
    return FittedBox(axes @ (low + high) / 2, axes, high - low)
