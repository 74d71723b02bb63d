"""What real sensors and reconstructions do to a scene, beyond their noise."""

from dataclasses import replace

import numpy as np

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.geometry.cells import cell_keys
from fs_pcseg_ros.scenes import Scene
from fs_pcseg_ros.scenes.kit import Dice

_LONGEST_TRAIL = 0.3  # of the depth; a camera drops the pixels at a larger step


def with_mixed_pixels(frame: Scene, dice: Dice) -> Scene:
    """Along a camera frame's edges, pixels get depths between those of the two surfaces that they cover."""
    depth = frame.cloud.xyz[..., 2]
    mixed = depth
    for axis in (0, 1):
        step = np.roll(depth, dice.pick(-1, 1), axis) - depth
        affected = (np.abs(step) < _LONGEST_TRAIL * depth) & (dice.rng.random(depth.shape) < dice.between(0.2, 1))
        mixed = np.where(affected, depth + step * dice.rng.uniform(0, 0.5, depth.shape), mixed)
    return _with_points(frame, frame.cloud.xyz * (mixed / depth)[..., None].astype(np.float32))


def with_fewer_beams(sweep: Scene) -> Scene:
    """A spinning lidar's sweep without every other ring."""
    xyz = sweep.cloud.xyz.copy()
    xyz[1::2] = np.nan
    return _with_points(sweep, xyz)


def through_windows(sweep: Scene, dice: Dice) -> Scene:
    """A car's paint swallows some of a lidar's rays. Those that meet its windows are lost, or return from inside."""
    assert sweep.cloud.pose is not None
    xyz, rng = sweep.cloud.xyz.copy(), dice.rng
    for instance in np.unique(sweep.instance[sweep.mask("car")]):
        on_car = sweep.instance == instance
        points = xyz[on_car]
        heights = points @ sweep.cloud.pose[2, :3]
        level = (heights - heights.min()) / max(np.ptp(heights), 1e-3)
        on_glass = (level > 0.6) & (level < 0.93) & (rng.random(len(points)) < 0.8)
        beyond = rng.normal(0, 0.015, len(points)) + on_glass * rng.uniform(0, 1.2, len(points))
        points *= (1 + beyond / np.linalg.norm(points, axis=1))[:, None]
        points[rng.random(len(points)) < np.where(on_glass, dice.between(0.4, 0.9), dice.between(0, 0.35))] = np.nan
        xyz[on_car] = points
    return _with_points(sweep, xyz)


def into_foliage(sweep: Scene, dice: Dice) -> Scene:
    """Rays get some way into even the densest bush, and farther in some patches of it than in others."""
    xyz, rng = sweep.cloud.xyz.copy(), dice.rng
    for instance in np.unique(sweep.instance[sweep.mask("bush")]):
        on_bush = sweep.instance == instance
        points = xyz[on_bush]
        patches = np.sin(points @ rng.normal(0, dice.between(1.5, 6), (3, 4))).mean(1) * dice.between(0.05, 0.4)
        beyond = patches + rng.exponential(dice.between(0.015, 0.12), len(points))
        xyz[on_bush] = points * (1 + beyond / np.linalg.norm(points, axis=1))[:, None]
    return _with_points(sweep, xyz)


def miscalibrated(sweep: Scene, dice: Dice) -> Scene:
    """Each beam of a spinning lidar has its own small errors of range and elevation, so flat ground has ridges."""
    xyz, beams = sweep.cloud.xyz, (len(sweep.cloud.xyz), 1, 1)
    ranges = np.linalg.norm(xyz, axis=2, keepdims=True)
    xyz = xyz * (1 + dice.rng.normal(0, dice.between(0, 0.025), beams) / ranges)
    xyz[..., 2:] += ranges * dice.rng.normal(0, dice.between(0, 6e-4), beams)
    return _with_points(sweep, xyz.astype(np.float32))


def reconstructed(xyz: np.ndarray, width: float, dice: Dice) -> np.ndarray:
    """Round the edges off and fuse thin parts, as a mesh from a volume with cells of this `width` does."""
    moved = xyz.copy()
    shifts = dice.rng.random((2, 3), np.float32)
    for shift in shifts:
        cells = cell_keys(xyz + width * shift, width)
        _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
        means = np.stack([np.bincount(cell, coordinate) / counts for coordinate in xyz.T], 1)
        moved += (means[cell] - xyz) / len(shifts)
    return moved


def covered_part(xyz: np.ndarray, dice: Dice) -> np.ndarray:
    """Which points are in a scan that was broken off, and that reaches only so high."""
    angle = dice.around(np.pi)
    along = xyz[:, :2] @ (np.cos(angle), np.sin(angle))
    return (along <= np.quantile(along, dice.between(0.5, 1))) & (xyz[:, 2] < dice.pick(np.inf, dice.between(1.6, 2.5)))


def _with_points(scene: Scene, xyz: np.ndarray) -> Scene:
    return replace(scene, cloud=Cloud(xyz, scene.cloud.rgb, pose=scene.cloud.pose))
