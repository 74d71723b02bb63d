"""How fast each stage of a frame could be: its multiplications at the device's best, or its bytes at memory's speed."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.kernels.int8 import Int8Linear
from fs_pcseg_ros.runtime.device import choose_device, fast_dtype, runs_int8
from fs_pcseg_ros.runtime.switches import only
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
    if runs_int8(device):
        layer, rows = Int8Linear(matrix, matrix[0]), matrix.float()
        operations = max(operations, 2 * side**3 / best(lambda: layer(rows)))
    memory = 2 * block.nbytes / best(lambda: copy.copy_(block))
    transfer = host.nbytes / best(lambda: copy[: len(host)].copy_(host)) if device.type == "cuda" else memory / 2
    yield f"at best {operations / 1e9:,.0f} GFLOP/s; {memory / 1e9:,.0f} GB/s in memory, {transfer / 1e9:.0f} to it"

    weight_bytes = 1 if runs_int8(device) else dtype.itemsize
    with only():  # Torch can count the operations of its plain products alone.
        counted = _work(setup, weight_bytes, dtype.itemsize)
    total = 0.0
    for stage in counted[0]:
        flops, size = np.median([work[stage] for work in counted], 0)
        floor = 1000 * max(flops / operations, size / (transfer if stage == "upload" else memory))
        total += floor
        yield f"{stage:12}{flops / 1e9:8.2f} GFLOP{size / 1e6:8.1f} MB{floor:9.3f} ms"
    yield f"{'640x480':37}{total:9.3f} ms"


def _work(setup: Setup, weight_bytes: int, feature_bytes: int) -> list[dict[str, tuple[float, float]]]:
    segmenter = Segmenter(device="cpu", image_model=setup.image_model)
    lesson, *queries = workloads.scenes("640x480")
    workloads.teach(segmenter, lesson)
    return [_work_of_frame(segmenter, query.cloud, weight_bytes, feature_bytes) for query in queries[:5]]


def _work_of_frame(
    segmenter: Segmenter, cloud: Cloud, weight_bytes: int, feature_bytes: int
) -> dict[str, tuple[float, float]]:
    """Count, by stage, the operations of its matrix products, and the bytes that it must read and write."""
    with FlopCounterMode(display=False) as counter, metered(counter.get_total_flops) as flops:
        segmenter.segment(encoded := segmenter.encode(cloud))
    points, voxels = cloud.size, len(encoded.at().voxels)
    tables = sum(table.nbytes for level in encoded.at().pyramid for table in level)
    size = {
        "upload": 15 * points,  # xyz and rgb
        "gravity": encoded.points.sample.nbytes,
        "voxels": (15 + 8) * points + 64 * voxels,
        "pyramid": tables,
        "shape": tables + weight_bytes * 2.5e6 + feature_bytes * 64 * voxels,
        "images": (3 + 8) * points,
        "DINOv2": weight_bytes * 21.5e6,
        "appearance": feature_bytes * (384 + 64) * voxels,
        "match": feature_bytes * 512 * voxels,
        "objects": 8 * points + 64 * voxels,
        "labels": 12 * points,
    }
    return {stage: (flops[stage], size[stage]) for stage in size}
