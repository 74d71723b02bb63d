"""The bytes of a sensor_msgs/PointCloud2. Messages are duck-typed, so rclpy's and rosbags' both fit."""

from array import array
from typing import Any

import numpy as np

from ..cloud import MAX_POINTS, Cloud
from ..errors import InputError
from ..segmentation import Segmentation
from .fields import NEEDED, cloud_from_fields
from .palette import paint_labels

# PointField's datatypes
TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}

# Name and datatype of the labelled cloud's fields, 4 bytes each. PCL and RViz expect packed colour declared as a float.
LABELLED_FIELDS = (("x", 7), ("y", 7), ("z", 7), ("rgb", 7), ("label", 6), ("confidence", 7))
_IN_CACHE = 32768  # points, whose columns are written one after another


def decode(message: Any) -> Cloud:
    """Raises InputError, naming the cause, if the message contradicts itself."""
    return cloud_from_fields(read_fields(message))


def read_fields(message: Any) -> dict[str, np.ndarray]:
    """A view of each readable field: (height, width), or (N,) for a single row."""
    height, width, step = message.height, message.width, message.point_step
    if height * width > MAX_POINTS:
        raise InputError(f"the cloud declares {height * width:,} points; the limit is {MAX_POINTS:,}")
    shape = (height, width) if height > 1 and width else (height * width,)
    if not height * width:
        return {name: np.empty(shape, np.float32) for name in "xyz"}
    data = np.frombuffer(message.data, np.uint8)
    strides = (_row_step(message, len(data)), step)[-len(shape) :]
    columns: dict[str, np.ndarray] = {}
    for field in message.fields:
        dtype = np.dtype(("<", ">")[bool(message.is_bigendian)] + TYPES.get(field.datatype, "V1"))
        if field.name.lower() in ("rgb", "rgba") and dtype.itemsize * field.count == 4 and dtype.kind == "u":
            dtype = np.dtype("<u4" if dtype.itemsize == 1 else dtype.str[0] + "u4")  # declared as four bytes
        if field.datatype not in TYPES:
            problem = f"has the unknown datatype {field.datatype}"
        elif field.offset + dtype.itemsize > step:
            problem = f"ends at byte {field.offset + dtype.itemsize}, beyond the point_step of {step}"
        else:
            columns.setdefault(field.name, np.ndarray(shape, dtype, data, field.offset, strides))
            continue
        if field.name.lower() in NEEDED:
            raise InputError(f"the cloud's {field.name} field {problem}")
    return columns


def take_points(message: Any, chosen: np.ndarray) -> np.ndarray:
    """The bytes of the points that the flat mask `chosen` marks."""
    data, shape, step = np.frombuffer(message.data, np.uint8), (message.height, message.width), message.point_step
    return np.ndarray(shape, f"V{step}", data, 0, (_row_step(message, len(data)), step))[chosen.reshape(shape)]


def _row_step(message: Any, size: int) -> int:
    """Drivers declare zero, the width or the whole buffer. A row step is believed only where the size bears it out."""
    height, declared, packed = message.height, message.row_step, message.width * message.point_step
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
    xyz, labels, confidence = cloud.xyz.reshape(-1, 3), result.labels.ravel(), result.confidence.ravel()
    rgb = None if cloud.rgb is None else cloud.rgb.reshape(-1, 3)
    for start in range(0, cloud.size, _IN_CACHE):
        part = slice(start, start + _IN_CACHE)
        words, floats = all_words[part], all_words[part].view("<f4")
        with np.errstate(over="ignore"):
            floats[:, 0], floats[:, 1], floats[:, 2] = xyz[part].T
        words[:, 3] = paint_labels(labels[part], None if rgb is None else rgb[part])
        words[:, 4], floats[:, 5] = labels[part], confidence[part]
    return data
