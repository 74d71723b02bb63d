"""Chooses the device that computes, and the precision at which it does."""

import logging
import time
from functools import cache

import torch
from torch import Tensor

from ..errors import InputError
from .switches import is_enabled

_log = logging.getLogger(__name__)


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA where it exists and works. A device asked for by name is used or refused, never swapped."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if name == "auto":
        if problem := find_fault(torch.device("cuda")):
            _log.warning("using the CPU, because torch %s cannot use this GPU: %s", torch.__version__, problem)
            return torch.device("cpu")
        return torch.device("cuda", torch.cuda.current_device())
    kind, colon, index = name.partition(":")
    if kind != "cuda" or (colon and not index.isdecimal()):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if int(index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"device {name!r} was asked for, but torch {torch.__version__} sees {found} CUDA devices")
    if problem := find_fault(torch.device(name)):
        raise InputError(f"device {name!r} was asked for, but torch {torch.__version__} cannot use it: {problem}")
    return torch.device("cuda", int(index) if index else torch.cuda.current_device())


def find_fault(device: torch.device) -> str:
    """Run a kernel and a matrix product on a GPU, and return what goes wrong, or an empty string.

    `torch.cuda.is_available` is true even of a card for which the build has no code.
    """
    try:
        ones = torch.ones(8, 8, dtype=torch.float16, device=device)
        return "" if (ones @ ones).sum().item() == 8**3 else "a matrix product came out wrong"
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]


def is_lost(device: torch.device) -> bool:
    """Return whether a GPU has had a fault, such as an illegal address, that only a new process recovers from."""
    if device.type != "cuda":
        return False
    try:
        torch.cuda.current_stream(device).synchronize()  # Such a fault is reported again by every later call.
    except RuntimeError:
        return True
    return False


def describe_device(device: torch.device) -> str:
    """Name the device, its arithmetic and torch's version. Features are reusable only where all of those are equal."""
    kind = torch.cuda.get_device_name(device) if device.type == "cuda" else torch.backends.cpu.get_cpu_capability()
    arithmetic = str(fast_dtype(device)).removeprefix("torch.") + (" and int8" if runs_int8(device) else "")
    return f"{kind}, {arithmetic}, torch {torch.__version__}"


def fast_dtype(device: torch.device) -> torch.dtype:
    """Return the narrowest float that the device multiplies in hardware. Emulated bfloat16 is slower than float32."""
    if not is_enabled("half"):
        return torch.float32
    if device.type == "cuda":
        return torch.float16
    has_bfloat16 = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_bfloat16 else torch.float32


@cache
def has_onednn(device: torch.device) -> bool:
    """Return whether the device is an x86 CPU for which oneDNN has fast kernels."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


def runs_int8(device: torch.device) -> bool:
    """Return whether the default model's largest layers multiply 8-bit integers on this device."""
    return has_onednn(device) and is_enabled("int8")


def precision(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """Return a context in which float32 networks multiply in `dtype`."""
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)


def clock(device: torch.device) -> float:
    """Return the time in seconds, once the device has finished all that this thread has given it."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()
    return time.perf_counter()


def exact_product(first: Tensor, second: Tensor) -> Tensor:
    """Multiply small float32 matrices, such as coordinates, at full precision.

    A program or its container may have told CUDA to round them to TF32's ten bits. That never happens to float64.
    """
    return (first.double() @ second.double()).float() if first.is_cuda else first @ second
