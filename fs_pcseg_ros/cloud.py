"""The input of everything: points, with whatever else the sensor knows about them."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

MAX_POINTS = 50_000_000


class Cloud:
    """A point cloud in metres. The arrays are referred to, not copied, and never modified.

    Args:
        xyz: (N, 3), or (H, W, 3) if organised. NaN, infinity and (0, 0, 0) mean "no return".
        rgb: uint8 colours in the shape of `xyz`.
        intensity: one number a point.
        pose: 4x4 rigid transform from the cloud's frame into one with z up. Without it, "up" is estimated.
        viewpoint: the sensor's position in the cloud's frame, where that is not the origin.
        stamp: when it was taken, in seconds on any clock. A `Stream` follows objects by it.
    """

    __slots__ = ("intensity", "pose", "rgb", "stamp", "viewpoint", "xyz")

    def __init__(
        self,
        xyz: ArrayLike,
        rgb: ArrayLike | None = None,
        intensity: ArrayLike | None = None,
        pose: ArrayLike | None = None,
        viewpoint: ArrayLike | None = None,
        stamp: float | None = None,
    ) -> None:
        self.xyz = _coordinates(xyz)
        self.rgb = None if rgb is None else _shaped("rgb", rgb, self.xyz.shape)
        self.intensity = None if intensity is None else _shaped("intensity", intensity, self.shape)
        self.pose = None if pose is None else _rigid(pose)
        self.viewpoint = None if viewpoint is None else _finite("viewpoint", viewpoint, (3,))
        self.stamp = None if stamp is None else float(_finite("stamp", stamp, ()))
        if self.rgb is not None and self.rgb.dtype != np.uint8:
            raise InputError(f"rgb must be uint8 (0 to 255), not {self.rgb.dtype}")

    @property
    def shape(self) -> tuple[int, ...]:
        """(N,) or (H, W): the shape of masks and labels."""
        return self.xyz.shape[:-1]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def valid(self) -> NDArray[np.bool_]:
        """Which points are returns."""
        x, y, z = np.moveaxis(self.xyz, -1, 0)
        with np.errstate(over="ignore", invalid="ignore"):
            reach = np.abs(x) + np.abs(y) + np.abs(z)
        return (reach > 0) & (reach < np.inf)

    def __repr__(self) -> str:
        extras = [name for name in ("rgb", "intensity", "pose", "viewpoint") if getattr(self, name) is not None]
        return f"Cloud({', '.join([f'shape={self.shape}', *extras])})"


def _coordinates(xyz: ArrayLike) -> np.ndarray:
    array = np.asarray(xyz)
    if array.ndim not in (2, 3) or array.shape[-1] != 3:
        raise InputError(f"xyz must have shape (N, 3) or (H, W, 3), not {array.shape}")
    if array.dtype.kind not in "fiu":
        raise InputError(f"xyz must hold numbers, not {array.dtype}")
    if array.size > 3 * MAX_POINTS:
        raise InputError(f"the cloud has {array.size // 3:,} points; the limit is {MAX_POINTS:,}")
    single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    return array.astype(np.float32 if single else np.float64, copy=False)


def _shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold numbers, not {array.dtype}")
    return array


def _finite(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = _shaped(name, values, shape).astype(np.float64)
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity")
    return array


def _rigid(pose: ArrayLike) -> np.ndarray:
    matrix = _finite("pose", pose, (4, 4))
    rotation = matrix[:3, :3]
    turns = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) and np.linalg.det(rotation) > 0
    if not (turns and np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-6)):
        raise InputError("pose must be a rigid transform: a rotation, a translation, and 0 0 0 1 as its last row")
    return matrix
