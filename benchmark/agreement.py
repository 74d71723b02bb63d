"""Checks a GPU: each kernel against its twin, and each model's labels against the CPU's. Also times the embedding."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.geometry.chunks import CHUNK
from fs_pcseg_ros.geometry.columns import Blocks
from fs_pcseg_ros.kernels.checks import cases
from fs_pcseg_ros.kernels.dispatch import runs_triton
from fs_pcseg_ros.models import PaperModel, load_model
from fs_pcseg_ros.runtime.device import choose_device, fast_dtype, precision

from . import workloads
from .library import PAPERS
from .measuring import Setup, row, seconds_of

FAILED = "FAILED"
_SAME, _SAME_IN_PAPERS = 0.99, 0.97  # the least share of points that must get the same label on both devices


def embedding(setup: Setup) -> Iterator[str]:
    device = choose_device(setup.device)
    model, count = load_model("attmpti", device), 256 if device.type == "cuda" else 1
    assert isinstance(model, PaperModel)
    xyz, rgb = torch.rand(2, count, CHUNK, 3, device=device)
    blocks = Blocks.of(xyz, rgb, torch.ones_like(xyz[..., 0], dtype=torch.bool))
    with torch.inference_mode(), precision(device, fast_dtype(device)):
        times = [seconds_of(partial(model.network.embedding, blocks), device) for _ in range(23)][3:]
    yield row(
        f"the papers' embedding, {count} at a time", times, note=f"{count / np.median(times):,.0f} blocks a second"
    )


def agreement(setup: Setup) -> Iterator[str]:
    if (device := choose_device(setup.device)).type != "cuda":
        yield "needs CUDA"
        return
    for name, case in cases(device, 32, CHUNK).items() if runs_triton(device) else ():
        error = case.error()
        with torch.no_grad():
            fast, plain = (
                1000 * min(seconds_of(partial(function, *case.arguments), device) for _ in range(10))
                for function in (case.function.kernel, case.function.plain)
            )
        verdict = FAILED * (not error <= case.tolerance)
        yield f"{name:46}{fast:.2f} ms, plain {plain:.2f} ms, error {error:.4f} {verdict}"
    for model, name in [*(("default", name) for name in workloads.INPUTS), *((m, "640x480") for m in PAPERS)]:
        lesson, query, *_ = workloads.scenes(name)
        labels = []
        for where in (setup.device, "cpu"):
            segmenter = Segmenter(model, where, image_model=setup.image_model)
            segmenter.warm_up()
            workloads.teach(segmenter, lesson)
            for _ in range(2):  # The query is then labelled by graphs that another cloud has left.
                segmenter.segment(lesson.cloud)
            labels.append(segmenter.segment(query.cloud).labels)
            segmenter.close()
        same = (labels[0] == labels[1]).mean()
        verdict = FAILED * bool(same < (_SAME if model == "default" else _SAME_IN_PAPERS))
        yield f"{f'{name}, {model}':46}{same:.2%} as on the CPU {verdict}"
