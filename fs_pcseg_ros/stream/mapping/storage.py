"""The map's file: a NumPy .npz archive, in which nothing is pickled."""

import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, PositiveInt

from ...errors import InputError
from ...runtime.staging import staged
from .entry import Entry
from .surface import Surface

FORMAT = 1


class Contents(NamedTuple):
    """What a map's file holds."""

    frame: str
    last_id: int
    entries: list[Entry]


class _Record(BaseModel):
    """An entry without its arrays."""

    id: int
    class_id: int
    class_name: str
    score: float
    num_points: int
    last_seen: float | None
    sightings: PositiveInt
    absences: int


class _Index(BaseModel):
    """All of a map but its arrays. It is kept in the archive as JSON."""

    frame: str
    last_id: int
    records: list[_Record]
    sample_sizes: list[PositiveInt]


def write(path: Path, contents: Contents) -> None:
    entries = contents.entries
    index = _Index(
        frame=contents.frame,
        last_id=contents.last_id,
        records=[_Record.model_validate(entry, from_attributes=True) for entry in entries],
        sample_sizes=[len(entry.surface) for entry in entries],
    )
    with staged(path) as temporary, temporary.open("wb") as file:
        np.savez(
            file,
            format=FORMAT,
            index=np.frombuffer(index.model_dump_json().encode(), np.uint8),
            points=np.concatenate([np.zeros((0, 3)), *(entry.surface.points for entry in entries)]),
            votes=np.concatenate([np.zeros((0, 2), np.float32), *(entry.votes for entry in entries)]),
        )


def read(path: Path) -> Contents:
    try:
        with path.open("rb") as file:
            archive = np.lib.npyio.NpzFile(file)
            version = int(archive["format"])
            if version == FORMAT:
                return _contents(
                    _Index.model_validate_json(archive["index"].tobytes()), archive["points"], archive["votes"]
                )
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not an object map, or it is damaged") from error
    raise InputError(f"{path} is an object map of format {version}, and this release reads format {FORMAT}")


def _contents(index: _Index, points: np.ndarray, votes: np.ndarray) -> Contents:
    total = sum(index.sample_sizes)
    if points.shape != (total, 3) or votes.shape != (total, 2) or not np.isfinite(points).all():
        raise ValueError("the arrays do not fit the index")
    ends = np.cumsum(index.sample_sizes, dtype=int)
    entries = [
        Entry(
            surface=Surface(points[end - size : end].astype(np.float64)),
            votes=votes[end - size : end].astype(np.float32),
            **record.model_dump(),
        )
        for record, size, end in zip(index.records, index.sample_sizes, ends, strict=True)
    ]
    return Contents(index.frame, index.last_id, entries)
