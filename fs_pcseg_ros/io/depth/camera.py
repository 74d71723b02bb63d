"""A calibrated camera: from pixels to points and back, with the distortion models of sensor_msgs/CameraInfo."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...errors import InputError

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt4", "kannala brandt4")
_POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "brown conrady", "")
_UNDISTORT_STEPS = 20
_UNDISTORT_TOLERANCE = 0.5  # pixels
_ASPECT_TOLERANCE = 0.02


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels. Points are in the optical frame: x to the right, y down and z forward."""

    shape: tuple[int, ...]  # height and width
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # k1 k2 p1 p2 k3 k4 k5 k6, or a fisheye's k1 to k4 and zeros; empty for none
    fisheye: bool = False

    @classmethod
    def pinhole(cls, matrix: np.ndarray, shape: tuple[int, ...]) -> "Camera":
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
        if not (fx > 0 and fy > 0):
            raise InputError("the camera is not calibrated: its focal length is 0")
        return cls(shape, fx=fx, fy=fy, cx=cx, cy=cy)

    @classmethod
    def from_info(cls, info: Any, rectified: bool) -> "Camera":
        """The camera of a CameraInfo's rectified images, or of its raw ones."""
        # ROS 1 spells these fields in capitals.
        k, d, p = (np.asarray(getattr(info, name if hasattr(info, name) else name.upper())) for name in "kdp")
        use_projection = p[0] > 0 and (rectified or not k[0] > 0)
        window = info.roi
        shape = (window.height or info.height, window.width or info.width)
        camera = cls.pinhole(p.reshape(3, 4) if use_projection else k.reshape(3, 3), shape)
        camera = replace(camera, cx=camera.cx - window.x_offset, cy=camera.cy - window.y_offset)

        model = info.distortion_model.lower()
        fisheye = model in _FISHEYE_MODELS
        if rectified or not (fisheye or d.any()):
            return camera
        if not (fisheye or model in _POLYNOMIAL_MODELS) or d[8:].any():
            raise InputError(f"the distortion model {info.distortion_model!r} is unknown; record rectified images")
        return replace(camera, distortion=(*d.tolist(), *[0.0] * 8)[:8], fisheye=fisheye)

    def resized(self, shape: tuple[int, ...]) -> "Camera":
        """The same camera for an image that was binned or scaled."""
        if not all(self.shape):  # Some simulators leave the size out.
            return replace(self, shape=shape)
        vertical = shape[0] / self.shape[0]
        horizontal = shape[1] / self.shape[1]
        if abs(horizontal / vertical - 1) > _ASPECT_TOLERANCE:
            raise InputError(
                f"an image of {shape[1]}x{shape[0]} does not fit its camera_info of {self.shape[1]}x{self.shape[0]}"
            )
        cx = (self.cx + 0.5) * horizontal - 0.5
        cy = (self.cy + 0.5) * vertical - 0.5
        return replace(self, shape=shape, fx=self.fx * horizontal, fy=self.fy * vertical, cx=cx, cy=cy)

    def unproject(self, depth: np.ndarray) -> np.ndarray:
        """An organised (H, W, 3) float32 cloud. A depth that is not positive and finite is no return."""
        z = np.where((depth > 0) & (depth < np.inf), depth, np.nan)
        x, y = _rays(self)
        return np.stack([x * z, y * z, z], -1).astype(np.float32)

    def project(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's column and row, which are NaN for a point that the camera does not see."""
        z = np.where(xyz[..., 2] > 0, xyz[..., 2], np.nan)
        x = xyz[..., 0] / z
        y = xyz[..., 1] / z
        # Far outside the field of view, a distortion polynomial folds points back into the image.
        in_field = x * x + y * y <= _widest_ray(self) if self.distortion else True
        x, y = self.distort(x, y)
        column = self.fx * x + self.cx
        row = self.fy * y + self.cy
        seen = in_field & (column > -0.5) & (column < self.shape[1] - 0.5) & (row > -0.5) & (row < self.shape[0] - 0.5)
        return np.where(seen, column, np.nan), np.where(seen, row, np.nan)

    def distort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the lens shows the point (x, y, 1), by OpenCV's equations."""
        if not self.distortion:
            return x, y
        r2 = x * x + y * y
        if self.fisheye:
            radius = np.sqrt(r2) + 1e-12
            angle = np.arctan(radius)
            factor = angle * np.polyval([*self.distortion[3::-1], 1], angle * angle) / radius
            return x * factor, y * factor
        k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion
        factor = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
        return (
            x * factor + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
            y * factor + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
        )


@lru_cache(maxsize=4)
def _rays(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """x and y of the point at depth 1 that each pixel shows. They are NaN where the calibration has no such point."""
    row, column = np.indices(camera.shape)
    seen = np.stack([(column - camera.cx) / camera.fx, (row - camera.cy) / camera.fy])
    if not camera.distortion:
        return seen[0], seen[1]
    ray = seen
    with np.errstate(all="ignore"):
        for _ in range(_UNDISTORT_STEPS):
            shown = np.stack(camera.distort(*ray))
            magnification = (np.hypot(*shown) + 1e-12) / (np.hypot(*ray) + 1e-12)
            ray = ray + (seen - shown) / magnification
        error = np.hypot(*(np.stack(camera.distort(*ray)) - seen)) * camera.fx
    x, y = np.where(error < _UNDISTORT_TOLERANCE, ray, np.nan)
    return x, y


@lru_cache(maxsize=4)
def _widest_ray(camera: Camera) -> float:
    """The largest x² + y² in the field of view, with a margin for the rim of the outermost pixels."""
    x, y = _rays(camera)
    return 1.05 * float(np.nanmax(x * x + y * y))
