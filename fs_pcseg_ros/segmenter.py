"""The public face of the library."""

import logging
import threading
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from .cloud import Cloud
from .device import choose_device, download, upload
from .encoded import Encoded
from .geometry import prepare
from .geometry.points import Points
from .models import load_model
from .models.interface import Support
from .segmentation import Segmentation
from .support.clicks import select_clicked
from .support.example import Example, SupportInfo, check_class_name
from .support.selection import check_mask
from .support.store import Store
from .support.taught import Cache, Taught

_log = logging.getLogger(__name__)


class Segmenter:
    """Learns classes from examples and labels clouds with them. One may be shared between threads.

    Args:
        model: `default`, `scat`, `capsule`, `attmpti`, `protonet`, or a checkpoint's path.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        store: the folder in which examples are kept, and loaded from now. None keeps them in memory.
        voxel_size: in metres. None picks one for each cloud, from 1 cm on a table to 16 cm in a street.
        image_model: a folder that holds DINOv2-S. None takes it from its hub's cache when colour first needs it.
    """

    def __init__(
        self,
        model: str | Path = "default",
        device: str = "auto",
        store: str | Path | None = None,
        *,
        voxel_size: float | None = None,
        image_model: str | Path | None = None,
    ) -> None:
        self.device = choose_device(device)
        self.voxel_size = _check_voxel_size(voxel_size)
        self._name = f"{model} on {self.device}"
        self._model = load_model(model, self.device, _folder(image_model))
        self._store = Store(_folder(store))
        self._changing = threading.Lock()
        self._suited: dict[int, float] = {}  # by example: the voxel size that its cloud would get by itself
        self._taught = self._load({})
        _log.info("model %s", self._name)

    @property
    def classes(self) -> dict[int, str]:
        """Names by id."""
        return dict(self._taught.classes)

    @torch.inference_mode()
    def encode(self, cloud: Cloud, *, voxel_size: float | None = None, last_up: ArrayLike | None = None) -> Encoded:
        """Do the costly part once, for a cloud that will be used more than once.

        The options are for streams: `voxel_size` holds the scale, and `last_up`, the previous frame's `Encoded.up`,
        settles which way is up where this frame alone leaves it in doubt.
        """
        if not isinstance(cloud, Cloud):
            raise TypeError(f"expected a Cloud, not {type(cloud).__name__}; wrap arrays as Cloud(xyz, rgb)")
        voxel_size = _check_voxel_size(voxel_size) or self.voxel_size
        extras = [None if a is None else np.array(a) for a in (cloud.pose, cloud.viewpoint, cloud.intensity, last_up)]
        pose, viewpoint, intensity, up = extras
        points = Points.of(cloud, self.device)
        prepared = prepare(points, pose, voxel_size, up) if points.count else None
        features = self._model.encode(prepared) if prepared else None
        return Encoded(points, pose, viewpoint, intensity, up, self._name, prepared, features)

    @torch.inference_mode()
    def segment(self, cloud: Cloud | Encoded) -> Segmentation:
        """Label every point."""
        taught = self._taught
        if isinstance(cloud, Cloud) and not taught.classes:
            return _all_background(cloud.valid, {})
        encoded = self._encoded(cloud)
        if encoded.prepared is None or encoded.features is None or not taught.classes:
            return _all_background(download(encoded.points.valid)[0].reshape(encoded.shape), dict(taught.classes))
        voxels = encoded.prepared.voxels
        refinement = max(1, encoded.suited_voxel_size / voxels.size)
        logits = taught.matcher(voxels.size, refinement, encoded.features.coloured)(encoded.features)
        confidence, column = torch.nn.functional.pad(logits, (1, 0)).softmax(1).max(1)
        labels = upload(np.array([0, *taught.classes], np.int32), self.device)[column]
        labels[:1], confidence[:1] = 0, 0  # the null voxel
        by_point = download(labels.index_select(0, voxels.of_point), confidence.index_select(0, voxels.of_point))
        return Segmentation(
            by_point[0].reshape(encoded.shape), by_point[1].reshape(encoded.shape), dict(taught.classes)
        )

    @torch.inference_mode()
    def select(self, cloud: Cloud | Encoded, clicks: ArrayLike) -> NDArray[np.bool_]:
        """A mask of the things under `clicks`, which are (x, y, z) in the cloud's frame."""
        encoded = self._encoded(cloud)
        if encoded.prepared is None or encoded.features is None:
            raise ValueError("the cloud has no valid point")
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
        plain = encoded.cloud()
        valid = plain.valid
        marked = valid if mask is None else valid & check_mask(mask, encoded.shape)
        if encoded.voxel_size is None or not marked.any():
            raise ValueError("the mask marks no valid point" if valid.any() else "the cloud has no valid point")
        count, cut_out = int(marked.sum()), bool((marked == valid).all())
        info = SupportInfo(
            0, 0, class_name, count, bool(exhaustive), bool(negative), cut_out, encoded.voxel_size, source
        )
        support = self._summarise(info, encoded, marked)
        with self._changing:
            if negative and class_name not in self._taught.classes.values():
                raise ValueError(f"there is no class {class_name!r} to correct; teach it first")
            info = self._store.add(info, Example(plain, marked, encoded.last_up))
            self._suited[info.id] = encoded.suited_voxel_size
            self._taught = self._load({**self._taught.cache, (info.id, info.voxel_size): (1, support)})
        return info

    def list_supports(self) -> list[SupportInfo]:
        """The examples in use, oldest first."""
        return list(self._taught.examples)

    def fine_supports(self) -> list[SupportInfo]:
        """The examples that were taught at a finer scale than their scenes called for."""
        return [s for s in self._taught.examples if s.voxel_size < self._suited[s.id] and not s.cut_out]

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
            self._taught = self._load(self._taught.cache)
            return [example for example in self._taught.examples if example.id in restored]

    def refresh(self) -> bool:
        """Take up what other processes have changed in the store. Returns whether there was anything."""
        with self._changing:
            if self._store.version() == self._store_version:
                return False
            before, self._taught = self._taught.examples, self._load(self._taught.cache)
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
            raise ValueError(f"the cloud was encoded by model {cloud.made_by}, and this is {self._name}")
        return cloud if isinstance(cloud, Encoded) else self.encode(cloud)

    def _remove(self, examples: list[SupportInfo]) -> list[SupportInfo]:
        self._store.remove([example.id for example in examples])
        self._taught = self._load(self._taught.cache)
        return examples

    @torch.inference_mode()
    def _load(self, cache: Cache) -> Taught:
        version = self._store.version()  # first, so that a change made meanwhile is noticed later
        taught = Taught(self._store.supports(), self._model, self._encode_stored, self.voxel_size, cache)
        self._store_version = version
        return taught

    def _encode_stored(self, info: SupportInfo, voxel_size: float) -> Support:
        example = self._store.read(info.id)
        encoded = self.encode(example.cloud, voxel_size=voxel_size, last_up=example.last_up)
        self._suited[info.id] = encoded.suited_voxel_size
        return self._summarise(info, encoded, example.mask)

    def _summarise(self, info: SupportInfo, encoded: Encoded, mask: np.ndarray) -> Support:
        assert encoded.prepared and encoded.features
        marked = upload(mask, self.device).flatten()
        return self._model.summarise(encoded.prepared, encoded.features, marked, info.exhaustive, info.negative)


def _all_background(valid: np.ndarray, classes: dict[int, str]) -> Segmentation:
    return Segmentation(np.zeros(valid.shape, np.int32), valid.astype(np.float32), classes)


def _check_voxel_size(size: float | None) -> float | None:
    if size is not None and not 0.001 <= size <= 1:
        raise ValueError(f"voxel_size is in metres and must be from 0.001 to 1, not {size}")
    return size


def _folder(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
