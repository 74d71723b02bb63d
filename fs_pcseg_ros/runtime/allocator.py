"""Tunes the C allocator for work that frees and allocates the same large arrays in every frame."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def expect_large_arrays() -> None:
    """glibc keeps freed arrays up to the size of the largest that it has seen freed. So it is shown the largest."""
    bytes((32 << 20) - (64 << 10))  # its pages are never touched


def keep_freed_memory() -> None:
    """By default glibc hands large arrays back to the kernel, and the next frame faults every page in again.

    This affects the whole process, so the node and the commands call it and the library does less.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the largest that glibc accepts
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
