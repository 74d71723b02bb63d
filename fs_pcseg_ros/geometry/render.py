"""Draws coloured points as images without holes."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate


class Projection(NamedTuple):
    """Where each of n points falls in a stack of images."""

    image: Tensor  # (n,) which image
    uv: Tensor  # (2, n) across and down, from 0 to 1
    depth: Tensor  # (n,)

    def pixels(self, height: int | Tensor, width: int | Tensor) -> Tensor:
        u, v = self.uv.clamp(0, 0.9999)
        return (self.image * height + (v * height).long()) * width + (u * width).long()


def nearest_depths(points: Projection, footprints: Tensor, images: int, side: int) -> Tensor:
    """A flat depth buffer of square images. A point covers about `footprints` of an image's width.

    Near points are far apart in the image, so each is drawn in the buffer whose pixels are its size.
    """
    scales = 4
    coarseness = (footprints * side).log2().ceil().clamp(0, scales - 1).long()
    sides = side >> coarseness
    buffers = points.depth.new_full((scales, images * side * side), torch.inf)
    buffers.view(-1).scatter_reduce_(0, coarseness * buffers.shape[1] + points.pixels(sides, sides), points.depth, "amin")
    depths = buffers[0]
    for scale in range(1, scales):
        coarse = buffers[scale, : len(depths) >> 2 * scale].view(images, 1, side >> scale, -1)
        depths = torch.minimum(depths, interpolate(coarse, (side, side)).flatten())
    return depths


def paint(points: Projection, rgb: Tensor, shown: Tensor, size: tuple[int, int, int]) -> Tensor:
    """(images, 3, height, width) from (3, n) uint8 colours. Pixels with no point take the colour around them."""
    images, height, width = size
    values = torch.cat([rgb.long(), torch.full_like(rgb[:1], 255, dtype=torch.long)]) * shown
    pixels = points.pixels(height, width).expand(4, -1)
    sums = values.new_zeros(4, images * height * width).scatter_add_(1, pixels, values)
    layers = [sums.view(4, *size).transpose(0, 1) / 255]
    while min(layers[-1].shape[2:]) > 4:
        layers.append(avg_pool2d(layers[-1], 2, ceil_mode=True, divisor_override=1))
    picture = torch.full_like(layers[-1][:, :3], 0.5)
    for layer in reversed(layers):
        picture = interpolate(picture, layer.shape[2:], mode="bilinear")
        soft = layer + 2 * avg_pool2d(layer, 3, stride=1, padding=1)
        picture = (soft[:, :3] + 0.5 * picture) / (soft[:, 3:] + 0.5)
    return picture
