"""Bags of depth and colour images."""

import struct
from io import BytesIO
from itertools import groupby

import numpy as np
import pytest
from bag_helpers import compressed_entry, image_entry, info_entry, transform_entries, write_entries
from PIL import Image

from fs_pcseg_ros import InputError
from fs_pcseg_ros.geometry.rigid import rigid
from fs_pcseg_ros.io.frames import open_frames

SHAPE = (24, 32)
LENS = (30, 28, 15.5, 11.5)  # fx, fy, cx, cy
ROW, COLUMN = np.indices(SHAPE)
MILLIMETRES = np.random.default_rng(0).integers(500, 5000, SHAPE).astype(np.uint16) * (COLUMN % 7 > 1)
METRES = np.where(MILLIMETRES > 0, MILLIMETRES / 1000, np.nan).astype(np.float32)
XYZ = np.stack([(COLUMN - 15.5) / 30, (ROW - 11.5) / 28, np.ones(SHAPE)], -1) * METRES[..., None]
RGB = np.full((*SHAPE, 3), (200, 100, 50), np.uint8)

DEPTH, COLOUR = "/camera/depth/image_raw", "/camera/color/image_raw"
INFO = info_entry("/camera/depth/camera_info", SHAPE, *LENS)
BASE = [INFO, image_entry(DEPTH, 5, MILLIMETRES, "16UC1")]


def compress(pixels, kind="PNG"):
    stream = BytesIO()
    Image.fromarray(pixels).save(stream, kind)
    return stream.getvalue()


