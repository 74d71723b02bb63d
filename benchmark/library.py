"""`Segmenter.segment`, from host arrays to host labels. One thing at a time differs from the first row."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

import numpy as np

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.runtime.device import clock
from fs_pcseg_ros.runtime.timing import metered
from fs_pcseg_ros.scenes import Scene

from . import workloads
from .measuring import Setup, apart, peak_memory, row, seconds_of

_SECONDS, _MOST_RUNS = 6.0, 300  # for each row, once every query has had its turn
PAPERS = ("protonet", "attmpti", "capsule", "scat")


def inputs(setup: Setup) -> Iterator[str]:
    for name in workloads.INPUTS:
        yield apart(_time, name, workloads.scenes(name), setup)


def classes(setup: Setup) -> Iterator[str]:
    for name in ("640x480", "640x480, no colour"):
        for count in (1, 10, 50):
            yield apart(_time, f"{name}, {count} taught", workloads.scenes(name), setup, "default", count)


def models(setup: Setup) -> Iterator[str]:
    for model in PAPERS:
        for name in ("640x480", "room"):
            yield apart(_time, f"{name}, {model}", workloads.scenes(name)[:4], setup, model)


def buildings(setup: Setup) -> Iterator[str]:
    for millions, colour in ((5, False), (10, False), (20, False), (10, True)):
        yield apart(_building, millions, colour, setup)


def _time(name: str, scenes: list[Scene], setup: Setup, model: str = "default", taught: int = 3) -> str:
    segmenter = Segmenter(model, setup.device, image_model=setup.image_model)
    lesson, queries, device = scenes[0], [scene.cloud for scene in scenes[1:]], segmenter.device
    segmenter.warm_up()
    workloads.teach(segmenter, lesson, taught)
    for cloud in queries if device.type == "cuda" else [lesson.cloud]:
        for _ in range(2):  # A GPU captures its graphs when shapes come a second time.
            segmenter.segment(cloud)
    # A GPU is timed stage by stage in a pass of its own, because waiting for it after each stage slows the whole.
    times, stages = [], []
    for cloud in islice(cycle(queries), _MOST_RUNS):
        if device.type == "cuda":
            times.append(seconds_of(partial(segmenter.segment, cloud), device))
        with metered(partial(clock, device)) as spent:
            elapsed = seconds_of(partial(segmenter.segment, cloud), device)
        stages.append(spent)
        times += [elapsed] * (device.type == "cpu")
        if len(times) >= len(queries) and sum(times) > _SECONDS:
            break
    split = ", ".join(f"{stage} {1000 * np.median([s[stage] for s in stages]):.1f}" for stage in stages[0])
    return row(name, times, peak_memory(device), split)


def _building(millions: int, colour: bool, setup: Setup) -> str:
    segmenter = Segmenter(device=setup.device, image_model=setup.image_model)
    lesson, building = workloads.INPUTS["room"][0](0), workloads.building(millions * 10**6, colour)
    workloads.teach(segmenter, lesson if colour else Scene(Cloud(lesson.cloud.xyz), lesson.category, lesson.instance))
    start = clock(segmenter.device)
    found = segmenter.segment(building.cloud).mask("floor")
    elapsed, floor = clock(segmenter.device) - start, building.mask("floor")
    name = f"building, {millions} million points{', no colour' * (not colour)}"
    return row(
        name, [elapsed], peak_memory(segmenter.device), f"floor IoU {(found & floor).sum() / (found | floor).sum():.2f}"
    )
