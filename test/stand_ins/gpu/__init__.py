"""A stand-in GPU, which runs the CUDA branches on a CPU.

Its tensors say `cuda`, hold real values on the host, and obey CUDA's rules. Graphs record their operators and replay
them, and a copy to the host arrives only when it has been waited for. It counts what a GPU would have to do, and notes
what one would refuse. It runs no CUDA kernel, has no caching allocator, and serves only the thread that entered it.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch

from . import api
from .state import Cost, Gpu
from .tensors import Dispatcher

__all__ = ["Cost", "Gpu", "stand_in_gpu"]

_CPU, _CUDA = 0, 1  # These are values of c10::DeviceType.


@contextmanager
def stand_in_gpu() -> Iterator[Gpu]:
    """Make torch see two GPUs. On leaving, fail if anything was done that they would refuse."""
    if torch.cuda.is_available() or sys.platform != "linux":
        pytest.skip("the stand-in runs on Linux, where torch sees no GPU")
    guards = _device_guards()
    own_guard, guards[_CUDA] = guards[_CUDA], guards[_CPU]
    torch._C._set_only_lift_cpu_tensors(True)  # `torch.tensor` then copies to a device where that can be seen.
    gpu = Gpu()
    try:
        with pytest.MonkeyPatch.context() as patch, Dispatcher(gpu):
            for name, replacement in api.replacements(gpu).items():
                patch.setattr(torch.cuda, name, replacement)
            patch.setattr(torch.__future__, "_overwrite_module_params_on_conversion", True)
            # Outside inference mode, a CUDA build of torch would ask the driver which attention kernel to take.
            attention = torch.inference_mode()(torch.nn.functional.scaled_dot_product_attention)
            patch.setattr("fs_pcseg_ros.models.dinov2.scaled_dot_product_attention", attention)
            patch.delenv("FS_PCSEG_DISABLE", raising=False)
            yield gpu
    finally:
        torch._C._set_only_lift_cpu_tensors(False)
        guards[_CUDA] = own_guard
    assert not gpu.faults


def _device_guards():
    """Torch switches to a tensor's device before it indexes it. In this table, the CPU's way to do so does nothing."""
    library = ctypes.CDLL(str(Path(torch.__file__).with_name("lib") / "libc10.so"))
    return (ctypes.c_void_p * 2).in_dll(library, "_ZN3c104impl26device_guard_impl_registryE")
