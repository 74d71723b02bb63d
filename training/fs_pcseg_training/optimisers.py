"""Optimisers and their learning rates."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.runtime.device import fast_dtype

from .recipe import Schedule

_WARM_UP = 0.02  # the share of the steps in which the learning rate rises from zero
_DECAY = 0.75  # the share of the steps in which it falls back to zero


class _Float32Products(TorchFunctionMode):
    """Muon multiplies in bfloat16, which is about forty times slower than float32 on a CPU that has to emulate it."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.matmul, torch.addmm):
            return func(*(matrix.float() for matrix in args), **kwargs or {}).to(args[0].dtype)
        return func(*args, **kwargs or {})


class Optimisers:
    """Adam alone, or Muon for the network's matrices with AdamW for all other parameters."""

    def __init__(self, task: nn.Module, network: nn.Module, encoder: nn.Module, schedule: Schedule) -> None:
        """`encoder` is the part of `network` that has its own rate, and `network` the part of `task` that is kept."""
        self._schedule = schedule
        self._parameters = list(task.parameters())
        own = schedule.learning_rate if schedule.encoder_learning_rate is None else schedule.encoder_learning_rate
        device = self._parameters[0].device
        self._emulates_bfloat16 = device.type == "cpu" and fast_dtype(device) != torch.bfloat16
        slow = set(encoder.parameters())

        def groups(parameters: Iterable[nn.Parameter]) -> list[dict[str, Any]]:
            rates = {p: own if p in slow else schedule.learning_rate for p in parameters}
            return [{"params": [p for p in rates if rates[p] == r], "peak": r} for r in sorted(set(rates.values()))]

        self.parts: list[torch.optim.Optimizer]
        if schedule.optimiser == "adam":
            self.parts = [torch.optim.Adam(groups(self._parameters), weight_decay=schedule.weight_decay, fused=True)]
            return
        if not hasattr(torch.optim, "Muon"):
            raise InputError(f"this recipe's optimiser, Muon, needs torch 2.9 or newer; this is {torch.__version__}")
        matrices = dict.fromkeys(p for p in network.parameters() if p.dim() == 2)
        others = [p for p in self._parameters if p not in matrices]
        self.parts = [
            torch.optim.Muon(
                groups(matrices), weight_decay=schedule.weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(groups(others), betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def step(self, done: float) -> float:
        """Apply the gradients, at the share `done` of the run. Returns the learning rate."""
        if self._schedule.clip:
            nn.utils.clip_grad_norm_(self._parameters, self._schedule.clip)
        factor = rate_factor(done, self._schedule.plateaus)
        for optimiser in self.parts:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * factor
            with _Float32Products() if self._emulates_bfloat16 else nullcontext():
                optimiser.step()
            optimiser.zero_grad()
        return self._schedule.learning_rate * factor


def rate_factor(done: float, plateaus: int) -> float:
    """The learning rate at the share `done` of a run, relative to its peak."""
    if plateaus:
        return 0.5 ** int(done * plateaus)
    return min(done / _WARM_UP, 1, (1 - done) / _DECAY)
