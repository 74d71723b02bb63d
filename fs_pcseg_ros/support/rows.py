"""An example as the values of the store's rows. What comes back from a disk is checked, not trusted."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..cloud import Cloud
from ..errors import InputError
from .example import DamagedExampleError, Example, SupportInfo, is_voxel_size

MAX_BYTES = 999_000_000  # of an example's cloud; SQLite's limit for a row is a little higher
ARRAYS = ("xyz", "rgb", "intensity", "pose", "viewpoint")  # of a cloud, that are stored


def pack(example: Example) -> tuple[bytes, bytes, bytes]:
    """The cloud's checksum, the cloud and the mask."""
    named = {name: getattr(example.cloud, name) for name in ARRAYS} | {"last_up": example.last_up}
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
        arrays: dict[str, Any] = load(blob)
        last_up = arrays.pop("last_up", None)
        cloud = Cloud(**arrays)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DamagedExampleError(f"its points are not a cloud ({error})") from error
    if isinstance(bits, bytes) and len(bits) == -(-cloud.size // 8):
        mask = np.unpackbits(np.frombuffer(bits, np.uint8), count=cloud.size).view(bool).reshape(cloud.shape)
        if 0 < np.count_nonzero(mask) == info.num_points and cloud.valid[mask].all():
            return Example(cloud, mask, last_up)
    raise DamagedExampleError("its mask does not fit its points")


def info_of(row: Mapping[str, Any]) -> SupportInfo:
    """SQLite lets any column hold any type. A value of the wrong one becomes empty, which `unpack` reports."""
    values = {}
    for field in fields(SupportInfo):
        kind: Any = field.type
        value = row.get(field.name)  # format 1 lacks some columns
        values[field.name] = kind(value) if type(value) is (int if kind is bool else kind) else kind()
    return SupportInfo(**values)
