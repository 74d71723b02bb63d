"""Fits a bounding box to an object's points."""

from typing import NamedTuple

import numpy as np

from ..geometry.rigid import upright_pose

_YAWS = np.radians(np.arange(0, 90, 2))
_FOOT = 0.1  # the share of a box's height that has no say in its footprint
_TILT_POINTS = 300  # among which an object's faces are sought
_PLANES = 48  # that are tried, each through three of those points
_ON_PLANE = 0.02  # of the object's diagonal
_TILTED_VOLUME = 0.62  # a tilted box must be this much smaller than the upright one. A half-seen ball's is 0.7
_LEAST_TILT = np.radians(6)


class FittedBox(NamedTuple):
    centre: np.ndarray
    axes: np.ndarray  # (3, 3), an axis in each column
    size: np.ndarray


def fit_box(xyz: np.ndarray, foot: float = _FOOT) -> FittedBox:
    """The upright box with the least footprint around (n, 3) points whose z is up. Its x is its longer side.

    Labels spill onto what a thing stands on, so the lowest `foot` of its height is left out of its footprint.
    """
    bottom, top = xyz[:, 2].min(), xyz[:, 2].max()
    x, y = xyz[xyz[:, 2] >= bottom + foot * (top - bottom), :2].T
    cos, sin = np.cos(_YAWS)[:, None], np.sin(_YAWS)[:, None]
    along, across = np.ptp(cos * x + sin * y, axis=1), np.ptp(cos * y - sin * x, axis=1)
    # Two faces of a box make an L, whose hypotenuse gives as small an area as its legs do, but a longer perimeter.
    best = ((along + across) ** 2 + 8 * along * across).argmin()
    yaw = _YAWS[best] - np.pi / 2 * (along[best] < across[best])
    axes = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    footprint = np.column_stack([x, y]) @ axes[:2, :2]
    low, high = np.r_[footprint.min(0), bottom], np.r_[footprint.max(0), top]
    return FittedBox(axes @ (low + high) / 2, axes, high - low)


def fit_leaning_box(xyz: np.ndarray) -> FittedBox:
    """As `fit_box`, but tilted if that is much tighter, as for a thing in a pile. Its z is the axis nearest to up."""
    upright = fit_box(xyz)
    sample = xyz[:: 1 + len(xyz) // _TILT_POINTS]
    if len(sample) < 3:
        return upright
    diagonal = float(np.linalg.norm(upright.size))
    padding = 2 * _ON_PLANE * diagonal  # so that a single face, whose volume is all noise, is judged by its area

    def volume(box: FittedBox) -> float:
        return float(np.prod(box.size + padding))

    # A carton is square to its largest face, and a can to its axis or its lid.
    _, main_axes = np.linalg.eigh(np.cov(sample.T))
    directions = [_largest_face(sample, _ON_PLANE * diagonal), main_axes[:, 0], main_axes[:, 2]]
    tightest = min((_box_around(sample, direction) for direction in directions), key=volume)
    nearest_up = tightest.axes[:, np.abs(tightest.axes[2]).argmax()]
    if abs(nearest_up[2]) > np.cos(_LEAST_TILT) or volume(tightest) > _TILTED_VOLUME * volume(upright):
        return upright
    return _box_around(xyz, nearest_up * np.sign(nearest_up[2]))


def _box_around(xyz: np.ndarray, z_axis: np.ndarray) -> FittedBox:
    turn = upright_pose(z_axis)[:3, :3]
    box = fit_box(xyz @ turn.T, foot=0)
    return FittedBox(turn.T @ box.centre, turn.T @ box.axes, box.size)


def _largest_face(xyz: np.ndarray, tolerance: float) -> np.ndarray:
    """The normal of the plane that holds the most points, by RANSAC with a fixed seed."""
    a, b, c = xyz[np.random.default_rng(0).integers(len(xyz), size=(3, _PLANES))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    on_plane = np.abs(xyz @ normals.T - (a * normals).sum(1)) < tolerance * lengths
    face = xyz[on_plane[:, on_plane.sum(0).argmax()]]
    return np.linalg.eigh(np.cov((face if len(face) > 2 else xyz).T))[1][:, 0]
