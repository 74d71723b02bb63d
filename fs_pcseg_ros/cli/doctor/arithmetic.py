"""The doctor's checks that run the model: each optimised path against plain float32 on the CPU, and a frame's time."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from ...cloud import Cloud
from ...kernels.checks import Case, cases
from ...kernels.dispatch import runs_triton
from ...models.hub import missing_image_model
from ...runtime.device import choose_device, clock, fast_dtype, has_onednn
from ...runtime.switches import PATHS, VARIABLE, is_enabled, only
from ...runtime.timing import metered
from ...runtime.transfers import download
from ...scenes import Scene
from ...scenes.showroom import circle, showroom
from ...segmenter import Segmenter
from .finding import Finding, fault, ok, warning

_CLASSES = ("chair", "table", "sofa")
_LEAST_SIMILARITY = 0.97  # This bounds the mean cosine between a path's features and the plain ones.
_LEAST_AGREEMENT = 0.97  # This bounds the share of the points that get the same label.
_WARM_UPS = 2  # A graph is captured in the second frame.
_TIMED_FRAMES = 5
_SMALL_WIDTH = 256  # Frames that are not timed have so many columns.
_NAMES = {
    "graphs": "CUDA graphs",
    "triton": "Triton kernels",
    "half": "16-bit floats",
    "int8": "8-bit integers",
    "onednn": "oneDNN's float32 products",
}


class _Outcome(NamedTuple):
    labels: np.ndarray  # of the valid points
    features: np.ndarray  # a unit vector for some of those
    failure: str  # It says why the graphs were given up, if they were.


def optimised_paths(options: argparse.Namespace) -> Iterator[Finding]:
    device = choose_device(options.device)
    lesson, query = (_frame(options, seed, turns, width=_SMALL_WIDTH) for seed, turns in ((0, 0.25), (1, 0.5)))

    def run(where: torch.device, *paths: str) -> _Outcome:
        with only(*paths), closing(_taught(options, where, lesson)) as segmenter:
            return _label(segmenter, lesson.cloud, query.cloud)

    plain = run(torch.device("cpu"))
    if not plain.labels.any():
        yield fault("The plain path finds nothing of what it was taught.", "Check --model, or install again.")
    if device.type == "cuda":
        yield _compare("The GPU in float32", run(device), plain, "Use the CPU, and check the GPU and its driver.")
    for path in filter(partial(_applies, device), PATHS):
        cure = f"Set {VARIABLE}={path} for the node, and please send this report with a bug report."
        try:
            if path == "triton":
                yield from (_kernel(*named, cure) for named in cases(device, blocks=2, points=512).items())
            yield _compare(_NAMES[path], run(device, path), plain, cure)
        except Exception as error:  # The other paths may well work.
            yield fault(f"{_NAMES[path]} fail: {type(error).__name__}: {error}", cure)


def frame_time(options: argparse.Namespace) -> Iterator[Finding]:
    device = choose_device(options.device)
    now, cloud = partial(clock, device), _frame(options, 1, 0.5, width=640).cloud
    wholes, stages = [], []
    with closing(_taught(options, device, _frame(options, 0, 0.25, width=_SMALL_WIDTH))) as segmenter:
        for _ in range(_WARM_UPS + _TIMED_FRAMES):
            start = now()
            segmenter.segment(cloud)
            wholes.append(now() - start)
        for _ in range(_TIMED_FRAMES):  # Waiting for a GPU after each stage slows the whole, so these are timed apart.
            with metered(now) as spent:
                segmenter.segment(cloud)
            stages.append(spent)
    colour = "without colour" if cloud.rgb is None else "with colour"
    yield ok(f"{1000 * np.median(wholes[_WARM_UPS:]):.1f} ms, {colour} and {len(_CLASSES)} classes")
    yield ok(", ".join(f"{name} {1000 * np.median([each[name] for each in stages]):.1f}" for name in stages[0]))


def _applies(device: torch.device, path: str) -> bool:
    available = {
        "graphs": device.type == "cuda",
        "triton": runs_triton(device),
        "half": fast_dtype(device) != torch.float32,
    }
    return is_enabled(path) and available.get(path, has_onednn(device))


def _kernel(name: str, case: Case, cure: str) -> Finding:
    try:
        error = case.error()
    except Exception as failure:  # The package then runs the kernel's plain twin.
        return warning(f"The kernel {name!r} does not run: {failure!r}", "Install a C compiler and Python's headers.")
    text = f"The kernel {name!r} differs from its twin by {error:.4f}; the limit is {case.tolerance}."
    return ok(text) if error <= case.tolerance else fault(text, cure)


def _compare(name: str, found: _Outcome, plain: _Outcome, cure: str) -> Finding:
    agreement = (found.labels == plain.labels).mean()
    similarity = (found.features * plain.features).sum(1).mean()
    text = f"{name}: {agreement:.2%} of the labels are the plain path's, and the features' cosine is {similarity:.4f}."
    if not (agreement >= _LEAST_AGREEMENT and similarity >= _LEAST_SIMILARITY):
        return fault(text, cure)
    return (
        warning(f"{name} could not be captured, so frames are slower: {found.failure}", cure)
        if found.failure
        else ok(text)
    )


def _frame(options: argparse.Namespace, seed: int, turns: float, width: int) -> Scene:
    """Generate a camera's frame. It has no colour if the image model is missing."""
    scene = circle(showroom(seed), turns, width)
    if missing_image_model(options.image_model):
        return Scene(Cloud(scene.cloud.xyz, pose=scene.cloud.pose), scene.category, scene.instance)
    return scene


def _taught(options: argparse.Namespace, device: torch.device, lesson: Scene) -> Segmenter:
    segmenter = Segmenter(options.model, str(device), image_model=options.image_model, download=False)
    encoded = segmenter.encode(lesson.cloud)
    for name in _CLASSES:
        segmenter.teach(name, encoded, mask=lesson.mask(name), exhaustive=True)
    return segmenter


@torch.inference_mode()
def _label(segmenter: Segmenter, earlier: Cloud, cloud: Cloud) -> _Outcome:
    """Label a cloud with the graphs that an earlier one has left."""
    pipeline = segmenter.pipeline
    for _ in range(_WARM_UPS if pipeline.graphs.is_active else 0):
        segmenter.segment(earlier)
    encoded = segmenter.encode(cloud)
    labels = segmenter.segment(encoded).labels
    vectors, _ = pipeline.model.likeness(pipeline.features(encoded))
    (features,) = download(vectors[encoded.at().voxels.of_point[encoded.points.sample_index]].float())
    return _Outcome(labels[cloud.valid], features, pipeline.graphs.failure)
