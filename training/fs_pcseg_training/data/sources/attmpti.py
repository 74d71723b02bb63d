"""Blocks that AttMPTI's scripts have cut already: `<room>_block_<n>.npy`, with rows of `x y z r g b label`."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.errors import reading
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.folders import files_under

from ..classes import Classes
from ..dataset import Description, Source
from ..room import Room

_BLOCK = re.compile(r"(?P<room>.+)_block_(?P<number>\d+)\.npy", re.IGNORECASE)


def find(folder: Path, name: str, classes: Classes) -> Source:
    rooms: dict[str, dict[int, Path]] = {}
    for path in files_under(folder):
        match = _BLOCK.fullmatch(path.name)
        if match and (other := rooms.setdefault(match["room"], {}).setdefault(int(match["number"]), path)) != path:
            raise InputError(f"{other} and {path} are the same block; name the folder of one set")
    if not rooms:
        raise InputError(f"{folder} holds no <room>_block_<n>.npy")
    return Source(Description(name, classes), [partial(_room, *room, classes) for room in rooms.items()])


def _room(name: str, paths: dict[int, Path], classes: Classes) -> Room:
    """The blocks are still in the room's coordinates, so together they are the room."""
    parts = []
    for _, path in sorted(paths.items()):
        file = read_cloud(path)
        with reading(path):
            valid = file.cloud.valid
            label = classes.positions(file.labels())
            assert file.cloud.rgb is not None
            parts.append((file.cloud.xyz[valid].astype(np.float32), file.cloud.rgb[valid], label[valid]))
    xyz, rgb, label = map(np.concatenate, zip(*parts, strict=True))
    blocks = np.split(np.arange(len(xyz)), np.cumsum([len(part[0]) for part in parts])[:-1])
    return Room(name, Cloud(xyz, rgb), label, blocks=blocks)
