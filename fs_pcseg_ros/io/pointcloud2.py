"""The bytes of a sensor_msgs/PointCloud2. Messages are duck-typed, so rclpy's and rosbags' both fit."""

from array import array
from typing import Any

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from ..segmentation import Segmentation
from .cloud_file import Contents
from .errors import check_size
from .fields import NEEDED, PACKED_COLOUR, Columns
from .palette import paint_labels

# PointField's datatypes. PCL and the latest ROS releases have the last three.
TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8", 11: "b1"}

# Name and datatype of the labelled cloud's fields, 4 bytes each. PCL and RViz expect packed colour declared as a float.
LABELLED_FIELDS = (("x", 7), ("y", 7), ("z", 7), ("rgb", 7), ("label", 6), ("confidence", 7), ("instance", 6))

_IN_CACHE = 32768  # points that are packed at a time, so that writing their columns one by one stays in the cache
_PADDING = "_"  # PCL's name for unused bytes
_ENDIAN_SAMPLE = 256  # points
_SMALLEST_COORDINATE = 1e-9  # m
_LARGEST_COORDINATE = 1e8  # m


def decode(message: Any) -> Cloud:
    """The message's points. Raises `InputError`, naming the cause, if the message contradicts itself."""
    return Contents(read_fields(message)).to_file().cloud


def read_fields(message: Any) -> Columns:
    """A view of each readable field: (height, width), or (N,) for a single row. An array field has one more axis."""
    points = message.height * message.width
    check_size(points)
    if not points:
        return {name: np.empty(0, np.float32) for name in "xyz"}
    columns = _view_fields(message, ">" if message.is_bigendian else "<")
    if _looks_byte_swapped(columns):  # Some drivers set `is_bigendian` wrongly.
        return _view_fields(message, "<" if message.is_bigendian else ">")
    return columns


def _view_fields(message: Any, byte_order: str) -> Columns:
    step = message.point_step
    data = np.frombuffer(message.data, np.uint8)
    shape = (message.height, message.width) if message.height > 1 else (message.width,)
    strides = (_row_step(message, len(data)), step)[-len(shape) :]
    columns: Columns = {}
    for field in message.fields:
        name = field.name.lower()
        dtype = np.dtype(byte_order + TYPES.get(field.datatype, "V1"))
        if name in PACKED_COLOUR and dtype.itemsize * field.count == 4 and dtype.kind == "u":
            dtype = np.dtype("<u4" if dtype.itemsize == 1 else byte_order + "u4")  # It is declared as four bytes.
        end = field.offset + dtype.itemsize
        if field.datatype in TYPES and end <= step and name != _PADDING:
            if name not in NEEDED and _is_array(field, dtype, message):
                dtype = np.dtype((dtype, (field.count,)))
            columns.setdefault(field.name, np.ndarray(shape, dtype, data, field.offset, strides))
        elif name in NEEDED and field.datatype not in TYPES:
            raise InputError(f"the cloud's {field.name} field has the unknown datatype {field.datatype}")
        elif name in NEEDED:
            raise InputError(f"the cloud's {field.name} field ends at byte {end}, beyond the point_step of {step}")
    return columns


def _is_array(field: Any, dtype: np.dtype, message: Any) -> bool:
    """A count above 1 is believed only where there is room for it: some drivers put the size in bytes there."""
    if field.count <= 1:
        return False
    later = [other.offset for other in message.fields if other.offset > field.offset]
    return bool(field.offset + field.count * dtype.itemsize <= min([message.point_step, *later]))


def _looks_byte_swapped(columns: Columns) -> bool:
    """Whether a sample of the coordinates is mostly absurd as it is, and sensible with its bytes reversed."""
    x = columns.get("x")
    if x is None or x.dtype.kind != "f":
        return False
    sample = x.flat[np.linspace(0, x.size - 1, _ENDIAN_SAMPLE, dtype=int)]
    if not _is_absurd(sample).any():
        return False
    # Distinct values are counted, or a driver's one odd value for "no return" could outvote the real points.
    distinct = np.unique(sample.view(f"u{x.itemsize}")).view(sample.dtype)
    return bool(
        _is_absurd(distinct).mean() > 0.5 and _is_absurd(distinct.byteswap()).mean() < 0.1 and len(distinct) > 2
    )


def _is_absurd(coordinates: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        size = np.abs(coordinates)
        return ((size > 0) & (size < _SMALLEST_COORDINATE)) | ((size > _LARGEST_COORDINATE) & (size < np.inf))


def take_points(message: Any, chosen: np.ndarray) -> np.ndarray:
    """The bytes of the points that the flat mask `chosen` marks."""
    data = np.frombuffer(message.data, np.uint8)
    shape = (message.height, message.width)
    step = message.point_step
    return np.ndarray(shape, f"V{step}", data, 0, (_row_step(message, len(data)), step))[chosen.reshape(shape)]


def _row_step(message: Any, size: int) -> int:
    """Drivers declare zero, the width or the whole buffer. A row step is believed only where the size bears it out."""
    height = message.height
    declared = message.row_step
    packed = message.width * message.point_step
    padded = height > 1 and declared > packed and declared != size and size != height * packed
    needed = (height - 1) * (declared if padded else packed) + packed
    if size < needed:
        raise InputError(
            f"the cloud's data is {size} bytes, but {height} x {message.width} points of {message.point_step} bytes "
            f"need {needed}"
        )
    return int(declared if padded else packed)


def pack_labelled(cloud: Cloud, result: Segmentation, data: array) -> array:
    """Fills the empty `array("B")` with little-endian words in the order of LABELLED_FIELDS, and returns it.

    It is given the array because assigning one to an rclpy message would copy it.
    """
    data.append(0)
    data *= 4 * len(LABELLED_FIELDS) * cloud.size
    all_words = np.frombuffer(data, "<u4").reshape(cloud.size, len(LABELLED_FIELDS))
    xyz = cloud.xyz.reshape(-1, 3)
    labels = result.labels.ravel()
    confidence = result.confidence.ravel()
    instances = result.instances.ravel()
    rgb = None if cloud.rgb is None else cloud.rgb.reshape(-1, 3)
    for start in range(0, cloud.size, _IN_CACHE):
        part = slice(start, start + _IN_CACHE)
        words = all_words[part]
        floats = words.view("<f4")
        with np.errstate(over="ignore"):
            floats[:, 0], floats[:, 1], floats[:, 2] = xyz[part].T
        words[:, 3] = paint_labels(labels[part], None if rgb is None else rgb[part])
        words[:, 4] = labels[part]
        floats[:, 5] = confidence[part]
        words[:, 6] = instances[part]
    return data
