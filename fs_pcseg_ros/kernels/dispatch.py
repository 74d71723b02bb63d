"""Chooses between a plain function and its Triton twin."""

import logging
from collections.abc import Callable
from functools import cache, update_wrapper
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from ..runtime.device import is_lost
from ..runtime.switches import is_enabled

_log = logging.getLogger(__name__)


class WithKernel:
    """Decorates the plain function, whose first argument is a tensor. The kernels have no backward pass."""

    def __init__(self, plain: Callable[..., Tensor]) -> None:
        update_wrapper(self, plain)
        self.plain = plain
        self.broken = False  # It is set once the kernel has failed, and the plain function then runs for good.

    @property
    def kernel(self) -> Callable[..., Tensor]:
        return getattr(import_module(f"{self.plain.__module__}_triton"), self.plain.__name__)

    def __call__(self, first: Tensor, *rest: Any) -> Tensor:
        if not (self.broken or torch.is_grad_enabled()) and runs_triton(first.device) and is_enabled("triton"):
            try:
                with torch.cuda.device_of(first):  # Triton launches on the current device
                    return self.kernel(first, *rest)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # It compiles on first use, which takes a C compiler that a robot may lack.
                if first.is_cuda and (torch.cuda.is_current_stream_capturing() or is_lost(first.device)):
                    raise  # The fault is not Triton's.
                self.broken = True
                _log.warning("%s runs in plain PyTorch, because Triton failed: %r", self.plain.__name__, error)
        return self.plain(first, *rest)


@cache
def runs_triton(device: torch.device) -> bool:
    """Return whether Triton can be used. It supports NVIDIA's cards from Ampere on."""
    return device.type == "cuda" and bool(find_spec("triton")) and torch.cuda.get_device_capability(device) >= (8, 0)
