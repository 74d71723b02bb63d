"""A prepared data set: a folder with `dataset.json` and a file for each room."""

import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tqdm import tqdm

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.runtime.staging import staged, write_json

from ..documents import read_json
from .classes import Classes
from .room import Room, cut_blocks

_INDEX = "dataset.json"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Description:
    """A data set's classes and scale. A checkpoint carries the description of its training data."""

    name: str
    classes: Classes
    block_size: float = 1.0  # metres
    min_points: int = 1000  # in a block
    voxel_size: float = 0.04  # metres: the size that the segmenter chooses for scenes like these

    def __post_init__(self) -> None:
        if not (0 < self.block_size < np.inf and self.min_points > 0):
            raise InputError("the block size and the minimum of points must be above 0")

    def provenance(self, fold: int | None, start: Checkpoint | None = None) -> tuple[dict[str, Any], str]:
        """For the checkpoint of a run on this data: a part of its configuration, and its note."""
        trained = [self.classes.names[i] for i in self.classes.trained(fold)]
        note = "generated scenes only" if self.name == "generated" else self.name
        note += "" if fold is None else f", without the classes of fold {fold}"
        if start:
            trained = list(dict.fromkeys(trained + start.config.get("trained_classes", [])))
            note += "" if start.trained_on == note else f"; before that, {start.trained_on}"
        return {"data": asdict(self), "fold": fold, "trained_classes": trained}, note


@dataclass(frozen=True)
class Source:
    """What a reader found. Each room is read when it is called."""

    description: Description
    rooms: Sequence[Callable[[], Room]]


@dataclass(frozen=True)
class _Index:
    version: Literal[1]
    description: Description
    checksum: int  # of the rooms' labels and blocks
    rooms: list[str]


class Dataset:
    """A prepared data set on disk. Rooms are read when they are asked for."""

    def __init__(self, folder: Path) -> None:
        if not (folder / _INDEX).is_file():
            raise InputError(f"{folder} is not a prepared data set; `fs-pcseg-train prepare` makes one")
        index = read_json(_Index, folder / _INDEX)
        self.folder = folder
        self.description = index.description
        self.names = index.rooms
        self.checksum = index.checksum
        self.classes = self.description.classes

    def room(self, number: int) -> Room:
        return Room.load(_room_file(self.folder, number), self.names[number])

    def __iter__(self) -> Iterator[Room]:
        return map(self.room, range(len(self.names)))


def write_dataset(source: Source, folder: Path) -> str:
    """The folder appears whole or not at all, and every room is in it. Returns a summary."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists; choose another output, or remove it")
    about, names, blocks, checksum = source.description, [], 0, 0
    with staged(folder.resolve()) as partial:
        (partial / "rooms").mkdir(parents=True)
        for number, read in enumerate(tqdm(source.rooms, "prepare", unit="room", disable=None)):
            room = read()
            if not room.cloud.valid.any():
                raise InputError(f"{room.name} has no valid point")
            if room.name in names:
                raise InputError(f"two rooms are named {room.name}")
            cut = room.blocks or cut_blocks(room.levelled(), about.block_size, about.min_points)
            if not cut:
                _log.warning("%s has no block of %d points; it serves only as a scene", room.name, about.min_points)
            replace(room, blocks=cut).save(_room_file(partial, number))
            names.append(room.name)
            blocks += len(cut)
            checksum = zlib.crc32(room.label.tobytes() + str([*map(len, cut)]).encode(), checksum)
        write_json(partial / _INDEX, asdict(_Index(1, about, checksum, names)))
    return f"{len(names)} rooms, {blocks} blocks of {about.block_size:g} m, {len(about.classes.names)} classes"


def _room_file(folder: Path, number: int) -> Path:
    return folder / "rooms" / f"{number:05}.npz"
