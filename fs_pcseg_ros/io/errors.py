"""One kind of error for a file that cannot be understood, whichever library found out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    path.stat()
    try:
        yield
    except (PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path}: {str(error) or type(error).__name__}") from error
