"""Which points of a cloud are the example."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..cloud import Cloud
from ..errors import InputError


def check_mask(mask: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Booleans in `shape`, from booleans or whole numbers in that shape or flat."""
    array = np.asarray(mask)
    size = int(np.prod(shape))
    if array.shape not in (shape, (size,)):
        raise InputError(f"the mask must have a value for each of the cloud's {size} points {shape}, not {array.shape}")
    if array.dtype.kind not in "biu" and not (array.dtype.kind == "f" and np.isin(array, (0, 1)).all()):
        raise InputError(f"the mask must hold booleans or whole numbers, not {array.dtype}")
    return array.reshape(shape) != 0


def select_box(cloud: Cloud, size: ArrayLike, pose: ArrayLike) -> NDArray[np.bool_]:
    """The points inside a box. `pose` is the 4x4 transform from the box's centre and axes to the cloud's frame."""
    half, transform = np.asarray(size, float) / 2, np.asarray(pose, float)
    if not (half.shape == (3,) and (half > 0).all()):
        raise InputError(f"the box's size must be three positive lengths, not {(2 * half).tolist()}")
    if not np.isfinite(transform).all():
        raise InputError("the box's centre and orientation must be finite")
    with np.errstate(invalid="ignore", over="ignore"):
        inside = (np.abs((cloud.xyz - transform[:3, 3]) @ transform[:3, :3]) <= half).all(-1) & cloud.valid
    if not inside.any():
        raise InputError("the box holds none of the cloud's points; check its centre and its frame")
    return inside
