"""Frees the shared memory that killed processes have left behind, as `fastdds shm clean` does."""

import fcntl
from contextlib import suppress
from pathlib import Path

_FOLDER = Path("/dev/shm")
_LOCK_SUFFIX = "_el"
_SEGMENT_LOCKS = "fast*_" + 16 * "[0-9a-f]" + _LOCK_SUFFIX
_LARGE = 64 * 2**20  # The profiles of this package ask for a segment of so many bytes.


def remove_orphaned_segments(folder: Path = _FOLDER) -> None:
    """Remove Fast DDS's large segments whose owner is gone. A node that restarts would otherwise leak one each time."""
    for lock in folder.glob(_SEGMENT_LOCKS):
        segment = lock.with_name(lock.name.removesuffix(_LOCK_SUFFIX))
        # A living owner holds the lock. Another user's files cannot be removed, and are not ours to mind.
        with suppress(OSError):
            if segment.stat().st_size < _LARGE:
                continue
            with lock.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink()
                lock.unlink()