def rvl(pixels):
    runs = [list(run) for _, run in groupby(pixels.ravel().tolist(), bool)]  # The first run is of zeros.
    numbers, previous = [], 0
    for run in runs + [[]] * (len(runs) % 2):
        numbers.append(len(run))
        for depth in filter(None, run):
            numbers.append(2 * (depth - previous) if depth >= previous else 2 * (previous - depth) - 1)
            previous = depth
    digits = ""
    for number in numbers:
        *more, last = reversed(f"{number:o}")
        digits += "".join(f"{int(digit) + 8:x}" for digit in more) + last
    words = [int(digits[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", pixels.shape[1], pixels.shape[0], *words)


def compressed_depth(format, body):
    return compressed_entry(f"{DEPTH}/compressedDepth", 5, struct.pack("<iff", 0, 10100, -1009) + body, format)


def clouds(tmp_path, entries, name="bag", **options):
    path = tmp_path / name
    frames = open_frames(path if path.exists() else write_entries(path, entries), **options)
    return [frame.file.cloud for frame in frames.read()]


INVERSE = np.nan_to_num(10100 / METRES - 1009).astype(np.uint16)
DEPTHS = {
    "16UC1": image_entry(DEPTH, 5, MILLIMETRES, "16UC1"),
    "mono16, big-endian and padded": image_entry(DEPTH, 5, MILLIMETRES.astype(">u2"), "mono16", row_padding=6),
    "32FC1": image_entry(DEPTH, 5, np.where(ROW % 2, METRES, np.nan_to_num(METRES, nan=np.inf)), "32FC1"),
    "PNG": compressed_entry(f"{DEPTH}/compressed", 5, compress(MILLIMETRES), "16UC1; png compressed "),
    "compressedDepth": compressed_depth("16UC1; compressedDepth", compress(MILLIMETRES)),
    "compressedDepth floats": compressed_depth("32FC1; compressedDepth png", compress(INVERSE)),
    "RVL": compressed_depth("16UC1; compressedDepth rvl", rvl(MILLIMETRES)),
    "RVL floats": compressed_depth("32FC1; compressedDepth rvl", rvl(INVERSE)),
}


@pytest.mark.parametrize("name", DEPTHS)
def test_every_depth_encoding_gives_the_same_points(name, tmp_path):
    (cloud,) = clouds(tmp_path, [INFO, DEPTHS[name]])
    np.testing.assert_allclose(cloud.xyz, XYZ, atol=3e-3 if "floats" in name else 1e-6)
    assert cloud.rgb is None


def test_a_ros_1_bag_and_depths_in_another_unit(tmp_path):
    np.testing.assert_allclose(clouds(tmp_path, BASE, "old.bag", unit="cm")[0].xyz, XYZ * 10, atol=1e-5)


YUYV = np.stack([np.full(SHAPE, 123), np.where(COLUMN % 2, 175, 91)], -1).astype(np.uint8)
COLOURS = {
    "rgb8": image_entry(COLOUR, 5, RGB, "rgb8", row_padding=4),
    "bgr8": image_entry(COLOUR, 5, RGB[..., ::-1], "bgr8"),
    "bgra8": image_entry(COLOUR, 5, np.dstack([RGB[..., ::-1], RGB[..., 0]]), "bgra8"),
    "rgb16": image_entry(COLOUR, 5, RGB * np.uint16(257), "rgb16"),
    "twice the size": image_entry(COLOUR, 5, RGB.repeat(2, 0).repeat(2, 1), "rgb8"),
    "yuyv": image_entry(COLOUR, 5, YUYV, "yuv422_yuy2"),
    "uyvy": image_entry(COLOUR, 5, YUYV[..., ::-1], "yuv422"),
    "bayer": image_entry(COLOUR, 5, np.tile(np.uint8([[100, 200], [50, 100]]), (12, 16)), "bayer_grbg8"),
    "JPEG": compressed_entry(f"{COLOUR}/compressed", 5, compress(RGB, "JPEG"), "rgb8; jpeg compressed bgr8"),
    "swapped": compressed_entry(f"{COLOUR}/compressed", 5, compress(RGB[..., ::-1]), "rgb8; png compressed rgb8"),
    "mono8": image_entry(COLOUR, 5, RGB[..., 0], "mono8"),
}


@pytest.mark.parametrize("name", COLOURS)
def test_every_colour_encoding_gives_the_same_colours(name, tmp_path):
    (cloud,) = clouds(tmp_path, [*BASE, COLOURS[name]])
    np.testing.assert_allclose(cloud.rgb, RGB[..., [0, 0, 0]] if name == "mono8" else RGB, atol=2)


def test_unregistered_colour_is_projected_through_tf_and_hidden_points_get_none(tmp_path):
    """A red post stands 1 m away, before a green wall at 3 m. The colour camera is 0.2 m to the right."""
    post = (COLUMN >= 14) & (COLUMN < 20)
    column = np.indices((48, 64))[1]
    image = np.where(((column >= 16) & (column < 28))[..., None], (255, 0, 0), (0, 255, 0)).astype(np.uint8)
    entries = [
        INFO,
        image_entry(DEPTH, 5, np.where(post, 1, 3).astype(np.float32), "32FC1"),
        image_entry(COLOUR, 5, image, "rgb8", frame="colour"),
        info_entry("/camera/color/camera_info", (48, 64), 60, 56, 31.4, 23.4, frame="colour"),
    ]
    with pytest.raises(InputError, match="without a transform from camera to colour; --colour-topic none"):
        clouds(tmp_path, entries, "no_tf")
    assert clouds(tmp_path, entries, "no_tf", colour_topic="none")[0].rgb is None

    (cloud,) = clouds(
        tmp_path, entries + transform_entries([(None, "camera", "colour", rigid((0.2, 0, 0), (0, 0, 0, 1)))])
    )
    unseen = (COLUMN < 2) | ((COLUMN >= 10) & (COLUMN < 14))
    assert np.array_equal(cloud.rgb, 255 * np.stack([post, ~post & ~unseen, 0 * post], -1))


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_a_raw_image_is_undistorted_and_a_rectified_one_is_not(model, tmp_path):
    info = info_entry("/camera/depth/camera_info", SHAPE, *LENS, model=model, distortion=(-0.2, 0, 0, 0))
    entries = [info, BASE[1], image_entry("/camera/depth/image_rect_raw", 5, MILLIMETRES, "16UC1")]
    np.testing.assert_allclose(clouds(tmp_path, entries)[0].xyz, XYZ, atol=1e-6)
    xyz = clouds(tmp_path, entries, topic=DEPTH)[0].xyz
    radius = np.hypot(xyz[..., 0], xyz[..., 1]) / METRES
    angle = np.arctan(radius) if model == "equidistant" else radius
    np.testing.assert_allclose(angle * (1 - 0.2 * angle**2), np.hypot(XYZ[..., 0], XYZ[..., 1]) / METRES, atol=1e-4)


@pytest.mark.parametrize("colour_clock", [0, 1000])
def test_each_depth_image_takes_the_colour_nearest_in_time(colour_clock, tmp_path, caplog):
    entries = [INFO, *(image_entry(DEPTH, second, MILLIMETRES, "16UC1") for second in (5, 5.03, 5.06, 6, 7))]
    for shade, second in enumerate((4.9, 5.01, 5.07, 5.2, 6.98)):
        _, topic, image = image_entry(COLOUR, second + colour_clock, RGB * 0 + shade, "rgb8")
        entries.append((second + (0 if colour_clock else 0.3), topic, image))
    shades = [None if cloud.rgb is None else cloud.rgb[0, 0, 0] for cloud in clouds(tmp_path, entries)]
    assert shades == [1, 1, 2, None, 4] and "get no colour" in caplog.text


def test_registered_depth_takes_the_colour_cameras_calibration(tmp_path):
    depth = image_entry("/camera/depth_registered/image", 5, MILLIMETRES, "16UC1", frame="depth")
    (cloud,) = clouds(tmp_path, [depth, COLOURS["rgb8"], info_entry("/camera/color/camera_info", SHAPE, *LENS)])
    np.testing.assert_allclose(cloud.xyz, XYZ, atol=1e-6)
    assert np.array_equal(cloud.rgb, RGB)


def camera_topics(namespace, shade):
    """What `ros2 bag record -a` takes from a RealSense, including the transports that carry nothing."""
    frame = f"{namespace[1:]}_color"
    aligned = f"{namespace}/aligned_depth_to_color"
    return [
        image_entry(f"{namespace}/depth/image_rect_raw", 5, MILLIMETRES * 2, "16UC1", "depth"),
        info_entry(f"{namespace}/depth/camera_info", SHAPE, *LENS, "depth"),
        image_entry(f"{aligned}/image_raw", 5, MILLIMETRES, "16UC1", frame),
        compressed_entry(f"{aligned}/image_raw/compressed", 5, b"", "16UC1; jpeg compressed ", frame),
        image_entry(f"{namespace}/infra1/image_rect_raw", 5, RGB[..., 0], "mono8", "depth"),
        image_entry(f"{namespace}/color/image_raw", 5, RGB * 0 + shade, "rgb8", frame),
        compressed_entry(f"{namespace}/color/image_raw/compressedDepth", 5, b"", "", frame),
        info_entry(f"{namespace}/color/camera_info", SHAPE, *LENS, frame),
    ]


def test_one_camera_needs_no_topic_and_of_several_each_keeps_its_own_colour(tmp_path):
    (cloud,) = clouds(tmp_path, camera_topics("/front", 1), "one")
    np.testing.assert_allclose(cloud.xyz, XYZ, atol=1e-6)
    assert (cloud.rgb == 1).all()

    both = camera_topics("/front", 1) + camera_topics("/rear", 2)
    with pytest.raises(InputError, match=r"name a topic; the depth image topics are: /front/aligned\S+, /rear/\S+$"):
        clouds(tmp_path, both)
    assert (clouds(tmp_path, both, topic="rear/aligned_depth_to_color/image_raw")[0].rgb == 2).all()


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (BASE[1:], "has no camera_info"),
        ([info_entry(INFO[1], SHAPE, 0, 0, 0, 0), BASE[1]], "not calibrated"),
        ([info_entry(INFO[1], (24, 48), *LENS), BASE[1]], "32x24 does not fit its camera_info of 48x24"),
        ([INFO, COLOURS["rgb8"]], "no point clouds and no depth images"),
        ([*BASE, image_entry(DEPTH, 6, RGB, "rgb8")], "frame 1 of .* rgb8 is not a depth encoding"),
    ],
)
def test_images_that_give_no_points_are_refused_with_the_cause(entries, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        clouds(tmp_path, entries)
