"""Scores spread along a surface, and stop where its normal, its shape features or its colour change.

A door is then labelled whole or not at all, and a mug's label stays off the table.
The work is done on cells that are two voxels wide.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ...geometry.chunks import in_batches, pad_rows
from ...geometry.pyramid import Pyramid, gather
from ...runtime.graphs import Graphed
from .config import SmoothingConfig
from .descriptors import FACING

_SHAPE_CHANNELS = 23  # of the shape features; with the normal and the colour, they fill a cache line


class Surface(NamedTuple):
    """The first two levels of a pyramid, perhaps padded, and how strongly each cell leans on each neighbour."""

    parent: Tensor  # (V,)
    children: Tensor  # (n, 8)
    neighbours: Tensor  # (n, 27)
    links: Tensor  # (n, 27)
    graphed: bool  # it is padded to one of the few sizes for which a GPU keeps graphs

    @classmethod
    def of(cls, pyramid: Pyramid, links: Tensor, graphed: bool) -> "Surface":
        return cls(pyramid[0].parent, pyramid[1].children, pyramid[1].neighbours, links, graphed)


class Smoother:
    """Links the cells of a cloud once, and then diffuses any number of scores over those links."""

    def __init__(self, config: SmoothingConfig, device: torch.device) -> None:
        self._config = config
        # The normal n is held as n n^T, a symmetric matrix in which each entry off the diagonal stands twice.
        normal = [config.normal_change] * 3 + [config.normal_change / 2**0.5] * 3
        changes = normal + [config.shape_change] * _SHAPE_CHANNELS + [config.colour_change] * 3
        self._scales = 1 / torch.tensor(changes, device=device)
        self._graphed_diffuse = Graphed(self._diffuse)

    def link(self, pyramid: Pyramid, described: Tensor, shape: Tensor, rgb: Tensor) -> Tensor:
        """`Surface.links`, from each voxel's descriptors, shape features and colour."""
        cells = pyramid[1]
        traits = torch.cat([described[:, FACING], shape[:, :_SHAPE_CHANNELS], rgb.to(shape.dtype)], 1)
        traits = _cell_means(traits, cells.children) * self._scales.to(traits.dtype)
        voxels = (cells.children > 0).sum(1, keepdim=True, dtype=torch.float32)

        def link(own: Tensor, neighbours: Tensor) -> Tensor:
            change = gather(traits, neighbours).view(len(own), 27, -1).sub_(own[:, None]).square_().sum(2)
            strength = change.float().clamp_max_(20).neg_().exp_() * gather(voxels, neighbours)
            return strength * ((1 - self._config.own_share) / strength.sum(1, keepdim=True).clamp_min(1e-9))

        return in_batches(link, traits, cells.neighbours)

    def __call__(self, scores: Tensor, surface: Surface) -> Tensor:
        """Smooth (V, classes) scores over the surface."""
        voxels, classes = scores.shape
        tables = surface.children, surface.neighbours, surface.links
        if not surface.graphed:
            return self._diffuse(scores, surface.parent[:voxels], *tables)
        wide = torch.nn.functional.pad(scores, (0, max(4, 1 << (classes - 1).bit_length()) - classes))
        return self._graphed_diffuse(pad_rows(wide, len(surface.parent)), surface.parent, *tables)[:voxels, :classes]

    def _diffuse(self, scores: Tensor, parent: Tensor, children: Tensor, neighbours: Tensor, links: Tensor) -> Tensor:
        """Solve x = links x + own by Jacobi's iteration. With Chebyshev's momentum, n steps do the work of n^2."""
        config = self._config
        start = before = spread = _cell_means(scores, children)
        own = config.own_share * start
        rate = (1 - config.own_share) ** 2
        momentum = 1.0
        for step in range(config.steps):
            mixed = embedding_bag(neighbours, spread, per_sample_weights=links, mode="sum").add_(own)
            spread, before = torch.lerp(before, mixed, momentum), spread
            momentum = 1 / (1 - rate * momentum / (4 if step else 2))
        return gather(spread.sub_(start, alpha=config.detail), parent[:, None]).add_(scores, alpha=config.detail)


def _cell_means(values: Tensor, children: Tensor) -> Tensor:
    present = (children > 0).to(values.dtype)
    shares = present / present.sum(1, keepdim=True).clamp_min(1)
    return embedding_bag(children, values, per_sample_weights=shares, mode="sum")
