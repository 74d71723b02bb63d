"""The pixels of a sensor_msgs/Image or CompressedImage."""

import re
import struct
from io import BytesIO
from typing import Any

import numpy as np

from ...errors import InputError
from ..errors import check_size

_DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
# The channels of each colour encoding, in order. `m` is grey. OpenCV's generic types are in its own order.
_CHANNELS = {"rgb": "rgb", "bgr": "bgr", "rgba": "rgba", "bgra": "bgra", "mono": "m"}
_OPENCV_TYPES = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8"}
_YUV_ORDERS = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
_YUV_TO_RGB = np.array([[1.164, 1.164, 1.164], [0, -0.392, 2.017], [1.596, -0.813, 0]], np.float32)  # ITU-R BT.601
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth: a format code, and the two constants of its quantisation
_PNG_SIGNATURE = b"\x89PNG"


def encoding_of(message: Any) -> str:
    """In lower case. A CompressedImage's format begins with the encoding that it had before compression."""
    return str(message.encoding if hasattr(message, "encoding") else message.format).partition(";")[0].strip().lower()


def decode_depth(message: Any) -> np.ndarray:
    """(H, W) depths as stored: integers are millimetres and floats are metres (REP 118). 0 or NaN is no return."""
    encoding = encoding_of(message)
    if hasattr(message, "encoding"):
        if encoding not in _DEPTH_TYPES:
            raise InputError(f"{message.encoding} is not a depth encoding; those are 16UC1, mono16, 32FC1 and 64FC1")
        return _raw_pixels(message, _DEPTH_TYPES[encoding], channels=1)[..., 0]
    data = bytes(message.data)
    if "compresseddepth" not in message.format.lower() or data.startswith(_PNG_SIGNATURE):
        return _sixteen_bit(data)
    body = data[_DEPTH_HEADER.size :]
    stored = _decode_rvl(body) if "rvl" in message.format else _sixteen_bit(body)
    if encoding != "32fc1":
        return stored
    _, numerator, offset = _DEPTH_HEADER.unpack_from(data)  # Floats are stored as quantised inverse depths.
    return numerator / (np.where(stored > 0, stored, np.nan) - offset)


def decode_colour(message: Any) -> np.ndarray:
    """(H, W, 3) uint8 RGB. A Bayer image comes out at half its size."""
    if not hasattr(message, "encoding"):
        return _decompress_colour(message)
    encoding = _OPENCV_TYPES.get(encoding_of(message), encoding_of(message))
    if encoding in _YUV_ORDERS:
        return _from_yuv(_raw_pixels(message, "u1", channels=2), _YUV_ORDERS[encoding])
    match = re.fullmatch(r"(rgba?|bgra?|mono|bayer_[rgb]{4})(8|16)", encoding)
    if match is None:
        raise InputError(f"images encoded as {message.encoding} cannot be read")
    order = _CHANNELS.get(match[1], "m")
    pixels = _eight_bit(_raw_pixels(message, "u1" if match[2] == "8" else "u2", len(order)))
    if encoding.startswith("bayer"):
        return _from_bayer(pixels[..., 0], encoding)
    return pixels[..., [max(order.find(channel), 0) for channel in "rgb"]]


def _raw_pixels(message: Any, kind: str, channels: int) -> np.ndarray:
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    shape = (message.height, message.width, channels)
    packed = message.width * channels * dtype.itemsize
    step = message.step if message.step > packed and len(message.data) != message.height * packed else packed
    if not all(shape) or len(message.data) < (message.height - 1) * step + packed:
        raise InputError(f"{len(message.data)} bytes are no {message.encoding} image of {shape[1]}x{shape[0]}")
    return np.ndarray(shape, dtype, message.data, strides=(step, channels * dtype.itemsize, dtype.itemsize))


def _open(data: bytes) -> Any:
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(BytesIO(data))
    except UnidentifiedImageError as error:
        raise InputError(f"the {len(data)} bytes of a compressed image are neither PNG, JPEG nor TIFF") from error


def _sixteen_bit(data: bytes) -> np.ndarray:
    image = _open(data)
    if not image.mode.startswith(("I", "F")):
        raise InputError(f"an 8-bit {image.format} cannot hold depths; record the compressedDepth topic")
    return np.asarray(image)


def _decompress_colour(message: Any) -> np.ndarray:
    image = _open(bytes(message.data))
    encoding = encoding_of(message)
    if image.mode.startswith("I"):
        return _eight_bit(np.asarray(image))[..., None].repeat(3, -1)
    if encoding.startswith("bayer") and image.mode == "L":
        return _from_bayer(np.asarray(image), encoding)
    rgb = np.asarray(image.convert("RGB"))
    # OpenCV takes any image for BGR, so one that was compressed in RGB order has red and blue swapped in the file.
    return rgb[..., ::-1] if "compressed rgb" in message.format else rgb


def _eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Cameras fill 10, 12 or all of 16 bits, so the brightest pixel tells how many to drop."""
    if pixels.dtype == np.uint8:
        return pixels
    bits = int(pixels.max()).bit_length()
    return (pixels >> max(bits + bits % 2 - 8, 0)).astype(np.uint8)


def _from_bayer(mosaic: np.ndarray, encoding: str) -> np.ndarray:
    pattern = encoding.removeprefix("bayer_")
    height, width = (size // 2 * 2 for size in mosaic.shape)
    corners = (divmod(pattern.index(channel), 2) for channel in "rgb")
    return np.stack([mosaic[row:height:2, column:width:2] for row, column in corners], -1)


def _from_yuv(pixels: np.ndarray, order: str) -> np.ndarray:
    """Each pixel has its own brightness, and two neighbours share u and v."""
    brightness = pixels[..., order.index("y")]
    chroma = pixels[..., order.index("u")]
    yuv = np.stack([brightness, chroma[:, 0::2].repeat(2, 1), chroma[:, 1::2].repeat(2, 1)], -1)
    return np.rint((yuv - np.array([16, 128, 128], np.float32)) @ _YUV_TO_RGB).clip(0, 255).astype(np.uint8)


def _decode_rvl(data: bytes) -> np.ndarray:
    """Wilson's run-length, variable-length coding: runs of zeros alternate with runs of differences between depths."""
    width, height = struct.unpack_from("<II", data)
    check_size(width * height)
    # Each number is a series of nibbles, three bits apiece and lowest first. The fourth bit says that more follow.
    words = np.frombuffer(data, "<u4", offset=8)
    nibbles = (words[:, None] >> np.arange(28, -1, -4, dtype=np.uint32) & 15).ravel().astype(np.int64)
    ends = np.flatnonzero(nibbles < 8) + 1
    starts = np.append(0, ends[:-1])
    place = np.arange(ends[-1]) - starts.repeat(ends - starts)
    numbers = np.add.reduceat((nibbles[: ends[-1]] & 7) << 3 * place, starts)

    has_depth = np.zeros(width * height, bool)
    differences = []
    pixel = cursor = 0
    while pixel < len(has_depth) and cursor + 2 <= len(numbers):
        zeros, depths = numbers[cursor : cursor + 2].tolist()
        has_depth[pixel + zeros : pixel + zeros + depths] = True
        differences.append(numbers[cursor + 2 : cursor + 2 + depths])
        pixel += zeros + depths
        cursor += 2 + depths
    if pixel != len(has_depth) or cursor > len(numbers):
        raise InputError(f"the RVL data does not hold an image of {width}x{height}")
    zigzag = np.concatenate(differences)
    image = np.zeros(width * height, np.uint16)
    image[has_depth] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)).astype(np.uint16)
    return image.reshape(height, width)
