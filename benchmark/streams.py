"""A moving camera through a `Stream`, and the object map over an hour and with many objects."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import numpy as np

from fs_pcseg_ros import Cloud, ObjectMap, Segmentation, Segmenter
from fs_pcseg_ros.geometry.rigid import upright
from fs_pcseg_ros.scenes import CATEGORIES, Scene
from fs_pcseg_ros.scenes.showroom import EXHIBITS, circle, showroom
from fs_pcseg_ros.stream import KeyFrames, Stream

from . import workloads
from .measuring import Setup, row

_VIEWS = 24  # The hour's drive repeats so many views of one room.
_KEY_FRAMES_PER_MINUTE = 120
_MANY_OBJECTS = 2000
_ROOM_SPACING = 10.0  # Copies of the room lie so many metres apart.
_CLASSES = {CATEGORIES.index(name): name for name in EXHIBITS}


def moving_camera(setup: Setup) -> Iterator[str]:
    segmenter = Segmenter(device=setup.device, image_model=setup.image_model)
    lesson, clouds = workloads.camera_path()
    workloads.teach(segmenter, lesson)
    modes: tuple[KeyFrames, ...] = ("all", "auto")
    for key_frames in modes:
        stream, seconds = Stream(segmenter, "camera", key_frames=key_frames), []
        for cloud in clouds:
            start = time.perf_counter()
            stream.segment(cloud)
            seconds.append(time.perf_counter() - start)
        note = f"mean {1000 * np.mean(seconds):.1f} ms, {stream.report.number} key frames"
        yield row(f"640x480, key_frames={key_frames}", seconds, note=note)


def object_map(_: Setup) -> Iterator[str]:
    """The map is given the true labels, so that no model's time or memory is counted."""
    room = showroom(1)
    views = [circle(room, step / _VIEWS, width=160) for step in range(_VIEWS)]

    found = ObjectMap()
    for minute in range(1, 61):
        seconds = [_add(found, views[step % _VIEWS], np.eye(4)) for step in range(_KEY_FRAMES_PER_MINUTE)]
        if minute in (1, 60):
            yield row(f"add, in minute {minute} of a drive", seconds, note=_contents(found))

    found, seconds = ObjectMap(), []
    while len(seconds) % 100 or len(found.objects) < _MANY_OBJECTS:
        place = upright((*(_ROOM_SPACING * np.array(divmod(len(seconds) // 4, 20))), 0), 0.0)
        seconds += [_add(found, view, place) for view in views[:: _VIEWS // 4]]
    yield row("add, in the last of many rooms", seconds[-100:], note=_contents(found))


def _add(found: ObjectMap, view: Scene, place: np.ndarray) -> float:
    assert view.cloud.pose is not None
    labels = np.where(np.isin(view.category, list(_CLASSES)), view.category, 0).astype(np.int32)
    truth = Segmentation(labels, np.ones(labels.shape, np.float32), _CLASSES, view.instance * (labels > 0))
    start = time.perf_counter()
    found.add(Cloud(view.cloud.xyz, pose=place @ view.cloud.pose), truth)
    return time.perf_counter() - start


def _contents(found: ObjectMap) -> str:
    """Measure the memory of a deep copy, which holds all that the map does."""
    count = len(found.objects)
    tracemalloc.start()
    kept = deepcopy(found)
    megabytes = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()
    with tempfile.TemporaryDirectory() as folder:
        kept.save(Path(folder, "map.npz"))
        on_disk = Path(folder, "map.npz").stat().st_size / 1e6
    return f"{count} objects, {megabytes:.2f} MB in memory, {on_disk:.2f} MB on disk"
