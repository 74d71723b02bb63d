"""Integer layers against float32, on this processor and on one with nothing newer than AVX2."""

import os
import subprocess
import sys

import pytest
import torch
from helpers import CPU

from fs_pcseg_ros.kernels.convolve import gather_linear
from fs_pcseg_ros.kernels.int8 import Int8GatherLinear, Int8Linear
from fs_pcseg_ros.runtime.device import has_onednn

pytestmark = pytest.mark.skipif(not has_onednn(CPU), reason="needs an x86 processor")


def assert_close(found, expected):
    assert (found - expected).abs().max() < 0.1 * expected.std()


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_the_layers_match_their_twins(seed):
    torch.manual_seed(seed)
    inputs, outputs = torch.randint(20, 90, (2,)).tolist()
    values = torch.randn(300, inputs) * 10.0 ** (3 * seed - 4)
    weight, bias = torch.randn(outputs, inputs), torch.randn(outputs) * values.std()
    assert_close(Int8Linear(weight, bias)(values), values @ weight.T + bias)
    normed = torch.nn.functional.layer_norm(values, (inputs,), eps=1e-12)
    assert_close(Int8Linear(weight, bias, norm_eps=1e-12)(values), normed @ weight.T + bias)
    floor = float(values.min()) / 8
    assert_close(
        Int8Linear(weight, bias, floor=floor)(values.clamp_min(floor)), values.clamp_min(floor) @ weight.T + bias
    )

    table, wide = torch.randint(300, (200, 27)) * (torch.rand(200, 27) < 0.4), torch.randn(outputs, 27 * inputs)
    assert_close(Int8GatherLinear(wide, bias)(values, table), gather_linear(values, table, wide, bias))


@pytest.mark.parametrize("pattern", [[1, 1, 1, 1], [1, 0, 1, 0], [0, 1, 1, 0], [1, -1, -1, 1], [-1, -1, 0, 0]])
def test_the_largest_products_do_not_saturate(pattern):
    weight, values = torch.tensor(pattern).float().repeat(32, 16), torch.ones(40, 64)
    found = Int8Linear(weight, torch.zeros(32), floor=0)(values)
    torch.testing.assert_close(found, values @ weight.T, rtol=0.02, atol=1e-3)


def test_all_of_that_holds_without_vnni():
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", __file__, "-k", "not vnni"]
    done = subprocess.run(command, env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
