"""An example as the values of the store's rows. What comes back from a disk is checked, not trusted."""

import hashlib
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..cloud import Cloud
from ..errors import InputError
from .example import DamagedExampleError, Example, SupportInfo, is_voxel_size

MAX_BYTES = 999_000_000  # of an example's cloud; SQLite's limit for a row is a little higher


def pack(example: Example) -> tuple[bytes, bytes, bytes]:
    """The cloud's checksum, the cloud and the mask."""
    named = {name: getattr(example.cloud, name) for name in Cloud.__slots__} | {"last_up": example.last_up}
    arrays = {name: array for name, array in named.items() if array is not None}
    if (size := sum(array.nbytes for array in arrays.values())) > MAX_BYTES:
        raise InputError(f"the example's cloud takes {size:,} bytes, and the limit is {MAX_BYTES:,}; crop it")
    blob = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    return hashlib.sha256(blob).digest(), blob, np.packbits(example.mask).tobytes()


def unpack(info: SupportInfo, digest: Any, blob: Any, bits: Any) -> Example:
    if not (info.class_id and info.class_name and is_voxel_size(info.voxel_size)):
        raise DamagedExampleError("its class or its voxel size is lost")
    if not isinstance(blob, bytes) or hashlib.sha256(blob).digest() != digest:
        raise DamagedExampleError("its points do not match their checksum")
    try:
        arrays = load(blob)
        last_up = arrays.pop("last_up", None)
        cloud = Cloud(**arrays)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DamagedExampleError(f"its points are not a cloud ({error})") from error
    if isinstance(bits, bytes) and len(bits) == -(-cloud.size // 8):
        mask = np.unpackbits(np.frombuffer(bits, np.uint8), count=cloud.size).view(bool).reshape(cloud.shape)
        if 0 < np.count_nonzero(mask) == info.num_points and cloud.valid[mask].all():
            return Example(cloud, mask, last_up)
    raise DamagedExampleError("its mask does not fit its points")


def info_of(*row: Any) -> SupportInfo:
    """SQLite lets any column hold any type. A value of the wrong one becomes empty, which `unpack` reports."""
    kinds = int, int, str, int, int, int, int, float, str
    values: list[Any] = [value if type(value) is kind else kind() for value, kind in zip(row, kinds, strict=True)]
    values[4:7] = map(bool, values[4:7])
    return SupportInfo(*values)
