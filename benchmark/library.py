"""Times `Segmenter.segment`, from host arrays to host labels, on generated clouds with three classes taught.

On a GPU it also checks the labels against the CPU's, and exits with 1 if they differ.
"""

import argparse
import resource
import time
from collections.abc import Callable

import numpy as np
import torch

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.cli.run import add_device_options
from fs_pcseg_ros.scenes import CATEGORIES, Scene, generate
from fs_pcseg_ros.scenes.showroom import circle, showroom

AGREEMENT = 0.99  # the least share of points that must get the same label on both devices
FRAMES = 9


def unorganised(scene: Scene) -> Scene:
    """With no rows and no pose, as a RealSense sends its frames by default."""
    assert scene.cloud.rgb is not None
    valid = scene.cloud.valid
    return Scene(Cloud(scene.cloud.xyz[valid], scene.cloud.rgb[valid]), scene.category[valid], scene.instance[valid])


WORKLOADS: dict[str, Callable[[int], Scene]] = {
    "camera": lambda i: generate("home", "camera", i),
    "camera-no-colour": lambda i: generate("home", "camera", i, colour=False),
    "camera-unorganised": lambda i: unorganised(generate("home", "camera", i)),
    "camera-1280": lambda i: generate("home", "camera", i, width=1280),
    "camera-far": lambda i: circle(showroom(0), i / FRAMES),
    "lidar": lambda i: generate("street", "lidar", i),
    "room": lambda i: generate("office", "scan", i),
    "warehouse": lambda i: generate("warehouse", "scan", i),
}


def largest_categories(scene: Scene) -> list[str]:
    return [CATEGORIES[category] for category in np.argsort(-np.bincount(scene.category[scene.category > 0]))[:3]]


def teach(segmenter: Segmenter, scene: Scene) -> float:
    """Returns the seconds that the last class took."""
    segmenter.clear_supports()
    for name in largest_categories(scene):
        start = time.perf_counter()
        segmenter.add_support(name, scene.cloud, scene.mask(name), exhaustive=True)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmark.library", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(WORKLOADS)}; default: all")
    parser.add_argument("--model", default="default")
    add_device_options(parser)
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(unknown)}")
    segmenter = Segmenter(options.model, options.device, image_model=options.image_model)
    segmenter.warm_up()
    on_gpu = segmenter.device.type == "cuda"
    reference = Segmenter(options.model, "cpu", image_model=options.image_model) if on_gpu else None
    print(torch.cuda.get_device_name(segmenter.device) if on_gpu else f"CPU, {torch.get_num_threads()} threads")
    print(f"{'workload':20}{'points':>10}{'median ms':>11}{'worst ms':>10}{'teach ms':>10}{'same as CPU' * on_gpu:>13}")

    agreed = True
    for name in options.workloads or WORKLOADS:
        lesson, *queries = (WORKLOADS[name](i) for i in range(FRAMES + 1))
        teaching = teach(segmenter, lesson)
        segmenter.segment(lesson.cloud)
        times = []
        for query in queries:  # each once: a stream never repeats a frame
            start = time.perf_counter()
            result = segmenter.segment(query.cloud)
            times.append(1000 * (time.perf_counter() - start))
        row = f"{name:20}{query.cloud.size:10,}{np.median(times):11.1f}{max(times):10.1f}{1000 * teaching:10.0f}"
        if reference:
            teach(reference, lesson)
            expected = reference.segment(query.cloud)
            same = np.all([result.mask(c) == expected.mask(c) for c in result.classes.values()], 0).mean()
            agreed &= bool(same >= AGREEMENT)
            row += f"{same:13.2%}"
        print(row, flush=True)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB, the clouds included")
    if on_gpu:
        print(f"peak GPU memory: {torch.cuda.max_memory_reserved(segmenter.device) / 1e9:.2f} GB")
    return 0 if agreed else 1


if __name__ == "__main__":
    raise SystemExit(main())
