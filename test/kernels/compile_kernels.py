"""Compiles each kernel for two GPUs, through Triton's JIT, so that it is specialised as a real call would have it."""

from functools import partialmethod

import torch
import triton
from triton.backends.compiler import GPUTarget

from fs_pcseg_ros.kernels.checks import cases


class Driver:
    """It names a GPU to compile for, and can launch nothing. A device's number is its compute capability."""

    capability = 0

    def get_current_device(self):
        return self.capability

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.capability, 32)


def compile_only(kernel, *arguments, run, **options):
    compiled = run(kernel, *arguments, **options | {"warmup": True})
    if compiled.asm["cubin"] and "mma" in compiled.asm["ptx"]:
        print(kernel.__name__, Driver.capability, "uses tensor cores")


triton.runtime.driver.set_active(Driver())
triton.JITFunction.run = partialmethod(compile_only, run=triton.JITFunction.run)
examples = cases(torch.device("cpu"), blocks=1, points=256)
for Driver.capability in (87, 90):
    for name in ("nearest 64", "edges", "convolve 27x40"):
        examples[name].function.kernel(*examples[name].arguments)
