"""Where a sensor is, from its clouds' poses or, where those say nothing, from the clouds themselves."""

import math
from typing import NamedTuple

import numpy as np

from ..cloud import Cloud
from ..geometry.rigid import quaternion_of, rigid, upright
from .projection import move_rays, valid_rays
from .range_image import RangeImage, depth_tolerance

_SAMPLE = 1200  # So many of a cloud's points are aligned.
_MIN_POINTS = 30
_MAX_ROUNDS = 8
_CONVERGED = 1e-3  # A round that moves the points by less than this share of their range is the last.
_DAMPING = 2e-4  # It keeps the guess along directions that the scene leaves open, such as along a bare wall.
_MIN_IN_VIEW = 0.3  # An estimate counts only if it leaves this share of the points in the earlier view.
_MAX_MISFIT = 0.6  # No more than this share of those may miss the earlier surfaces.
_MAX_MISFIT_AGAINST_POSE = 0.35  # Against a pose that changes it is this, since any two corners of a room fit loosely.
_MAX_MISFIT_RATIO = 0.9  # To overrule a pose, or standing still, it must also shrink that share by this factor.
_MIN_SCENERY = 0.15  # If a smaller share of the points lies off the objects, these count as scenery too.
_GOOD_MISFIT = 0.25  # A pose that changes, and leaves no larger share than this, is taken as it is.
_MAX_COASTING = 2.0  # A sensor is expected to keep its motion for up to so many seconds.
_TURNS = np.radians(np.arange(-30, 31, 3))  # These turns away from the last guess are tried for a spinning lidar.


class View(NamedTuple):
    """What a sensor saw, and from where."""

    image: RangeImage
    pose: np.ndarray  # It leads from the image's rays to a frame that stands still.
    on_objects: np.ndarray | None = None  # It marks the cells that show objects, which may move by themselves.

    def rays_to(self, places: np.ndarray) -> np.ndarray:
        """Return the rays to (n, 3) places in the frame that stands still."""
        return ((places - self.pose[:3, 3]) @ self.pose[:3, :3]).T.astype(np.float32)


class Odometry:
    """Follows one sensor through a frame that stands still.

    A pose is checked against the clouds, because it may only say which way is up, and because it jumps when a robot
    relocalises. The estimate is point-to-plane ICP with projective association, as in KinectFusion.
    """

    def __init__(self) -> None:
        self._pose = np.eye(4)
        self._seconds = -math.inf
        self._step = np.eye(4)  # This is the motion between the last two frames.
        self._step_seconds = math.inf
        self._given_pose: np.ndarray | None = None

    def locate(self, cloud: Cloud, seconds: float, earlier: View | None) -> np.ndarray:
        """Return the transform from the next cloud's rays to the frame that stands still. `seconds` must advance."""
        elapsed = seconds - self._seconds
        expected_step = _scaled(self._step, min(elapsed, _MAX_COASTING) / self._step_seconds)
        given_pose = None if cloud.pose is None else cloud.pose @ from_rays(cloud)
        guesses = [self._pose, self._pose @ expected_step]
        has_moved = False
        if given_pose is not None and self._given_pose is not None:
            has_moved = not np.allclose(given_pose, self._given_pose, rtol=0, atol=1e-6)
            guesses.insert(0, self._pose @ np.linalg.inv(self._given_pose) @ given_pose)
        pose = guesses[0]
        if earlier is not None:
            to_earlier = np.linalg.inv(earlier.pose)
            if not has_moved or misfit(cloud, earlier.image, to_earlier @ pose) > _GOOD_MISFIT:
                limit = _MAX_MISFIT_AGAINST_POSE if has_moved else _MAX_MISFIT
                pose = earlier.pose @ align(cloud, earlier, [to_earlier @ guess for guess in guesses], limit)
        self._step = np.linalg.inv(self._pose) @ pose
        self._step_seconds = elapsed
        self._seconds = seconds
        self._pose = _orthonormal(pose)
        self._given_pose = given_pose
        return self._pose


def from_rays(cloud: Cloud) -> np.ndarray:
    """Return the transform from a cloud's rays to its own frame."""
    return np.eye(4) if cloud.viewpoint is None else rigid(cloud.viewpoint, (0, 0, 0, 1))


