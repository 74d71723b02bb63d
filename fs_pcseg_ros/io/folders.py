"""Finding files in a folder."""

import logging
import os
import re
from collections.abc import Collection
from pathlib import Path

from ..errors import InputError
from .files import SUFFIXES

_AMBIGUOUS = (".txt", ".csv", ".tsv", ".asc")  # These hold notes, poses or calibration as often as clouds.

_log = logging.getLogger(__name__)


def files_under(folder: Path) -> list[Path]:
    """Every file, through links too, in natural order. The hidden files that file managers leave are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")

    def refuse(error: OSError) -> None:
        raise error

    found, visited = [], set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        again = real in visited
        visited.add(real)
        folders[:] = [name for name in sorted(folders) if not (again or name.startswith((".", "__MACOSX")))]
        found += [Path(parent, name) for name in files if not (again or name.startswith("."))]
    return sorted(found, key=natural_order)


def natural_order(path: Path) -> str:
    """A sort key by which 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), str(path))


def holds_clouds(folder: Path) -> bool:
    """Whether the folder has files that can be nothing but point clouds."""
    return any(path.suffix.lower() in set(SUFFIXES) - set(_AMBIGUOUS) for path in files_under(folder))


def clouds_under(folder: Path, besides: Collection[Path] = ()) -> list[Path]:
    """The folder's point cloud files. Plain text counts only where the folder has no others."""
    files = [path for path in files_under(folder) if path.resolve() not in besides]
    readable = [path for path in files if path.suffix.lower() in SUFFIXES]
    clouds = [path for path in readable if path.suffix.lower() not in _AMBIGUOUS] or readable
    if not clouds:
        raise InputError(f"{folder} holds no cloud; these can be read: {' '.join(SUFFIXES)}")
    if others := sorted({path.suffix or path.name for path in set(files) - set(clouds)} - {".label"}):
        _log.warning("%s: files of these kinds are not taken as clouds: %s", folder, " ".join(others))
    return clouds
