import os
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import packed, pointcloud2

from fs_pcseg_ros.io.pointcloud2 import decode, read_fields

RNG = np.random.default_rng(0)
XYZ = RNG.normal(size=(6, 8, 3)).astype(np.float32)
RGB = RNG.integers(0, 256, (6, 8, 3), np.uint8)
RGB[0, :2] = (200, 0, 1), (0, 0, 1)


def xyz_at(*offsets, code="f4"):
    return {
        name: (offset, code, XYZ[..., axis]) for axis, (name, offset) in enumerate(zip("xyz", offsets, strict=True))
    }


def channels(code, values, names="rgb"):
    return {name: (12 + 4 * i, code, values[..., i]) for i, name in enumerate(names)}


def standard(**options):
    return pointcloud2({**xyz_at(0, 4, 8), "rgb": (16, "u4", packed(RGB))}, 32, **options)


def altered(message, field=None, **changes):
    vars(message if field is None else message.fields[field]).update(changes)
    return message


LAYOUTS = {
    "uint32 rgb": standard,
    "float rgb that is NaN": lambda: altered(standard(), 3, datatype=7),
    "denormal rgb": lambda: pointcloud2({**xyz_at(0, 4, 8), "rgb": (12, "f4", (packed(RGB) << 8 >> 8).view("f4"))}, 16),
    "rgba": lambda: altered(standard(), 3, name="rgba"),
    "rgba as four bytes": lambda: altered(standard(), 3, name="rgba", datatype=2, count=4),
    "capitals": lambda: altered(altered(standard(), 0, name="X"), 3, name="RGB"),
    "count 0": lambda: altered(altered(standard(), 0, count=0), 3, count=0),
    "big-endian": lambda: standard(big_endian=True),
    "big-endian float rgb": lambda: altered(standard(big_endian=True), 3, datatype=7),
    "little-endian that claims to be big": lambda: altered(standard(), is_bigendian=True),
    "big-endian that claims to be little": lambda: altered(standard(big_endian=True), is_bigendian=False),
    "padded rows": lambda: standard(row_padding=13),
    "row_step 0": lambda: altered(standard(), row_step=0),
    "row_step of the width": lambda: altered(standard(), row_step=8),
    "row_step of the buffer": lambda: altered(standard(), row_step=6 * 8 * 32),
    "unaligned and out of order": lambda: pointcloud2({"rgb": (23, "u4", packed(RGB)), **xyz_at(13, 1, 6)}, 27),
    "float64": lambda: pointcloud2({**xyz_at(0, 8, 16, code="f8"), "rgb": (24, "u4", packed(RGB))}, 28),
    "r g b bytes": lambda: pointcloud2({**xyz_at(0, 4, 8), **channels("u1", RGB)}, 22),
    "r g b floats": lambda: pointcloud2({**xyz_at(0, 4, 8), **channels("f4", RGB / 255)}, 26),
    "16-bit": lambda: pointcloud2(
        {**xyz_at(0, 4, 8), **channels("u2", RGB * np.uint16(257), ("red", "green", "blue"))}, 24
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_cloud(layout):
    message = LAYOUTS[layout]()
    message.fields.append(SimpleNamespace(name="time", offset=0, datatype=12, count=1))
    cloud = decode(message)
    assert np.array_equal(cloud.xyz, XYZ)
    assert np.array_equal(cloud.rgb, RGB)


def test_one_row_is_unorganised_and_intensity_has_any_type():
    columns = {name: (at, code, values.reshape(1, -1)) for name, (at, code, values) in xyz_at(0, 4, 8).items()}
    cloud = decode(pointcloud2({**columns, "intensity": (12, "u2", np.arange(48)[None])}, 14, big_endian=True))
    assert cloud.shape == (48,)
    assert cloud.rgb is None
    assert cloud.intensity.tolist() == list(range(48))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (altered(standard(), data=bytes(100)), "data is 100 bytes"),
        (altered(standard(row_padding=64), data=bytes(6 * 8 * 32 + 10)), "need 1856"),
        (altered(standard(), 0, name="u"), "no x field; its fields are: u, y, z, rgb"),
        (altered(standard(), 2, offset=30), "z field ends at byte 34"),
        (altered(standard(), point_step=0), "point_step of 0"),
        (altered(standard(), 1, datatype=12), "y field has the unknown datatype 12"),
        (altered(standard(), 3, datatype=8), "4 bytes of packed colour"),
        (altered(standard(), width=2**31), "limit"),
    ],
)
def test_a_malformed_message_is_refused_with_the_cause(message, cause):
    with pytest.raises(ValueError, match=cause):
        decode(message)


def test_array_fields_are_read_where_there_is_room_for_them():
    message = pointcloud2({**xyz_at(0, 4, 8), "echo": (12, "f4", XYZ[..., 1]), "next": (16, "f4", XYZ[..., 2])}, 20)
    assert read_fields(altered(message, 3, count=2))["echo"].shape == (6, 8)
    del message.fields[4]
    assert np.array_equal(read_fields(message)["echo"], XYZ[..., 1:])


def test_an_odd_value_for_no_return_is_not_taken_for_the_wrong_byte_order():
    x = np.full((6, 8), 1e30, np.float32)
    x[0, :2] = XYZ[0, :2, 0]
    assert np.array_equal(decode(pointcloud2({**xyz_at(0, 4, 8), "x": (0, "f4", x)}, 12)).xyz[..., 0], x)


def test_a_garbled_message_is_decoded_in_its_own_shape_or_refused():
    rng, decoded = np.random.default_rng(1), 0
    for _ in range(rounds := int(os.environ.get("FS_PCSEG_FUZZ", 2000))):
        message = LAYOUTS[rng.choice(list(LAYOUTS))]()
        for _ in range(rng.integers(1, 4)):
            target = message if rng.random() < 0.5 else rng.choice(message.fields)
            name = rng.choice([name for name, value in vars(target).items() if type(value) is int])
            setattr(target, name, int(rng.choice([0, 1, 2, 4, 7, 8, 11, 31, 255, 2**32 - 1])))
        try:
            cloud = decode(message)
        except ValueError as error:
            assert "the cloud" in str(error) or "field" in str(error)
        else:
            decoded += 1
            assert cloud.size == message.height * message.width
    assert 0.1 < decoded / rounds < 0.9
