"""Draws coloured points as images without holes."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from ....geometry.prepare import Prepared
from ....geometry.sampling import spread

_MOST_POINTS = 400_000  # that are drawn


class Views(NamedTuple):
    images: Tensor  # (B, 3, H, W), from 0 to 1
    image: Tensor  # (V, K): each voxel is in K of the images,
    uv: Tensor  # (V, K, 2) at these places, from 0 to 1,
    weight: Tensor  # (V, K) and this clearly


class Projection(NamedTuple):
    """Where each of n points falls in a stack of images."""

    image: Tensor  # (n,) which image
    uv: Tensor  # (2, n) across and down, from 0 to 1
    depth: Tensor  # (n,)

    def pixels(self, height: int | Tensor, width: int | Tensor) -> Tensor:
        u, v = self.uv.nan_to_num(0).clamp_(0, 0.9999)  # On a GPU, one wild index would end the CUDA context.
        return (self.image * height + (v * height).long()) * width + (u * width).long()


def drawable(cloud: Prepared, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Grid coordinates (3, n) and colours (3, n) of the `wanted` points, or of enough of them."""
    points = cloud.points
    assert points.rgb is not None
    index = wanted.nonzero()[:, 0]
    index = spread(index, _MOST_POINTS) if len(index) > _MOST_POINTS else index
    xyz = cloud.voxels.to_grid((points.given.index_select(0, index) - points.middle).float()).T.contiguous()
    return xyz.nan_to_num_(0).clamp_(-1e7, 1e7), points.rgb.index_select(0, index).T


def nearest_depths(points: Projection, footprints: Tensor, images: int, side: int) -> Tensor:
    """A flat depth buffer of square images. A point covers about `footprints` of an image's width.

    Near points are far apart in the image, so each is drawn in the buffer whose pixels are its size.
    """
    scales = 4
    coarseness = (footprints * side).log2().nan_to_num_(0).ceil().clamp(0, scales - 1).long()
    sides = side >> coarseness
    buffers = points.depth.new_full((scales, images * side * side), torch.inf)
    buffers.view(-1).scatter_reduce_(
        0, coarseness * buffers.shape[1] + points.pixels(sides, sides), points.depth, "amin"
    )
    depths = buffers[0]
    for scale in range(1, scales):
        coarse = buffers[scale, : len(depths) >> 2 * scale].view(images, 1, side >> scale, -1)
        depths = torch.minimum(depths, interpolate(coarse, (side, side)).flatten())
    return depths


def paint(points: Projection, rgb: Tensor, shown: Tensor, size: tuple[int, int, int], gap: float) -> Tensor:
    """(images, 3, height, width) from (3, n) uint8 colours. Gaps of up to `gap` pixels take the colour around them.

    Wider ones fade to grey, so that a lone object keeps its outline.
    """
    images, height, width = size
    values = torch.cat([rgb.long(), torch.full_like(rgb[:1], 255, dtype=torch.long)]) * shown
    pixels = points.pixels(height, width).expand(4, -1)
    sums = values.new_zeros(4, images * height * width).scatter_add_(1, pixels, values)
    layers = [sums.view(4, *size).transpose(0, 1) / 255]
    while 2 ** len(layers) <= gap and min(layers[-1].shape[2:]) > 4:
        layers.append(avg_pool2d(layers[-1], 2, ceil_mode=True, divisor_override=1))
    image = torch.full_like(layers[-1][:, :3], 0.5)
    for layer in reversed(layers):
        image = interpolate(image, layer.shape[2:], mode="bilinear")
        soft = layer + 2 * avg_pool2d(layer, 3, stride=1, padding=1)
        image = (soft[:, :3] + 0.5 * image) / (soft[:, 3:] + 0.5)
    return image
