"""Which points of a cloud are the example, given a mask or a box."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..cloud import Cloud
from ..errors import InputError
from ..geometry.rigid import rigid


class Box(NamedTuple):
    """A box in a cloud's frame, in metres."""

    centre: ArrayLike
    size: ArrayLike  # along its own axes
    orientation: ArrayLike = (0, 0, 0, 1)  # a quaternion: x, y, z, w


def check_mask(mask: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return booleans in `shape`, from booleans or whole numbers that are in that shape or flat."""
    array = np.asarray(mask)
    size = int(np.prod(shape))
    if array.shape not in (shape, (size,)):
        raise InputError(f"the mask must have a value for each of the cloud's {size} points {shape}, not {array.shape}")
    if array.dtype.kind not in "biu" and not (array.dtype.kind == "f" and np.isin(array, (0, 1)).all()):
        raise InputError(f"the mask must hold booleans or whole numbers, not {array.dtype}")
    return array.reshape(shape) != 0


def select_box(cloud: Cloud, box: Box) -> NDArray[np.bool_]:
    """Mark the points inside a box, which may be a plain tuple of its fields."""
    if [np.shape(part) for part in box] not in ([(3,), (3,)], [(3,), (3,), (4,)]):
        raise InputError("a box is a centre (x, y, z), a size (x, y, z) and, if it is turned, a quaternion")
    centre, size, orientation = (np.asarray(part, float) for part in Box(*box))
    if not (size > 0).all():
        raise InputError(f"the box's size must be three positive lengths, not {size.tolist()}")
    if not (np.isfinite(centre).all() and np.isfinite(orientation).all()):
        raise InputError("the box's centre and orientation must be finite")
    axes = rigid(centre, orientation)[:3, :3]
    with np.errstate(invalid="ignore", over="ignore"):
        inside = (np.abs((cloud.xyz - centre) @ axes) <= size / 2).all(-1) & cloud.valid
    if not inside.any():
        raise InputError("the box holds none of the cloud's points; check its centre and its frame")
    return inside
