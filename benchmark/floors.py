"""How fast each stage of a frame could be: its multiplications at the device's best, or its bytes at memory's speed."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.runtime.device import choose_device, fast_dtype
from fs_pcseg_ros.runtime.timing import metered

from . import workloads
from .measuring import Setup, seconds_of


def floors(setup: Setup) -> Iterator[str]:
    device = choose_device(setup.device)
    dtype, side = fast_dtype(device), 8192 if device.type == "cuda" else 2048
    matrix, block = torch.randn(side, side, dtype=dtype, device=device), torch.ones(1 << 26, device=device)
    host, copy = torch.ones(1 << 22, pin_memory=device.type == "cuda"), torch.empty_like(block)

    def best(call: Callable[[], object]) -> float:
        return min(seconds_of(call, device) for _ in range(8))

    operations = 2 * side**3 / best(lambda: matrix @ matrix.T)
    memory = 2 * block.nbytes / best(lambda: copy.copy_(block))
    transfer = host.nbytes / best(lambda: copy[: len(host)].copy_(host)) if device.type == "cuda" else memory / 2
    yield f"at best {operations / 1e9:,.0f} GFLOP/s; {memory / 1e9:,.0f} GB/s in memory, {transfer / 1e9:.0f} to it"

    counted = [_work(scene_number, setup, dtype.itemsize) for scene_number in range(1, 6)]
    total = 0.0
    for stage in counted[0]:
        flops, size = np.median([work[stage] for work in counted], 0)
        floor = 1000 * max(flops / operations, size / (transfer if stage in ("upload", "labels") else memory))
        total += floor
        yield f"{stage:12}{flops / 1e9:8.2f} GFLOP{size / 1e6:8.1f} MB{floor:9.3f} ms"
    yield f"{'640x480':37}{total:9.3f} ms"


def _work(number: int, setup: Setup, item: int) -> dict[str, tuple[float, float]]:
    """By stage: the operations of its matrix products, and the bytes that it must read and write at least once."""
    segmenter, scenes = Segmenter(device="cpu", image_model=setup.image_model), workloads.scenes("640x480")
    workloads.teach(segmenter, scenes[0])
    segmenter.segment(scenes[number].cloud)
    with FlopCounterMode(display=False) as counter, metered(counter.get_total_flops) as flops:
        segmenter.segment(encoded := segmenter.encode(scenes[number].cloud))
    points, voxels = scenes[number].cloud.size, len(encoded.at().voxels)
    tables = sum(table.nbytes for level in encoded.at().pyramid for table in level)
    size = {
        "upload": 15 * points,  # xyz and rgb
        "gravity": encoded.points.sample.nbytes,
        "voxels": (15 + 8) * points + 64 * voxels,
        "pyramid": tables,
        "shape": tables + item * (2.5e6 + 64 * voxels),  # the weights, and the features
        "images": (3 + 8) * points,
        "DINOv2": item * 21.5e6,
        "appearance": item * (384 + 64) * voxels,
        "match": item * 512 * voxels,
        "instances": 8 * voxels,
        "labels": 12 * points,
    }
    return {stage: (flops[stage], size[stage]) for stage in size}
