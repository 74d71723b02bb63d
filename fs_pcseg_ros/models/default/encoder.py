"""From voxels to features, in shapes that repeat from frame to frame."""

import threading
from pathlib import Path

import torch
from torch import Tensor

from ...device import fast_dtype
from ...geometry import Prepared
from ...geometry.chunks import CHUNK, bucket, pad_rows
from ...geometry.pyramid import DEPTH, Level, Pyramid, build_pyramid, pad_pyramid
from ...geometry.views import BATCH, picture_shapes, take_views
from ...graphs import Graphed
from ..dinov2 import PATCH, Dinov2
from ..hub import find_image_model, has_image_model
from .appearance import colour_features, sample_patches
from .descriptors import describe
from .features import Features
from .shape import ShapeNet

# The sizes of cloud, in voxels, for which a GPU keeps a graph. Anything larger keeps it busy without one.
_CAPACITIES = tuple(chunks * CHUNK for chunks in (8, 16, 32, 64, 128))
_CPU_IMAGES = 2  # at once: more would not stay in the cache


class Encoder:
    def __init__(self, net: ShapeNet, device: torch.device, image_model: Path | None) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        self._net = net.to(device, self.dtype).eval().requires_grad_(False)
        self._graphed_shape = Graphed(self._shape)
        self._image_model = image_model
        self._dinov2: Graphed | None = None  # loaded by the first colour, or by warming up if it is on disk
        self._loading = threading.Lock()

    def __call__(self, cloud: Prepared) -> Features:
        voxels = cloud.voxels
        pyramid = build_pyramid(voxels)
        sizes = [len(level.cells) for level in pyramid]
        fitting = (c for c in _CAPACITIES if all(n <= c >> depth for depth, n in enumerate(sizes)))
        capacity = next(fitting, None) if self.device.type == "cuda" else None
        lengths = _lengths(capacity) if capacity else [bucket(n, CHUNK if d == 0 else 64) for d, n in enumerate(sizes)]
        run = self._graphed_shape if capacity else self._shape
        shape = run(*_inputs(pad_pyramid(pyramid, lengths), voxels.centroids, voxels.top, voxels.size))[: len(voxels)]
        if voxels.rgb is None:
            return Features((shape,))
        views = take_views(cloud, PATCH)
        if self.device.type == "cpu" and len(views.images) > 1:  # some pictures show nothing, and each one costs
            used, renumbered = views.image.unique(return_inverse=True)
            views = views._replace(images=views.images[used], image=renumbered)
        appearance = sample_patches(self._patches(views.images), views)
        return Features((shape, appearance, colour_features(voxels.rgb, pyramid, self.dtype)))

    def warm_up(self) -> None:
        """Do now what would otherwise delay a frame: load what is on disk, and capture every graph."""
        seeing = has_image_model(self._image_model)
        if seeing:
            self._image_network()
        if self.device.type != "cuda":
            return
        zero = torch.zeros((), device=self.device)
        for capacity in reversed(_CAPACITIES):
            pyramid = pad_pyramid([Level.empty(d, self.device) for d in range(DEPTH)], _lengths(capacity))
            self._graphed_shape(*_inputs(pyramid, zero.expand(1, 3), zero, 0.04))
        for shape in picture_shapes(PATCH) if seeing else ():
            self._patches(zero.new_zeros(shape))

    def _shape(self, centroids: Tensor, top: Tensor, voxel_size: Tensor, *tables: Tensor) -> Tensor:
        pyramid = [Level(*level) for level in zip(*[iter(tables)] * len(Level._fields), strict=True)]
        return self._net(pyramid, describe(pyramid, centroids, top, voxel_size, self.dtype))

    def _patches(self, images: Tensor) -> Tensor:
        network = self._image_network()
        return torch.cat([network(few) for few in images.split(BATCH if images.is_cuda else _CPU_IMAGES)])

    def _image_network(self) -> Graphed:
        with self._loading:
            if self._dinov2 is None:
                self._dinov2 = Graphed(Dinov2(find_image_model(self._image_model), self.device, self.dtype))
            return self._dinov2


def _lengths(capacity: int) -> list[int]:
    return [capacity >> depth for depth in range(DEPTH)]


def _inputs(pyramid: Pyramid, centroids: Tensor, top: Tensor, voxel_size: float) -> list[Tensor]:
    tables = [table for level in pyramid for table in level]
    return [pad_rows(centroids, len(pyramid[0].cells)), top, top.new_full((), voxel_size), *tables]
