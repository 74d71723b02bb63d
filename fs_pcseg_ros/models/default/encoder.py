"""From voxels to features, in tensor shapes that repeat from frame to frame."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ...geometry.chunks import CHUNK, bucket, pad_rows
from ...geometry.prepare import Prepared
from ...geometry.pyramid import DEPTH, Level, Pyramid, pad_pyramid
from ...geometry.scene import ROOM_VOXEL_SIZE
from ...runtime.device import fast_dtype
from ...runtime.graphs import Graphed
from ...runtime.timing import stage
from ..dinov2 import PATCH, Dinov2
from ..hub import find_image_model, has_image_model
from .appearance import colour_features, sample_patches
from .config import SmoothingConfig
from .darkness import unlit_voxels
from .descriptors import describe
from .features import Features, Orientation
from .shape import ShapeNet
from .smoothing import Smoother, Surface
from .views import BATCH, Views, image_shapes, is_one_image, take_views

# The sizes of cloud, in voxels, for which a GPU keeps a graph. Anything larger keeps it busy without one.
_CAPACITIES = tuple(chunks * CHUNK for chunks in (8, 16, 32, 64, 128))
_CPU_IMAGES = 2  # at once; more would not stay in the cache
_UPRIGHT: Orientation = (False, 0)


class ImageModelSource(NamedTuple):
    """Where DINOv2 comes from, when colour first needs it."""

    folder: Path | None = None  # None is the hub's cache
    download: bool = True


class Encoder:
    """Runs the shape network on a cloud's voxels and, if it has colour, DINOv2 on its images."""

    def __init__(
        self, net: ShapeNet, device: torch.device, image_model: ImageModelSource, smoothing: SmoothingConfig
    ) -> None:
        self.device = device
        self.dtype = fast_dtype(device)
        self.smoother = Smoother(smoothing, device)
        self._net = net.to(device, self.dtype).eval().requires_grad_(False)
        self._graphed_shape = Graphed(self._shape)
        self._image_model = image_model
        self._dinov2: Graphed[Tensor] | None = None  # loaded by the first colour, or by warming up if it is on disk
        self._loading = threading.Lock()

    def __call__(self, cloud: Prepared, sibling: Features | None = None) -> Features:
        """`sibling` is the same cloud at another voxel size. A camera's image is the same at both."""
        shape, surface = self.shape_features(cloud)
        rgb = cloud.voxels.rgb
        if rgb is None:
            return Features((shape,), surface)
        with stage("images"):
            views = take_views(cloud, PATCH)
            if self.device.type == "cpu" and len(views.images) > 1:  # some images show nothing, and each one costs
                used, renumbered = views.image.unique(return_inverse=True)
                views = views._replace(images=views.images[used], image=renumbered)
        known = sibling.patches if sibling else {}
        with stage("DINOv2"):
            patches = self._oriented_patches(cloud, views, _UPRIGHT, known)
        with stage("appearance"):
            looks = sample_patches(patches, views), colour_features(rgb, cloud.pyramid, self.dtype)
            return Features((shape, *looks), surface, unlit_voxels(rgb, cloud.pyramid), known)

    def reoriented(self, cloud: Prepared, features: Features, orientations: Sequence[Orientation]) -> list[Tensor]:
        """Each voxel's appearance in the cloud's images, once for each orientation of those."""
        views = take_views(cloud, PATCH)
        return [sample_patches(self._oriented_patches(cloud, views, o, features.patches), views) for o in orientations]

    def warm_up(self) -> None:
        """Do now what would otherwise delay a frame: load what is on disk, and capture every graph."""
        has_images = has_image_model(self._image_model.folder)
        if has_images:
            self._image_network()
        if self.device.type != "cuda":
            return
        zero = torch.zeros((), device=self.device)
        for capacity in reversed(_CAPACITIES):
            pyramid = pad_pyramid([Level.empty(d, self.device) for d in range(DEPTH)], _lengths(capacity))
            inputs = _inputs(pyramid, zero.expand(1, 3), zero.expand(1, 3), zero, ROOM_VOXEL_SIZE)
            _, links = self._graphed_shape(*inputs)
            self.smoother(zero.expand(1, 1), Surface.of(pyramid, links, graphed=True))
        for shape in image_shapes(PATCH) if has_images else ():
            self._patches(zero.new_zeros(shape))

    def shape_features(self, cloud: Prepared) -> tuple[Tensor, Surface]:
        voxels = cloud.voxels
        sizes = [len(level.cells) for level in cloud.pyramid]
        fitting = (c for c in _CAPACITIES if all(n <= c >> depth for depth, n in enumerate(sizes)))
        capacity = next(fitting, None) if self.device.type == "cuda" else None
        lengths = _lengths(capacity) if capacity else [bucket(n, CHUNK if d == 0 else 64) for d, n in enumerate(sizes)]
        pyramid = pad_pyramid(cloud.pyramid, lengths)
        rgb = torch.zeros_like(voxels.centroids) if voxels.rgb is None else voxels.rgb
        with stage("shape"):
            run = self._graphed_shape if capacity else self._shape
            shape, links = run(*_inputs(pyramid, voxels.centroids, rgb, voxels.top, voxels.size))
        return shape[: len(voxels)], Surface.of(pyramid, links, bool(capacity))

    def _shape(
        self, centroids: Tensor, rgb: Tensor, top: Tensor, voxel_size: Tensor, *tables: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each voxel's shape features, and the links between cells."""
        width = len(Level._fields)
        pyramid = [Level(*tables[start : start + width]) for start in range(0, len(tables), width)]
        described = describe(pyramid, centroids, top, voxel_size, self.dtype)
        shape = self._net(pyramid, described)
        return shape, self.smoother.link(pyramid, described[0], shape, rgb)

    def _oriented_patches(
        self, cloud: Prepared, views: Views, orientation: Orientation, known: dict[Orientation, Tensor]
    ) -> Tensor:
        """The patches of images that are reoriented first, and put back after. Those of a camera go into `known`."""
        if orientation in known:
            return known[orientation]
        if orientation == _UPRIGHT:
            patches = self._patches(views.images)
        else:
            mirrored, turns = orientation
            images = views.images.flip([3] * mirrored).rot90(turns, (2, 3)).contiguous()
            patches = self._patches(images).rot90(-turns, (1, 2)).flip([2] * mirrored)
        if is_one_image(cloud, PATCH):
            known[orientation] = patches
        return patches

    def _patches(self, images: Tensor) -> Tensor:
        network = self._image_network()
        return torch.cat([network(few) for few in images.split(BATCH if images.is_cuda else _CPU_IMAGES)])

    def _image_network(self) -> Graphed[Tensor]:
        with self._loading:
            if self._dinov2 is None:
                weights = find_image_model(self._image_model.folder, self._image_model.download)
                self._dinov2 = Graphed(Dinov2(weights, self.device, self.dtype))
            return self._dinov2


def _lengths(capacity: int) -> list[int]:
    return [capacity >> depth for depth in range(DEPTH)]


def _inputs(pyramid: Pyramid, centroids: Tensor, rgb: Tensor, top: Tensor, voxel_size: float) -> list[Tensor]:
    padded = [pad_rows(rows, len(pyramid[0].cells)) for rows in (centroids, rgb)]
    tables = [table for level in pyramid for table in level]
    return [*padded, top, top.new_full((), voxel_size), *tables]
