"""Without a GPU, the kernels run in Triton's interpreter."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import CPU, colourless, prepared

from fs_pcseg_ros.geometry.columns import Blocks
from fs_pcseg_ros.kernels import dispatch
from fs_pcseg_ros.kernels.checks import cases
from fs_pcseg_ros.kernels.convolve import gather_linear
from fs_pcseg_ros.kernels.edges import strongest_edges
from fs_pcseg_ros.kernels.nearest import nearest
from fs_pcseg_ros.models import load_model

pytest.importorskip("triton")
DEVICE = torch.device("cuda") if torch.cuda.is_available() else CPU
CASES = cases(DEVICE, blocks=2, points=200)


@pytest.mark.parametrize("name", CASES)
def test_a_kernel_matches_its_twin(name):
    assert CASES[name].error() <= CASES[name].tolerance


def test_the_search_finds_its_share_in_a_whole_block():
    case = cases(DEVICE, blocks=1, points=1100)["nearest 9"]
    assert 0 < case.error() <= case.tolerance


@torch.no_grad()
def test_a_block_of_few_points_has_only_those_as_neighbours():
    found = nearest.kernel(torch.rand(1, 5, 9, device=DEVICE), torch.ones(1, 5, dtype=torch.bool, device=DEVICE), 20)
    assert found.sort().values.tolist() == [[[0, 1, 2, 3, 4]] * 5]


def both_ways(compute, functions, monkeypatch):
    results, used = [], set()
    for function in functions:
        module, kernel = sys.modules[function.kernel.__module__], function.kernel
        monkeypatch.setattr(module, kernel.__name__, lambda *a, k=kernel: (used.add(k), k(*a))[1])
    for fused in (False, True):
        monkeypatch.setattr(dispatch, "runs_triton", lambda _, fused=fused: fused)
        with torch.inference_mode():
            results.append(compute().float())
    assert len(used) == len(functions) and not any(function.broken for function in functions)
    return torch.cosine_similarity(*results, dim=-1)


@pytest.mark.parametrize("name", ["attmpti", "capsule"])
def test_the_papers_embedding_is_the_same_with_them(name, monkeypatch):
    xyz, rgb = torch.rand(2, 1, 192, 3, generator=torch.Generator().manual_seed(0)).to(DEVICE)
    blocks, network = Blocks.of(xyz, rgb, torch.ones_like(xyz[..., 0]).bool()), load_model(name, DEVICE).network

    def embed():
        with torch.autocast(DEVICE.type, torch.float16):
            return network.embedding(blocks)

    monkeypatch.setattr("fs_pcseg_ros.kernels.nearest.search_dtype", lambda _: torch.float32)
    assert both_ways(embed, [nearest, strongest_edges], monkeypatch).mean() > 0.995


@pytest.mark.skipif(DEVICE != CPU, reason="a GPU would replay one graph both times; the benchmark checks it")
def test_the_shape_network_is_the_same_with_them(lesson, monkeypatch):
    monkeypatch.setenv("FS_PCSEG_DISABLE", "half int8")
    monkeypatch.setattr("fs_pcseg_ros.kernels.convolve_triton._OUTPUTS", 256)  # the interpreter pays for each tile
    monkeypatch.setattr("fs_pcseg_ros.kernels.convolve_triton._INPUTS", 256)
    cloud, model = prepared(colourless(lesson), 0.8), load_model("default", CPU)
    assert both_ways(lambda: model.encode(cloud).parts[0][1:], [gather_linear], monkeypatch).min() > 0.9999


@torch.no_grad()
def test_where_triton_fails_the_twin_takes_over(monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("no C compiler")

    monkeypatch.setattr(dispatch, "runs_triton", lambda _: True)
    monkeypatch.setattr("fs_pcseg_ros.kernels.nearest_triton.nearest", fail)
    monkeypatch.setattr(nearest, "broken", False)
    arguments = CASES["nearest 9"].arguments
    assert all(torch.equal(nearest(*arguments), nearest.plain(*arguments)) for _ in range(2))
    assert caplog.text.count("no C compiler") == 1


def test_they_compile_for_an_orin_and_an_h100(tmp_path):
    """The interpreter accepts much that the compiler doesn't. Compiling needs no GPU."""
    environment = {k: v for k, v in os.environ.items() if k != "TRITON_INTERPRET"} | {"TRITON_CACHE_DIR": str(tmp_path)}
    script = Path(__file__).with_name("compile_kernels.py")
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert done.stdout.count("uses tensor cores") == 6, done.stderr
