"""The start-up, a click and a bag, with the usual classes and points, and with ten times as many of either."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.scenes import Scene
from fs_pcseg_ros.scenes.showroom import EXHIBITS, circle, showroom

from . import workloads
from .commands import command_options, run_command
from .measuring import Setup, row, seconds_of

_CLASSES = (3, 30)
_WIDTHS = (640, 2048)  # The frames are 4:3.
_VIEWS = 2  # So many are generated, 1/30 s apart, and a bag goes back and forth among them.
_BAG_FRAMES = 16
_CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"


def tenfold(setup: Setup) -> Iterator[str]:
    lesson, room = circle(showroom(0), 0.25), showroom(1)
    for width in _WIDTHS:
        views = [circle(room, frame / 720, width) for frame in range(_VIEWS)]
        for classes in _CLASSES:
            yield f"{classes} classes, {width}x{width * 3 // 4}"
            with tempfile.TemporaryDirectory() as folder:
                yield from _measure(setup, Path(folder), lesson, classes, views)


def _measure(setup: Setup, folder: Path, lesson: Scene, classes: int, views: Sequence[Scene]) -> Iterator[str]:
    store, scene = folder / "store", views[0]
    with closing(Segmenter(device=setup.device, store=store, image_model=setup.image_model)) as segmenter:
        workloads.teach(segmenter, lesson, classes)
        segmenter.segment(scene.cloud)
        device, clicks = segmenter.device, []
        yield row("  a frame", [seconds_of(partial(segmenter.segment, view.cloud), device) for view in [*views] * 2])
        for name in (name for name in EXHIBITS if scene.mask(name).any()):
            points = scene.cloud.xyz[scene.mask(name)]
            click = partial(segmenter.teach, "clicked", scene.cloud, clicks=points[[len(points) // 2]])
            clicks.append(seconds_of(click, device))
            segmenter.remove_support("clicked")
        yield row("  a click, until its example is stored", clicks)

    seconds = []
    for frames in (1, _BAG_FRAMES):
        bag = _record(folder / f"{frames}_frames", [views[frame % len(views)].cloud for frame in range(frames)])
        seconds.append(run_command("segment", bag, "--output", f"{bag}_labelled", *command_options(setup, store)))
    yield row("  fs-pcseg segment, a bag of one frame", seconds[:1])
    yield row("  each further frame, read and written", [(seconds[1] - seconds[0]) / (_BAG_FRAMES - 1)])


def _record(path: Path, clouds: Sequence[Cloud]) -> Path:
    """Write organised, coloured clouds as a 30 Hz camera's bag."""
    types = get_typestore(Stores.ROS2_HUMBLE)
    field, header, time = (
        types.types[name]
        for name in ("sensor_msgs/msg/PointField", "std_msgs/msg/Header", "builtin_interfaces/msg/Time")
    )
    fields = [field(name, 4 * column, 7, 1) for column, name in enumerate(("x", "y", "z", "rgb"))]  # 7 is FLOAT32.
    with Writer(path, version=9) as writer:
        connection = writer.add_connection("/points", _CLOUD_TYPE, typestore=types)
        for frame, cloud in enumerate(clouds):
            assert cloud.rgb is not None
            stamp, (height, width) = 10**9 + frame * 10**9 // 30, cloud.shape
            bgra = np.pad(cloud.rgb[..., ::-1], ((0, 0), (0, 0), (0, 1)))
            data = np.concatenate([np.ascontiguousarray(cloud.xyz, np.float32).view(np.uint8), bgra], 2).ravel()
            layout = height, width, fields, False, 16, 16 * width, data, False
            message = types.types[_CLOUD_TYPE](header(time(*divmod(stamp, 10**9)), "camera"), *layout)
            writer.write(connection, stamp, types.serialize_cdr(message, _CLOUD_TYPE))
    return path
