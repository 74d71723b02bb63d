"""Keeps the stream's CPU threads spinning between operations.

Each thread that computes with torch gets a team of OpenMP threads. Once there are more of those than cores, GNU OpenMP
puts them all to sleep after every operation, and a frame takes half as long again. So only the stream keeps its team.
"""

import ctypes
from collections.abc import Callable
from typing import Any

_SOFT = 1  # omp_pause_soft


def release_team() -> None:
    """The calling thread's. It gets a new one when it next computes."""
    if pause := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None):  # torch has loaded it, if it has OpenMP
        pause(_SOFT)


def then_release_team(job: Callable[..., None], *arguments: Any) -> None:
    try:
        job(*arguments)
    finally:
        release_team()
