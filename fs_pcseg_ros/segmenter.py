"""The library's public face."""

import logging
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from .cloud import Cloud
from .errors import InputError
from .geometry.scene import ROOM_VOXEL_SIZE
from .models import DefaultModel, find_checkpoint, load_model
from .pipeline.encoded import Encoded
from .pipeline.pipeline import Pipeline, all_background
from .runtime.allocator import expect_large_arrays
from .runtime.device import choose_device
from .segmentation import Segmentation
from .support.cache import FeatureCache
from .support.clicks import select_clicked
from .support.example import SupportInfo, check_class_name, is_voxel_size
from .support.selection import Box
from .support.store import Store
from .support.support_set import SupportSet
from .support.teach import Lesson, TeachResult, teach

_log = logging.getLogger(__name__)


class Segmenter:
    """Learns classes from examples, and labels clouds with them. One may be shared between threads.

    Args:
        model: `default`, `scat`, `capsule`, `attmpti`, `protonet`, or a checkpoint's path.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        store: the folder in which examples are kept, and from which they are loaded now. None keeps them in memory.
        voxel_size: in metres. None chooses one for each class and scene, from 1 cm on a table to 16 cm in a street.
        image_model: a folder that holds DINOv2-S. None takes it from its hub's cache when colour first needs it.
        download: whether DINOv2-S may be downloaded then, if it is not in that cache.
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
        download: bool = True,
        min_confidence: float = 0.0,
    ) -> None:
        expect_large_arrays()
        self.min_confidence = min_confidence
        self.device = choose_device(device)
        self.voxel_size = _check_voxel_size(voxel_size)
        loaded = load_model(model, self.device, _folder(image_model), download)
        self.pipeline = Pipeline(loaded, self.device, name=f"{model} on {self.device}")
        database = Store(_folder(store))
        cache = FeatureCache(database, find_checkpoint(model), _folder(image_model), self.device)
        self.supports = SupportSet(database, cache, self.pipeline, self.voxel_size)
        _log.info("model %s", self.pipeline.name)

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
        """The taught classes' names, by id."""
        return self.supports.snapshot.matchers.names

    @property
    def uses_image_model(self) -> bool:
        """Whether clouds with colour need DINOv2-S. With the papers' models they do not."""
        return isinstance(self.pipeline.model, DefaultModel)

    @torch.inference_mode()
    def encode(self, cloud: Cloud, *, voxel_size: float | None = None, last_up: ArrayLike | None = None) -> Encoded:
        """Do the costly part once, for a cloud that will be used more than once.

        Args:
            voxel_size: takes the place of the scene's own. An example from this cloud is taught at exactly that size.
            last_up: an earlier frame's `Encoded.up`. It settles which way is up where this frame leaves that in doubt.
        """
        encoded = self.pipeline.prepare(cloud, _check_voxel_size(voxel_size) or self.voxel_size, last_up)
        if encoded.voxel_size and not encoded.is_tiled():
            self.pipeline.features(encoded)
        return encoded

    @torch.inference_mode()
    def segment(self, cloud: Cloud | Encoded) -> Segmentation:
        """Label every point, and group the points into objects."""
        matchers = self.supports.snapshot.matchers
        if isinstance(cloud, Cloud) and not matchers.classes:
            return all_background(cloud.valid, {})
        return self.pipeline.segment(self._prepared(cloud), matchers, self.min_confidence)

    @torch.inference_mode()
    def select(self, cloud: Cloud | Encoded, clicks: ArrayLike) -> NDArray[np.bool_]:
        """Mark the things under `clicks`, which are (x, y, z) in the cloud's frame."""
        return select_clicked(self.pipeline, self._prepared(cloud), clicks)

    @torch.inference_mode()
    def teach(
        self,
        class_name: str,
        cloud: Cloud | Encoded,
        *,
        clicks: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        box: Box | None = None,
        exhaustive: bool = False,
        negative: bool = False,
        specific: bool = False,
        source: str = "",
        medium: str = "",
    ) -> TeachResult:
        """Teach a class, or add an example to it. When this returns, the example is in the store and in use.

        Give one of `clicks`, `mask` and `box`. With none of them, the cloud is a cut-out: all of it is the object.

        Args:
            exhaustive: every instance is marked, so even unmarked look-alikes are not this class.
            negative: a correction; the marked points are not this class.
            specific: the class is this very product, and not others like it.
            source: a note of which sensor the cloud came from.
            medium: what the cloud was made from, if no sensor took it. The functions in `sources` set it.
        """
        lesson = Lesson(
            class_name=check_class_name(class_name),
            clicks=clicks,
            mask=mask,
            box=box,
            exhaustive=bool(exhaustive),
            negative=bool(negative),
            specific=bool(specific),
            source=source,
            medium=medium,
        )
        return teach(lesson, self._prepared(cloud), self.pipeline, self.supports)

    def add_support(
        self,
        class_name: str,
        cloud: Cloud | Encoded,
        mask: ArrayLike | None = None,
        exhaustive: bool = False,
        negative: bool = False,
        *,
        source: str = "",
    ) -> TeachResult:
        """The same as `teach` with a mask."""
        return self.teach(class_name, cloud, mask=mask, exhaustive=exhaustive, negative=negative, source=source)

    def list_supports(self) -> list[SupportInfo]:
        """The examples in use, oldest first."""
        return list(self.supports.snapshot.examples)

    def damaged_supports(self) -> dict[int, str]:
        """What is wrong with each example that is set aside, by its id. They stay in the store."""
        return dict(self.supports.snapshot.damaged)

    def remove_support(self, which: str | int) -> list[SupportInfo]:
        """Remove a class by its name, or one example by its id. Returns what was removed."""
        return self.supports.remove(which)

    def clear_supports(self) -> list[SupportInfo]:
        """Remove every class. Returns what was removed."""
        return self.supports.clear()

    def restore_support(self) -> list[SupportInfo]:
        """Undo the latest removal. Returns what is back."""
        return self.supports.restore()

    def refresh(self) -> bool:
        """Take up what other processes have changed in the store. Returns whether there was anything."""
        return self.supports.refresh()

    @torch.inference_mode()
    def warm_up(self) -> None:
        """Do now what would otherwise slow the first frame. It never downloads anything.

        A GPU's graphs depend on the sensor, so they are captured during the first frames, when their shapes repeat.
        """
        self.pipeline.model.warm_up()
        wall = np.stack([*np.mgrid[-1:1:0.02, -1:1:0.02], np.ones((100, 100))], -1).reshape(-1, 3)
        self.encode(Cloud(wall), voxel_size=ROOM_VOXEL_SIZE)

    def close(self) -> None:
        """Release the store, in which everything has been committed already, and a GPU's graphs with their memory."""
        self.supports.close()
        self.pipeline.graphs.close()

    def _prepared(self, cloud: Cloud | Encoded) -> Encoded:
        if not isinstance(cloud, Encoded):
            return self.pipeline.prepare(cloud, self.voxel_size)
        if cloud.made_by != self.pipeline.name:
            raise InputError(f"the cloud was encoded by model {cloud.made_by}, and this is {self.pipeline.name}")
        return cloud


def _check_voxel_size(size: float | None) -> float | None:
    if size is not None and not is_voxel_size(size):
        raise InputError(f"voxel_size is in metres and must be from 0.001 to 1, not {size}")
    return size


def _folder(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
