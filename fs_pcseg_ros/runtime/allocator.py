"""Tunes the C allocator for work that frees and allocates the same large arrays in every frame."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # These are from glibc's malloc.h.


def expect_large_arrays() -> None:
    """Raise glibc's dynamic mmap threshold to its limit, by freeing one block of that size.

    Smaller arrays then stay on the heap when they are freed, and the next frame reuses their pages.
    """
    bytes((32 << 20) - (64 << 10))  # Its pages are never touched.


def keep_freed_memory() -> None:
    """Stop glibc from returning freed memory to the kernel, which makes the next frame fault every page in again.

    This affects the whole process, so only the node and the commands call it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # This is the largest that glibc accepts.
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
