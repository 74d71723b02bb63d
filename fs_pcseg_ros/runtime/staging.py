"""Writes outputs atomically, so that each appears whole or not at all."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = (), overwrite: bool = False) -> None:
    """Raise an InputError, before any work is done, for an output that would destroy data or cannot be written."""
    protected = {_identity(path) for path in inputs if path.exists()}
    planned = set()
    for path in outputs:
        if path.resolve() in planned:
            raise InputError(f"{path} would be written twice")
        planned.add(path.resolve())
        if path.exists():
            if _identity(path) in protected:
                raise InputError(f"{path} is an input, and is never overwritten")
            if path.is_dir() or not overwrite:
                raise InputError(
                    f"{path} exists; {'choose another name' if path.is_dir() else '--overwrite replaces it'}"
                )
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"cannot write {path}: {folder} is not a folder that can be written to")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a temporary path at which to write a file or a folder. On success, that takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        yield Path(scratch, path.name)
        os.replace(Path(scratch, path.name), path)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def write_json(path: Path, content: Any) -> None:
    with staged(path) as partial:
        partial.write_text(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n", "utf-8")
