"""From voxels to features, in tensor shapes that repeat from frame to frame."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...geometry.chunks import bucket, capacities
from ...geometry.prepare import Prepared
from ...geometry.pyramid import Pyramid
from ...runtime.device import fast_dtype, runs_int8
from ...runtime.graphs import NO_GRAPHS, Graphs, Padded
from ...runtime.timing import stage
from ...runtime.trees import map_leaves
from ..dinov2 import PATCH, Dinov2
from ..hub import find_image_model, has_image_model
from .appearance import colour_features, intensity_features, sample_patches
from .config import SmoothingConfig
from .darkness import unlit_voxels
from .descriptors import describe
from .features import Features, Variant
from .shape import ShapeNet
from .smoothing import Links, Smoother, Surface
from .views import BATCH, Views, is_one_image, take_views

_CPU_IMAGES = 6  # A CPU takes so many at once. More would be no faster, and would take more memory.
_BUCKET_BITS = 5  # Padding then adds at most a sixteenth to a level.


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
        self._int8 = runs_int8(device)
        if self._int8:
            self._net.quantise()
        self._image_model = image_model
        self._dinov2: Dinov2 | None = None  # loaded by the first colour, or by warming up if it is on disk
        self._loading = threading.Lock()

    def __call__(self, cloud: Prepared, sibling: Features | None = None) -> Features:
        """`sibling` is the same cloud at another voxel size. A camera's image is the same at both."""
        shape, surface = self.shape_features(cloud)
        rgb = cloud.voxels.rgb
        if cloud.scene.has_intensity:
            with stage("appearance"):
                return Features((shape, intensity_features(cloud, self.dtype)), surface)
        if rgb is None:
            return Features((shape,), surface)
        with stage("images"):
            views = take_views(cloud, PATCH)
            if self.device.type == "cpu" and len(views.images) > 1:  # some images show nothing, and each one costs
                used, renumbered = views.image.unique(return_inverse=True)
                views = views._replace(images=views.images[used], image=renumbered)
        known = sibling.patches if sibling else {}
        with stage("DINOv2"):
            patches = self._patches_of(cloud, views, Variant(), known)
        with stage("appearance"):
            graphs, rows = _graphs_for(cloud)
            by_voxel, pyramid = (views.image, views.uv, views.weight, rgb), cloud.pyramid
            if rows:
                by_voxel, pyramid = _padded(by_voxel, rows[0]), [*map(_padded, pyramid, rows)]
            *looks, unlit = (part[: len(rgb)] for part in graphs.run(self._looks, patches, pyramid, *by_voxel))
            return Features((shape, *looks), surface, unlit, known)

    def appearances(self, cloud: Prepared, features: Features, variants: Sequence[Variant]) -> list[Tensor]:
        """Each voxel's appearance in the cloud's images, once for each variant of those."""
        views = {detailed: take_views(cloud, PATCH, detailed) for detailed in {v.detailed for v in variants}}
        found = []
        for variant in variants:
            shown = views[variant.detailed]
            patches = self._patches_of(cloud, shown, variant, features.patches)
            found.append(sample_patches(patches, shown.image, shown.uv, shown.weight))
        return found

    def warm_up(self) -> None:
        """Load the image model now, if it is on disk."""
        if has_image_model(self._image_model.folder):
            self._image_network()

    def shape_features(self, cloud: Prepared) -> tuple[Tensor, Surface]:
        voxels, pyramid = cloud.voxels, cloud.pyramid
        graphs, rows = _graphs_for(cloud)
        rows = rows or tuple(bucket(size, bits=_BUCKET_BITS) for size in voxels.level_sizes)
        rgb = torch.zeros_like(voxels.centroids) if voxels.rgb is None else voxels.rgb
        with stage("shape"):
            inputs = *_padded((voxels.centroids, rgb), rows[0]), voxels.top, voxels.top.new_full((), voxels.size)
            shape, parent, children, links = graphs.run(self._shape, [*map(_padded, pyramid, rows)], *inputs)
        return shape[: len(voxels)], Surface(parent, children, links, graphs)

    def shape_as_in(self, staged: Prepared, voxels: int) -> Tensor:
        """The shape features of a cloud's voxels, in another cloud that was staged from them."""
        return self.shape_features(staged)[0][staged.voxels.of_point[:voxels]]

    def _shape(
        self, pyramid: Pyramid, centroids: Tensor, rgb: Tensor, top: Tensor, voxel_size: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Links]:
        """Compute each voxel's shape features, and the tables of its `Surface`."""
        described = describe(pyramid, centroids, top, voxel_size, self.dtype)
        shape = self._net(pyramid, described)
        return shape, pyramid[0].parent, pyramid[1].children, self.smoother.link(pyramid, described[0], shape, rgb)

    def _looks(
        self, patches: Tensor, pyramid: Pyramid, image: Tensor, uv: Tensor, weight: Tensor, rgb: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Compute each voxel's appearance and colour features, and whether it is unlit."""
        appearance = sample_patches(patches, image, uv, weight)
        return appearance, colour_features(rgb, pyramid, self.dtype), unlit_voxels(rgb, pyramid)

    def _patches_of(self, cloud: Prepared, views: Views, variant: Variant, known: dict[Variant, Tensor]) -> Tensor:
        """The patches of images that are reoriented first, and put back after. Those of a camera go into `known`."""
        if variant in known:
            return known[variant]
        if variant == Variant():
            patches = self._patches(views.images, cloud.points.graphs)
        else:
            images = views.images.flip([3] * variant.mirrored).rot90(variant.turns, (2, 3)).contiguous()
            patches = self._patches(images, NO_GRAPHS).rot90(-variant.turns, (1, 2)).flip([2] * variant.mirrored)
        if is_one_image(cloud, PATCH):
            known[variant] = patches
        return patches

    def _patches(self, images: Tensor, graphs: Graphs) -> Tensor:
        network = self._image_network()
        return torch.cat([graphs.run(network, few) for few in images.split(BATCH if images.is_cuda else _CPU_IMAGES)])

    def _image_network(self) -> Dinov2:
        with self._loading:
            if self._dinov2 is None:
                weights = find_image_model(self._image_model.folder, self._image_model.download)
                self._dinov2 = Dinov2(weights, self.device, self.dtype, self._int8)
            return self._dinov2


def _graphs_for(cloud: Prepared) -> tuple[Graphs, tuple[int, ...] | None]:
    """Return the graphs that run a cloud's voxels, and the rows to which those need each level padded."""
    rows = capacities(cloud.voxels.level_sizes) if cloud.points.graphs.is_active else None
    return cloud.points.graphs if rows else NO_GRAPHS, rows


def _padded(tensors: Any, rows: int) -> Any:
    return map_leaves(lambda tensor: Padded(tensor, rows), tensors)
