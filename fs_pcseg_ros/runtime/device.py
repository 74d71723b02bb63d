"""Which device computes, at what precision, and how arrays get there."""

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA where it exists. A device asked for by name is used or refused, never swapped."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, colon, index = name.partition(":")
    if name == "cpu":
        return torch.device("cpu")
    if kind != "cuda" or (colon and not index.isdecimal()):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if int(index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"device {name!r} was asked for, but torch {torch.__version__} sees {found} CUDA devices")
    return torch.device("cuda", int(index) if index else torch.cuda.current_device())


def describe_device(device: torch.device) -> str:
    kind = torch.cuda.get_device_name(device) if device.type == "cuda" else torch.backends.cpu.get_cpu_capability()
    return f"{kind}, {str(fast_dtype(device)).removeprefix('torch.')}, torch {torch.__version__}"


def fast_dtype(device: torch.device) -> torch.dtype:
    """The narrowest float that the device multiplies in hardware. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def precision(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """A context in which float32 networks multiply in `dtype`."""
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """A copy of `array` on `device`. To a GPU it goes through pinned memory, without waiting for it."""
    dtype = torch.from_numpy(np.empty(0, array.dtype)).dtype
    staged = torch.empty(array.shape, dtype=dtype, device="cpu", pin_memory=device.type == "cuda")
    np.copyto(staged.numpy(), array)
    return staged.to(device, non_blocking=True)


def download(*tensors: Tensor) -> list[np.ndarray]:
    """Host arrays, for the price of one synchronisation."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    if tensors[0].is_cuda:
        torch.cuda.current_stream(tensors[0].device).synchronize()
    return [copy.numpy() for copy in copies]
