"""Clocks, memory gauges and the rows of the report."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from fs_pcseg_ros.runtime.device import clock

T = TypeVar("T")
HEADING = f"{'':46}{'runs':>5}{'p50 ms':>10}{'p99 ms':>10}{'peak GB':>9}"


class Setup(NamedTuple):
    device: str
    image_model: Path | None


def row(name: str, seconds: Sequence[float], memory: float | None = None, note: str = "") -> str:
    p50, p99 = 1000 * np.percentile(seconds, (50, 99))
    return f"{name:46}{len(seconds):5}{p50:10.1f}{p99:10.1f}{'' if memory is None else f'{memory:.2f}':>9}  {note}"


def seconds_of(call: Callable[[], object], device: torch.device) -> float:
    start = clock(device)
    call()
    return clock(device) - start


def resident(pid: int | str = "self", peak: bool = True) -> float:
    """A process's memory in GB."""
    (kilobytes,) = re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e9


def peak_memory(device: torch.device) -> float:
    """In GB: the GPU's if one is used, and otherwise the process's."""
    return torch.cuda.max_memory_reserved(device) / 1e9 if device.type == "cuda" else resident()


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """In a process of its own, so that no row inherits another's memory or warm caches."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