def align(cloud: Cloud, earlier: View, guesses: list[np.ndarray], max_misfit: float = _MAX_MISFIT) -> np.ndarray:
    """Return the transform from the cloud's rays to the view's. It is the first guess unless another fits better."""
    image = earlier.image
    _, rays = valid_rays(cloud, _SAMPLE)
    if rays.shape[1] < _MIN_POINTS:
        return guesses[0]
    if not image.projection.is_pinhole:
        guesses = guesses + [guesses[-1] @ upright((0, 0, 0), turn) for turn in _TURNS]
    with np.errstate(all="ignore"):
        start = min(guesses, key=lambda guess: _misfit(move_rays(guess, rays), image, leniency=4))
        estimate = _refine(rays, image, start)
        rivals = [move_rays(motion, rays) for motion in (guesses[0], estimate)]
        # The scenery decides between them. Otherwise parcels on a belt would pass for the camera's own motion.
        scenery = np.ones(rays.shape[1], bool)
        if earlier.on_objects is not None:
            scenery = ~np.any([earlier.on_objects[image.projection.project(moved)[0]] for moved in rivals], axis=0)
        judges = scenery if scenery.mean() >= _MIN_SCENERY else slice(None)
        before, after = (_misfit(moved[:, judges], image, leniency=1) for moved in rivals)
    return estimate if after < min(max_misfit, _MAX_MISFIT_RATIO * before) else guesses[0]


def misfit(cloud: Cloud, image: RangeImage, motion: np.ndarray) -> float:
    """Return about what share of a cloud misses the image's surfaces, or 1 if too little of it is in view."""
    _, rays = valid_rays(cloud, _SAMPLE)
    return _misfit(move_rays(motion, rays), image, leniency=1) if rays.shape[1] >= _MIN_POINTS else 1.0


def turn_of(motion: np.ndarray) -> float:
    """Return about how many radians a 4x4 transform turns by. It is exact for small turns."""
    return float(np.linalg.norm(motion[:3, :3] - np.eye(3))) / 2**0.5


def _misfit(rays: np.ndarray, image: RangeImage, leniency: float) -> float:
    """Return a soft share of the rays in view that miss the image's surfaces by `leniency` times the noise."""
    cells, depth = image.projection.project(rays)
    seen = image.seen[cells]
    if seen.mean() < _MIN_IN_VIEW:
        return 1.0
    error = (depth - image.depth[cells]) / (leniency * depth_tolerance(depth))
    return 1 - float(np.mean(1 / (1 + error[seen] ** 2)))


def _refine(rays: np.ndarray, image: RangeImage, motion: np.ndarray) -> np.ndarray:
    scale = float(np.median(np.linalg.norm(rays, axis=0)))  # Dividing by it makes turns and shifts comparable.
    for _ in range(_MAX_ROUNDS):
        moved = move_rays(motion, rays)
        cells, depth = image.projection.project(moved)
        seen = np.flatnonzero(image.seen[cells])
        if len(seen) < _MIN_POINTS:
            break
        moved, cells, tolerance = moved[:, seen], cells[seen], depth_tolerance(depth[seen])
        normals = image.normals(cells)
        error = ((image.rays[:, cells] - moved) * normals).sum(0)
        # Cauchy's weights leave out what has moved by itself. They tighten as the alignment improves.
        relative = np.abs(error) / tolerance
        weights = 1 / (1 + (relative / max(0.5, 2 * relative.clip(max=10).mean())) ** 2)
        jacobian = np.concatenate([np.cross(moved, normals, axis=0) / scale, normals])
        hessian = (jacobian * weights) @ jacobian.T + _DAMPING * len(seen) * np.eye(6)
        update = np.linalg.solve(hessian, jacobian @ (weights * error))
        if not np.isfinite(update).all():
            break
        motion = rigid(update[3:], (*update[:3] / (2 * scale), 1)) @ motion
        if np.linalg.norm(update) < _CONVERGED * scale:
            break
    return motion


def _scaled(motion: np.ndarray, factor: float) -> np.ndarray:
    """Return a motion that turns and shifts `factor` times as far."""
    quaternion = quaternion_of(motion)
    axis = quaternion[:3] * math.copysign(1, quaternion[3])
    sine = float(np.linalg.norm(axis))
    half_turn = factor * math.atan2(sine, abs(quaternion[3]))
    return rigid(factor * motion[:3, 3], (*axis * math.sin(half_turn) / max(sine, 1e-12), math.cos(half_turn)))


def _orthonormal(pose: np.ndarray) -> np.ndarray:
    """Remove the rounding errors that would otherwise grow from frame to frame."""
    left, _, right = np.linalg.svd(pose[:3, :3])
    exact = pose.copy()
    exact[:3, :3] = left @ right
    return exact
