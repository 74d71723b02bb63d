"""The doctor's checks of the libraries, the device, the image model and the store."""

import argparse
import os
import platform
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path

from ... import __version__
from ...runtime.switches import VARIABLE
from ...support.example import DamagedExampleError, SupportInfo
from ...support.store import FILE, Store
from ..common import store_folder
from .finding import Finding, fault, ok, warning

_LEAST_VERSIONS = {"torch": (2, 5), "numpy": (1, 24), "safetensors": (0, 4)}
_NVIDIA_FILES = (Path("/proc/driver/nvidia/version"), Path("/etc/nv_tegra_release"))
_LEAST_FREE_BYTES = 1e9
_INSTALL_TORCH = "Install a build of torch for this GPU. On a Jetson that is NVIDIA's own; see docs/install.md."


def versions(_: argparse.Namespace) -> Iterator[Finding]:
    yield ok(f"fs_pcseg_ros {__version__}, Python {platform.python_version()}, {platform.platform()}")
    for name, least in _LEAST_VERSIONS.items():
        version = str(import_module(name).__version__)
        if tuple(map(int, version.split(".")[:2])) < least:
            yield fault(f"{name} {version} is too old.", f"Install {name} {least[0]}.{least[1]} or newer.")
        else:
            yield ok(f"{name} {version}")


def device(options: argparse.Namespace) -> Iterator[Finding]:
    import torch

    from ...runtime.device import choose_device, describe_device, find_fault

    chosen = choose_device(options.device)
    yield ok(f"{chosen}: {describe_device(chosen)}, {torch.get_num_threads()} threads")
    if disabled := os.environ.get(VARIABLE):
        yield warning(f"{VARIABLE} switches off {disabled}.", "Unset it, unless it avoids a fault.")
    if chosen.type == "cuda":
        major, minor = torch.cuda.get_device_capability(chosen)
        free, total = torch.cuda.mem_get_info(chosen)
        text = f"CUDA {torch.version.cuda}, capability {major}.{minor}, {free / 1e9:.1f} of {total / 1e9:.1f} GB free"
        yield ok(text) if free >= _LEAST_FREE_BYTES else warning(text, "End other programs that use the GPU.")
    elif options.device == "auto" and torch.cuda.is_available():
        yield fault(f"Torch sees a GPU, but cannot use it: {find_fault(torch.device('cuda'))}", _INSTALL_TORCH)
    elif options.device == "auto" and any(path.exists() for path in _NVIDIA_FILES):
        cure = "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES, and give a container `--gpus all`."
        yield warning("NVIDIA's driver is here, but torch sees no GPU.", cure if torch.version.cuda else _INSTALL_TORCH)


def image_model(options: argparse.Namespace) -> Iterator[Finding]:
    import torch

    from ...models.dinov2 import Dinov2
    from ...models.hub import find_image_model, missing_image_model

    if options.image_model is None and missing_image_model():
        cure = "Run `fs-pcseg download` once with a network, or see docs/offline.md."
        yield warning("DINOv2-S is not cached, so the node can label only clouds without colour.", cure)
        return
    weights = find_image_model(options.image_model, download=False)
    try:
        Dinov2(weights, torch.device("cpu"), torch.float32)
    except ValueError as error:
        yield fault(str(error), "Delete that file, and fetch it again with `fs-pcseg download`.")
    else:
        yield ok(f"DINOv2-S loads from {weights}")


def store(options: argparse.Namespace) -> Iterator[Finding]:
    folder = store_folder(options)
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield fault(f"Nothing can be taught, because {nearest} is no writable folder.", "Choose another --store.")
    if not (folder / FILE).is_file():
        yield ok(f"Nothing has been taught in {folder}.")
        return
    with closing(Store(folder)) as opened:
        examples = opened.supports()
        yield ok(f"{folder} holds {len(examples)} examples of {len({each.class_id for each in examples})} classes.")
        yield from filter(None, (_damage(opened, example) for example in examples))


def _damage(opened: Store, example: SupportInfo) -> Finding | None:
    try:
        opened.read(example)
    except DamagedExampleError as error:
        cure = f"Run `fs-pcseg supports remove --id {example.id}` on this store, and teach it again."
        return fault(f"Example {example.id} is damaged: {error}", cure)
    return None
