"""From voxels to features, in shapes that repeat from frame to frame."""

import threading
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from ...geometry.chunks import CHUNK, bucket, pad_rows
from ...geometry.prepare import Prepared
from ...geometry.pyramid import DEPTH, Level, Pyramid, pad_pyramid
from ...runtime.device import fast_dtype
from ...runtime.graphs import Graphed
from ...runtime.timing import stage
from ..dinov2 import PATCH, Dinov2
from ..hub import find_image_model, has_image_model
from .appearance import colour_features, sample_patches
from .descriptors import describe
from .features import Features
from .shape import ShapeNet
from .smoothing import Surface, link_cells, smooth
from .views import BATCH, picture_shapes, take_views

# The sizes of cloud, in voxels, for which a GPU keeps a graph. Anything larger keeps it busy without one.
_CAPACITIES = tuple(chunks * CHUNK for chunks in (8, 16, 32, 64, 128))
_CPU_IMAGES = 2  # at once: more would not stay in the cache


class Encoder:
    def __init__(self, net: ShapeNet, device: torch.device, image_model: Path | None) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        self._net = net.to(device, self.dtype).eval().requires_grad_(False)
        self._graphed_shape = Graphed(self._shape)
        self._image_model = image_model
        self._dinov2: Graphed[Tensor] | None = None  # loaded by the first colour, or by warming up if it is on disk
        self._loading = threading.Lock()

    def __call__(self, cloud: Prepared) -> Features:
        voxels, sizes = cloud.voxels, [len(level.cells) for level in cloud.pyramid]
        fitting = (c for c in _CAPACITIES if all(n <= c >> depth for depth, n in enumerate(sizes)))
        capacity = next(fitting, None) if self.device.type == "cuda" else None
        lengths = _lengths(capacity) if capacity else [bucket(n, CHUNK if d == 0 else 64) for d, n in enumerate(sizes)]
        pyramid = pad_pyramid(cloud.pyramid, lengths)
        rgb = torch.zeros_like(voxels.centroids) if voxels.rgb is None else voxels.rgb
        with stage("shape"):
            run = self._graphed_shape if capacity else self._shape
            shape, links = run(*_inputs(pyramid, voxels.centroids, rgb, voxels.top, voxels.size))
        shape, surface = shape[: len(voxels)], Surface.of(pyramid, links, bool(capacity))
        if voxels.rgb is None:
            return Features((shape,), surface)
        with stage("pictures"):
            views = take_views(cloud, PATCH)
            if self.device.type == "cpu" and len(views.images) > 1:  # some pictures show nothing, and each one costs
                used, renumbered = views.image.unique(return_inverse=True)
                views = views._replace(images=views.images[used], image=renumbered)
        with stage("DINOv2"):
            patches = self._patches(views.images)
        with stage("appearance"):
            looks = sample_patches(patches, views), colour_features(voxels.rgb, cloud.pyramid, self.dtype)
        return Features((shape, *looks), surface)

    def reoriented(self, cloud: Prepared, ways: Sequence[tuple[bool, int]]) -> list[Tensor]:
        """Each voxel's appearance in pictures that are mirrored or not, and then given so many quarter turns."""
        views, found = take_views(cloud, PATCH), []
        for mirrored, turns in ways:
            flipped = [3] * mirrored
            patches = self._patches(views.images.flip(flipped).rot90(turns, (2, 3)).contiguous())
            found.append(sample_patches(patches.rot90(-turns, (1, 2)).flip([2] * mirrored), views))
        return found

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
            _, links = self._graphed_shape(*_inputs(pyramid, zero.expand(1, 3), zero.expand(1, 3), zero, 0.04))
            smooth(zero.expand(1, 1), Surface.of(pyramid, links, graphed=True))
        for shape in picture_shapes(PATCH) if seeing else ():
            self._patches(zero.new_zeros(shape))

    def _shape(
        self, centroids: Tensor, rgb: Tensor, top: Tensor, voxel_size: Tensor, *tables: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each voxel's shape features, and the links between cells."""
        pyramid = [Level(*level) for level in zip(*[iter(tables)] * len(Level._fields), strict=True)]
        described = describe(pyramid, centroids, top, voxel_size, self.dtype)
        shape = self._net(pyramid, described)
        return shape, link_cells(pyramid, described[0], shape, rgb)

    def _patches(self, images: Tensor) -> Tensor:
        network = self._image_network()
        return torch.cat([network(few) for few in images.split(BATCH if images.is_cuda else _CPU_IMAGES)])

    def _image_network(self) -> Graphed[Tensor]:
        with self._loading:
            if self._dinov2 is None:
                self._dinov2 = Graphed(Dinov2(find_image_model(self._image_model), self.device, self.dtype))
            return self._dinov2


def _lengths(capacity: int) -> list[int]:
    return [capacity >> depth for depth in range(DEPTH)]


def _inputs(pyramid: Pyramid, centroids: Tensor, rgb: Tensor, top: Tensor, voxel_size: float) -> list[Tensor]:
    tables = [table for level in pyramid for table in level]
    return [
        *(pad_rows(rows, len(pyramid[0].cells)) for rows in (centroids, rgb)),
        top,
        top.new_full((), voxel_size),
        *tables,
    ]
