"""Each optimised path can be switched off, as in `FS_PCSEG_DISABLE=graphs,triton`. Its plain twin then runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError

VARIABLE = "FS_PCSEG_DISABLE"
PATHS = ("graphs", "triton", "half", "int8", "onednn")


def is_enabled(path: str) -> bool:
    """Return whether one of `PATHS` may be used."""
    disabled = os.environ.get(VARIABLE, "").replace(",", " ").split()
    if unknown := [name for name in disabled if name not in PATHS]:
        raise InputError(f"{VARIABLE} may list {', '.join(PATHS)}, but not {unknown[0]!r}")
    return path not in disabled


@contextmanager
def only(*paths: str) -> Iterator[None]:
    """Switch off all other paths for a while, in the whole process."""
    before = os.environ.get(VARIABLE, "")
    os.environ[VARIABLE] = ",".join(path for path in PATHS if path not in paths)
    try:
        yield
    finally:
        os.environ[VARIABLE] = before
