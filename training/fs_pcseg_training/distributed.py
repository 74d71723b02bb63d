"""The processes that `torchrun` starts. Without it there is one, and `torch.distributed` is never touched."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import nn

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.runtime.device import choose_device

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    """The process group of a distributed run, as one of its processes sees it."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone reads and writes a run's files, so the machines need not share a disk."""
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Every process's `value`, by rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            torch.distributed.all_gather_object(values, value)
        return values

    def leaders(self, value: T) -> T:
        """Broadcast: every process gets the `value` of the leader, which has rank 0."""
        return self.gather(value)[0]

    def in_step(self, module: nn.Module) -> nn.Module:
        """Wrap `module` so that its gradients are averaged over all processes."""
        return nn.parallel.DistributedDataParallel(module) if self.size > 1 else module


@contextmanager
def join_team(device_name: str) -> Iterator[Team]:
    device, size = choose_device(device_name), int(os.environ.get("WORLD_SIZE", 1))
    if size == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        if ":" in device_name:
            raise InputError(f"under torchrun each process takes a GPU of its own; use cuda, not {device_name}")
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    torch.distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, torch.distributed.get_rank(), size)
    finally:
        torch.distributed.destroy_process_group()
