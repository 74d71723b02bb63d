"""S3DIS as Stanford releases it: `Area_N/room_M/Annotations/<class>_<n>.txt`, with lines of `x y z r g b`."""

import difflib
import logging
import re
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.errors import reading
from fs_pcseg_ros.io.folders import files_under

from ..classes import Classes, load_classes
from ..dataset import Description, Source
from ..room import Room

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_COPY = re.compile(r" \(\d+\)$")

_log = logging.getLogger(__name__)


def find(folder: Path) -> Source:
    rooms: dict[Path, list[Path]] = {}
    for path in files_under(folder.absolute()):
        if path.suffix.lower() == ".txt" and path.parent.name.lower() == "annotations":
            rooms.setdefault(path.parent.parent, []).append(path)
    if not rooms:
        raise InputError(f"{folder} holds no Area_N/room_M/Annotations/*.txt")
    for area in {room.parent for room in rooms}:
        if bare := [p for p in sorted(area.iterdir()) if p.is_dir() and p not in rooms and p.name[0] not in "._"]:
            raise InputError(f"{bare[0]} has no Annotations/*.txt")
    classes = load_classes("s3dis")
    return Source(Description("s3dis", classes), [partial(_room, *room, classes) for room in rooms.items()])


def _room(folder: Path, files: list[Path], classes: Classes) -> Room:
    objects = [(_points(path), _class_of(path, classes.names)) for path in files if not _is_copy(path)]
    points = np.concatenate([points for points, _ in objects])
    label = np.concatenate([np.full(len(points), label, np.int16) for points, label in objects])
    cloud = Cloud(points[:, :3], points[:, 3:].clip(0, 255).astype(np.uint8))
    instance = np.repeat(np.arange(1, len(objects) + 1, dtype=np.int32), [len(points) for points, _ in objects])
    return Room(f"{folder.parent.name}_{folder.name}", cloud, label, instance=instance)


def _is_copy(path: Path) -> bool:
    original = path.with_stem(_COPY.sub("", path.stem))
    if same := original != path and original.is_file() and original.read_bytes() == path.read_bytes():
        _log.warning("%s repeats %s, and is left out", path, original.name)
    return same


def _class_of(path: Path, names: tuple[str, ...]) -> int:
    given = path.stem.partition("_")[0].lower()
    name = [*difflib.get_close_matches(given, names, 1, cutoff=0.8), "clutter"][0]
    if given not in (name, "stairs"):
        _log.warning("%s is taken as %s", path, name)
    return names.index(name)


def _points(path: Path) -> np.ndarray:
    with reading(path):
        text = path.read_text("utf-8-sig")
        if _CONTROL.search(text):
            _log.warning("%s has a control byte among its numbers, which is mended", path)
            text = "\n".join(map(_mend, text.split("\n")))
        if not text.strip():
            _log.warning("%s holds no point", path)
            return np.empty((0, 6), np.float32)
        points = np.loadtxt(StringIO(text), np.float32, ndmin=2)
        if points.shape[1] != 6:
            raise InputError(f"lines must be x y z r g b, and these have {points.shape[1]} numbers")
        return points


def _mend(line: str) -> str:
    """The byte stands in place of a space, if that makes six numbers, and otherwise of a digit."""
    spaced = _CONTROL.sub(" ", line)
    return spaced if len(spaced.split()) in (0, 6) else _CONTROL.sub("0", line)
