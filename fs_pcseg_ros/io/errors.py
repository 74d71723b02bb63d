"""One kind of error for a file that cannot be understood, whichever library found out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..cloud import MAX_POINTS
from ..errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a parser raises into an `InputError` that names the file."""
    path.stat()
    try:
        yield
    except (PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path}: {str(error) or type(error).__name__}") from error


def check_size(declared: int) -> None:
    """Refuses too large a cloud from its header, before memory is spent on it."""
    if declared > MAX_POINTS:
        raise InputError(f"the cloud declares {declared:,} points; the limit is {MAX_POINTS:,}")


def check_complete(declared: int, found: int) -> None:
    if declared != found:
        raise InputError(f"the header declares {declared} points, but the file holds {found}")
