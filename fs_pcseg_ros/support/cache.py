"""Examples' features, cached beside the store so that a restart encodes nothing."""

import json
import logging
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from .. import __version__
from ..models.support import Support
from ..pipeline.grouping.examples import Exemplars
from ..pipeline.grouping.traits import Traits
from ..runtime.device import describe_device
from .example import SupportInfo
from .store import FEATURES, Store, write_private

FEATURES_VERSION = 4  # raise it with any change to how an example's features are computed

_log = logging.getLogger(__name__)


class ExampleFeatures(NamedTuple):
    """What a model makes of one example at one voxel size."""

    support: Support
    coarsest: float  # see `coarsest_voxel_size`
    exemplars: Exemplars
    thinning: int = 1  # the support has one in so many of its rows

    def thinned(self, thinning: int) -> "ExampleFeatures":
        return self._replace(support=self.support.thinned(thinning // self.thinning), thinning=thinning)


class FeatureCache:
    """One safetensors file for each example and voxel size. One that is missing, stale or torn costs an encoding."""

    def __init__(self, store: Store, checkpoint: Path, image_model: Path | None, device: torch.device) -> None:
        self._store = store
        self._device = device
        self._folder = store.path and store.path.with_name(FEATURES)
        self._model = checkpoint.stem[:40]
        self._warned = False
        if self._folder:
            weights = zlib.crc32(checkpoint.read_bytes())
            self._made_by = f"{__version__} {FEATURES_VERSION} {weights} {image_model} {describe_device(device)}"

    def read(self, info: SupportInfo, voxel_size: float) -> ExampleFeatures | None:
        if self._folder is None:
            return None
        try:
            with safe_open(self._folder / self._name(info, voxel_size), "pt") as file:
                metadata = file.metadata() or {}
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError):
            return None
        if metadata.get("key") != self._key(info, tensors, metadata.get("about", "")):
            return None
        about = json.loads(metadata["about"])
        objects, surface = about["exemplars"]
        exemplars = Exemplars([Traits(*traits) for traits in objects], surface)
        tensors = {name: tensor.to(self._device, copy=True) for name, tensor in tensors.items()}
        return ExampleFeatures(Support.of(tensors, about["support"]), about["coarsest"], exemplars, about["thinning"])

    def write(self, info: SupportInfo, voxel_size: float, features: ExampleFeatures) -> None:
        if self._folder is None:
            return
        tensors, support = features.support.parts()
        tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        about = json.dumps(features._asdict() | {"support": support})
        content = save(tensors, {"about": about, "key": self._key(info, tensors, about)})
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            write_private(self._folder / self._name(info, voxel_size), content)
        except OSError as error:
            if not self._warned:
                _log.warning("cannot cache features, so each start will encode the examples again: %s", error)
            self._warned = True

    def _name(self, info: SupportInfo, voxel_size: float) -> str:
        return f"{info.id}-{self._model}-{voxel_size:g}"

    def _key(self, info: SupportInfo, tensors: Mapping[str, Tensor], about: str) -> str:
        """Ties a file to its example, to all that it was computed with, and to its own content."""
        checksum = zlib.crc32(about.encode())
        for name, tensor in sorted(tensors.items()):
            checksum = zlib.crc32(f"{name} {tensor.shape} {tensor.dtype}".encode(), checksum)
            checksum = zlib.crc32(tensor.flatten().view(torch.uint8).numpy().data, checksum)
        return ascii(f"{self._made_by} {self._store.digest(info)} {checksum}")
