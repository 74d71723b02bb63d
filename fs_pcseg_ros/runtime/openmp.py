"""Keeps the stream's CPU threads spinning between operations.

Each thread that computes with torch gets a team of OpenMP threads. Once there are more of those than cores, GNU OpenMP
puts them all to sleep after every operation, and a frame takes half as long again. So only the stream keeps its team.
"""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

_SOFT = 1  # This is OpenMP's omp_pause_soft.


def release_team() -> None:
    """Release the calling thread's OpenMP team. The thread gets a new one when it next computes."""
    if pause := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None):  # Torch has loaded it, if it has it.
        pause(_SOFT)


def then_release_team(job: Callable[..., None], *arguments: Any) -> None:
    """Run a job, and then release the team that it computed with."""
    try:
        job(*arguments)
    finally:
        release_team()


@contextmanager
def sparing_one_core() -> Iterator[None]:
    """Keep the calling thread's team off one core, for work that runs beside other work.

    A team waits for its slowest member after every operation, so one that has to share a core is slower than a smaller
    one. `torch.set_num_threads` would also change the threads that have yet to start, and empty oneDNN's cache.
    """
    resize = getattr(ctypes.CDLL(None), "omp_set_num_threads", None)
    if resize is None or not hasattr(os, "sched_getaffinity"):
        yield
        return
    size = torch.get_num_threads()
    resize(max(1, min(size, len(os.sched_getaffinity(0)) - 1)))
    try:
        yield
    finally:
        resize(size)
