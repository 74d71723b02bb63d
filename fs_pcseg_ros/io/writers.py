"""Writing labelled point clouds. A file keeps the input's points, order, fields, units and axes."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..runtime.staging import staged
from ..segmentation import Segmentation
from .cloud_file import CloudFile
from .formats import arrays, las, pcd, ply, text
from .formats.labelled import LabelledFile

_WRITERS: dict[str, Callable[[Path, LabelledFile], None]] = {
    ".pcd": pcd.write,
    ".ply": ply.write,
    ".las": las.write,
    ".laz": las.write,
    ".npy": arrays.write_npy,
    ".npz": arrays.write_npz,
    **dict.fromkeys((".xyz", ".txt", ".csv", ".tsv", ".asc"), text.write),
}
WRITABLE = tuple(_WRITERS)


def write_cloud(path: str | Path, file: CloudFile, result: Segmentation, paint: bool = False) -> None:
    """Write `file` with the labels of `result`, in the format of the path's suffix.

    With `paint`, or if the cloud has no colour, points take the colours of their classes.
    """
    path = Path(path)
    writer = _WRITERS[check_format(path)]
    with staged(path) as partial:
        writer(partial, LabelledFile(file, result, paint))


def check_format(path: Path) -> str:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: unknown kind of file; these can be written: {' '.join(_WRITERS)}")
    return path.suffix.lower()


def check_writable(path: Path, file: CloudFile, paint: bool = False) -> None:
    """Raises `InputError` if the path's format cannot hold this file. It tries with one point, in a scratch folder."""
    sample = file.head(1)
    blank = Segmentation(np.zeros(sample.cloud.shape, np.int32), np.zeros(sample.cloud.shape, np.float32), {1: "any"})
    with tempfile.TemporaryDirectory() as scratch:
        try:
            write_cloud(Path(scratch, path.name), sample, blank, paint)
        except OSError:
            raise
        except Exception as error:  # Each format's library has errors of its own.
            raise InputError(f"cannot write {path}: {error}") from error
