"""What a model makes of each stored example. It is cached beside the store, so that a restart encodes nothing."""

import hashlib
import json
import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from ..models.support import Support
from ..runtime.device import describe_device
from .example import Example, SupportInfo
from .store import FEATURES, Store

_log = logging.getLogger(__name__)


class Summary(NamedTuple):
    support: Support
    suited: float  # the voxel size that its cloud would get by itself
    factor: int = 1  # by which the support has been thinned


class Summaries:
    """A cached file that is missing, stale, torn or unwritable costs an `encode`, and nothing else."""

    def __init__(
        self,
        store: Store,
        checkpoint: Path,
        device: torch.device,
        encode: Callable[[SupportInfo, Example, float], Summary],
    ) -> None:
        self._store, self._device, self._encode = store, device, encode
        self._folder = store.path and store.path.with_name(FEATURES)
        self._model = checkpoint.stem[:40]
        if self._folder:
            self._recipe = f"{zlib.crc32(checkpoint.read_bytes())} {describe_device(device)} {_code()}"

    def get(self, info: SupportInfo, size: float, factor: int, known: Summary | None) -> Summary:
        """The example at this voxel size, thinned by `factor`. `known` is what the caller has of it so far."""
        summary = known
        if summary is None or summary.factor > factor:
            example = self._store.read(info)  # even if it is cached, so that damage is found while it can be mended
            known = summary = self._read(info, size)
            if summary is None or summary.factor > factor:
                summary = self._encode(info, example, size)
        if summary.factor < factor:
            summary = Summary(summary.support.thinned(factor // summary.factor), summary.suited, factor)
        if summary is not known:
            self.write(info, size, summary)
        return summary

    def write(self, info: SupportInfo, size: float, summary: Summary) -> None:
        if self._folder is None:
            return
        support = summary.support
        tensors = {str(i): part.contiguous() for i, part in enumerate((*support.marked, *support.unmarked))}
        about = json.dumps([support.share, support.one_view, summary.suited, summary.factor])
        content = about.encode() + b"\n" + save(tensors)
        try:
            self._folder.mkdir(exist_ok=True)
            (self._folder / self._name(info, size)).write_bytes(self._seal(info, content) + content)
        except OSError as error:
            _log.debug("cannot cache the features of example %d: %s", info.id, error)

    def _read(self, info: SupportInfo, size: float) -> Summary | None:
        if self._folder is None:
            return None
        try:
            with (self._folder / self._name(info, size)).open("rb") as file:
                seal, content = file.read(32), file.read()
            if seal != self._seal(info, content):
                return None
            about, _, blob = content.partition(b"\n")
            (share, one_view, suited, factor), tensors = json.loads(about), load(blob)
        except (OSError, SafetensorError):
            return None
        parts = tuple(tensors[str(i)].to(self._device) for i in range(len(tensors)))
        return Summary(
            Support(parts[: len(parts) // 2], parts[len(parts) // 2 :], info.negative, share, one_view), suited, factor
        )

    def _name(self, info: SupportInfo, size: float) -> str:
        return f"{info.id}-{self._model}-{size:g}"

    def _seal(self, info: SupportInfo, content: bytes) -> bytes:
        """Ties the content to the example, and to all that it was computed with."""
        return hashlib.sha256(f"{self._recipe} {self._store.digest(info)} {zlib.crc32(content)}".encode()).digest()


@cache
def _code() -> int:
    """Changes with any upgrade or edit of the code that computes features."""
    package = Path(__file__).parents[1]
    sources = sorted(path for part in ("geometry", "kernels", "models") for path in (package / part).rglob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))
