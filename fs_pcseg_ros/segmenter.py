"""The public face of the library."""

import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from .cloud import Cloud
from .errors import InputError
from .geometry.points import Points
from .geometry.prepare import prepare
from .geometry.tiles import needs_tiles
from .models import find_checkpoint, load_model
from .models.decision import decide
from .models.interface import Queries
from .pipeline.encoded import Encoded
from .pipeline.tiles import Tiled
from .runtime.allocator import expect_large_arrays
from .runtime.device import choose_device, download, upload
from .runtime.timing import stage
from .segmentation import Segmentation
from .support.cache import Summaries, Summary
from .support.clicks import check_clicks, select_clicked
from .support.example import Example, SupportInfo, check_class_name, is_voxel_size
from .support.selection import check_mask
from .support.store import Store
from .support.support_set import Known, Taught

if TYPE_CHECKING:
    from .stream.hysteresis import Memory

_log = logging.getLogger(__name__)


class Segmenter:
    """Learns classes from examples and labels clouds with them. One may be shared between threads.

    Args:
        model: `default`, `scat`, `capsule`, `attmpti`, `protonet`, or a checkpoint's path.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        store: the folder in which examples are kept, and loaded from now. None keeps them in memory.
        voxel_size: in metres. None picks one for each cloud, from 1 cm on a table to 16 cm in a street.
        image_model: a folder that holds DINOv2-S. None takes it from its hub's cache when colour first needs it.
        min_confidence: a point whose class is less probable than this is background. It may be changed at any time.
    """

    def __init__(
        self,
        model: str | Path = "default",
        device: str = "auto",
        store: str | Path | None = None,
        *,
        voxel_size: float | None = None,
        image_model: str | Path | None = None,
        min_confidence: float = 0.0,
    ) -> None:
        expect_large_arrays()
        self.min_confidence = min_confidence
        self.device = choose_device(device)
        self.voxel_size = _check_voxel_size(voxel_size)
        self._name = f"{model} on {self.device}"
        self._model = load_model(model, self.device, _folder(image_model))
        self._store = Store(_folder(store))
        self._changing = threading.Lock()
        self._summaries = Summaries(self._store, find_checkpoint(model), self.device, self._summarise_stored)
        self._store_version: int | None = None
        self._load({})
        _log.info("model %s", self._name)

    @property
    def min_confidence(self) -> float:
        return self._min_confidence

    @min_confidence.setter
    def min_confidence(self, value: float) -> None:
        if not 0 <= value <= 1:
            raise InputError(f"min_confidence must be from 0 to 1, not {value}")
        self._min_confidence = float(value)

    @property
    def classes(self) -> dict[int, str]:
        """Names by id."""
        return dict(self._taught.classes)

    @torch.inference_mode()
    def encode(
        self,
        cloud: Cloud,
        *,
        voxel_size: float | None = None,
        last_up: ArrayLike | None = None,
        memory: "Memory | None" = None,
    ) -> Encoded:
        """Do the costly part once, for a cloud that will be used more than once.

        The options are for streams: `voxel_size` holds the scale, and `last_up`, the previous frame's `Encoded.up`,
        settles which way is up where this frame alone leaves it in doubt. With the `memory` that `segment` is given,
        a still scene keeps its voxels.
        """
        if not isinstance(cloud, Cloud):
            raise TypeError(f"expected a Cloud, not {type(cloud).__name__}; wrap arrays as Cloud(xyz, rgb)")
        voxel_size = _check_voxel_size(voxel_size) or self.voxel_size
        extras = [None if a is None else np.array(a) for a in (cloud.pose, cloud.viewpoint, cloud.intensity, last_up)]
        pose, viewpoint, intensity, up = extras
        with stage("upload"):
            points = Points.of(cloud, self.device)
        prepared = prepare(points, pose, voxel_size, up, memory.steady if memory else None) if points.count else None
        features = self._model.encode(prepared) if prepared and not needs_tiles(prepared.voxels) else None
        return Encoded(points, pose, viewpoint, intensity, up, self._name, prepared, features)

    @torch.inference_mode()
    def segment(self, cloud: Cloud | Encoded, *, memory: "Memory | None" = None) -> Segmentation:
        """Label every point. A stream's `memory` keeps a still scene's labels from flickering."""
        taught = self._taught
        if isinstance(cloud, Cloud) and not taught.classes:
            return _all_background(cloud.valid, {})
        encoded = self._encoded(cloud)
        if encoded.prepared is None or not taught.classes:
            return _all_background(encoded.valid, dict(taught.classes))
        refinement = max(1, encoded.suited_voxel_size / encoded.prepared.voxels.size)
        labels, confidence = self._label(encoded, taught, refinement, memory)
        return Segmentation(labels, confidence, dict(taught.classes))

    @torch.inference_mode()
    def select(self, cloud: Cloud | Encoded, clicks: ArrayLike) -> NDArray[np.bool_]:
        """A mask of the things under `clicks`, which are (x, y, z) in the cloud's frame."""
        encoded = self._encoded(cloud)
        if encoded.prepared is None:
            raise InputError("the cloud has no valid point")
        if encoded.features is None:
            return Tiled(encoded, self.encode).select(self.select, check_clicks(clicks))
        return download(select_clicked(encoded.prepared, encoded.features, clicks))[0].reshape(encoded.shape)

    @torch.inference_mode()
    def add_support(
        self,
        class_name: str,
        cloud: Cloud | Encoded,
        mask: ArrayLike | None = None,
        exhaustive: bool = False,
        negative: bool = False,
        *,
        source: str = "",
    ) -> SupportInfo:
        """Teach a class, or add an example to it. When this returns, the example is in the store.

        Args:
            mask: the example's points. None marks all of them: the cloud is a cut-out of the object.
            exhaustive: every instance is marked, so even unmarked look-alikes are not this class.
            negative: a correction; the marked points are not this class.
            source: a note of which sensor the cloud came from.
        """
        class_name = check_class_name(class_name)
        encoded = self._encoded(cloud)
        valid = encoded.valid
        marked = valid if mask is None else valid & check_mask(mask, encoded.shape)
        if encoded.voxel_size is None or not marked.any():
            raise InputError("the mask marks no valid point" if valid.any() else "the cloud has no valid point")
        cut_out = bool((marked == valid).all())
        encoded, marked = self._within_a_tile(encoded, marked)
        assert encoded.voxel_size
        about = int(marked.sum()), bool(exhaustive), bool(negative), cut_out, encoded.voxel_size, source
        info = SupportInfo(0, 0, class_name, *about)
        summary = self._summarise(info, encoded, marked)
        with self._changing:
            if negative and class_name not in self._taught.classes.values():
                raise InputError(f"there is no class {class_name!r} to correct; teach it first")
            info = self._store.add(info, Example(encoded.cloud(), marked, encoded.last_up))
            self._summaries.write(info, info.voxel_size, summary)
            self._load({**self._taught.known, (info.id, info.voxel_size): summary})
        return info

    def list_supports(self) -> list[SupportInfo]:
        """The examples in use, oldest first."""
        return list(self._taught.examples)

    def fine_supports(self) -> list[SupportInfo]:
        """The examples that were taught at a finer scale than their scenes called for."""
        return list(self._taught.fine)

    def damaged_supports(self) -> dict[int, str]:
        """What is wrong with each example that is set aside, by its id. They stay in the store."""
        return dict(self._taught.damaged)

    def remove_support(self, which: str | int) -> list[SupportInfo]:
        """Remove a class by its name, or one example by its id. Returns what was removed."""
        with self._changing:
            return self._remove(self._store.find(which))

    def clear_supports(self) -> list[SupportInfo]:
        """Remove every class. Returns what was removed."""
        with self._changing:
            return self._remove(self._store.supports())

    def restore_support(self) -> list[SupportInfo]:
        """Undo the latest removal. Returns what is back."""
        with self._changing:
            restored = self._store.restore()
            self._load(self._taught.known)
            return [example for example in self._taught.examples if example.id in restored]

    def refresh(self) -> bool:
        """Take up what other processes have changed in the store. Returns whether there was anything."""
        with self._changing:
            if self._store.version() == self._store_version:
                return False
            before = self._taught.examples
            self._load(self._taught.known)
            return self._taught.examples != before

    @torch.inference_mode()
    def warm_up(self) -> None:
        """Do now what would otherwise slow the first frames. It never downloads anything."""
        self._model.warm_up()
        wall = np.stack([*np.mgrid[-1:1:0.02, -1:1:0.02], np.ones((100, 100))], -1)
        for xyz, pose in ((wall, None), (wall, np.eye(4)), (wall[..., ::-1], None)):  # each way of levelling
            self.encode(Cloud(xyz, pose=pose), voxel_size=0.04)

    def close(self) -> None:
        """Release the store. Everything in it has been committed already."""
        self._store.close()

    def _encoded(self, cloud: Cloud | Encoded) -> Encoded:
        if isinstance(cloud, Encoded) and cloud.made_by != self._name:
            raise InputError(f"the cloud was encoded by model {cloud.made_by}, and this is {self._name}")
        return cloud if isinstance(cloud, Encoded) else self.encode(cloud)

    def _remove(self, examples: list[SupportInfo]) -> list[SupportInfo]:
        self._store.remove([example.id for example in examples])
        self._load(self._taught.known)
        return examples

    @torch.inference_mode()
    def _load(self, known: Known) -> None:
        self._store_version = None  # should this fail, `refresh` tries again
        version = self._store.version()  # before the examples, so that a change made meanwhile is noticed later
        self._taught = Taught(self._store.supports(), self._model, self._summaries, self.voxel_size, known)
        self._store_version = version

    def _label(
        self, encoded: Encoded, taught: Taught, refinement: float, memory: "Memory | None" = None
    ) -> list[np.ndarray]:
        """Each point's label and confidence."""
        assert encoded.prepared
        if encoded.features is None:
            return Tiled(encoded, self.encode).label(lambda tile: self._label(tile, taught, refinement))
        voxels = encoded.prepared.voxels
        with stage("match"):
            matcher = taught.matcher(Queries(voxels.size, encoded.features.coloured, encoded.one_view), refinement)
            least = self.min_confidence
            held = memory.recall(voxels, (matcher, least)) if memory else None
            column, confidence = decide(matcher(encoded.features), self._model.leniency, least, held)
            if memory:
                memory.keep(voxels, (matcher, least), column)
        with stage("labels"):
            labels = upload(np.array([0, *taught.classes], np.int32), self.device)[column]
            by_point = download(labels.index_select(0, voxels.of_point), confidence.index_select(0, voxels.of_point))
        return [values.reshape(encoded.shape) for values in by_point]

    def _within_a_tile(self, encoded: Encoded, mask: np.ndarray) -> tuple[Encoded, np.ndarray]:
        """Of a building, the example is the tile that has the most of the selection."""
        while encoded.tiled:
            encoded, mask = Tiled(encoded, self.encode).richest(mask)
        return encoded, mask

    def _summarise_stored(self, info: SupportInfo, example: Example, voxel_size: float) -> Summary:
        encoded = self.encode(example.cloud, voxel_size=voxel_size, last_up=example.last_up)
        return self._summarise(info, *self._within_a_tile(encoded, example.mask))

    def _summarise(self, info: SupportInfo, encoded: Encoded, mask: np.ndarray) -> Summary:
        assert encoded.prepared and encoded.features
        marked = upload(mask, self.device).flatten()
        support = self._model.summarise(encoded.prepared, encoded.features, marked, info.exhaustive, info.negative)
        return Summary(support, encoded.suited_voxel_size)


def _all_background(valid: np.ndarray, classes: dict[int, str]) -> Segmentation:
    return Segmentation(np.zeros(valid.shape, np.int32), valid.astype(np.float32), classes)


def _check_voxel_size(size: float | None) -> float | None:
    if size is not None and not is_voxel_size(size):
        raise InputError(f"voxel_size is in metres and must be from 0.001 to 1, not {size}")
    return size


def _folder(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
