"""Scores spread along a surface, and stop where it folds or changes its kind or its colour.

A door is then labelled whole or not at all, and a mug's label stays off the table.
The work is done on cells that are two voxels wide.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ...geometry.chunks import in_batches, pad_rows
from ...geometry.constants import per_device
from ...geometry.pyramid import Pyramid, gather
from ...runtime.graphs import Graphed
from .descriptors import FACING

_FOLD, _KIND, _COLOUR = 0.63, 0.24, 0.09  # the change between two cells that weakens their link by a factor of e
_KIND_CHANNELS = 23  # of the shape features; with the others, they fill a cache line
_OWN = 0.005  # the share of a cell's own score that each step puts back. It lets scores reach about 14 cells
_STEPS = 14
_DETAIL = 0.6  # of a voxel's difference from its cell, which keeps edges a voxel fine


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


def link_cells(pyramid: Pyramid, described: Tensor, shape: Tensor, rgb: Tensor) -> Tensor:
    """`Surface.links`, from each voxel's descriptors, shape features and colour."""
    cells = pyramid[1]
    traits = torch.cat([described[:, FACING], shape[:, :_KIND_CHANNELS], rgb.to(shape.dtype)], 1)
    traits = _cell_means(traits, cells.children) * _scales(traits.device).to(traits.dtype)
    voxels = (cells.children > 0).sum(1, keepdim=True, dtype=torch.float32)

    def link(own: Tensor, neighbours: Tensor) -> Tensor:
        change = gather(traits, neighbours).view(len(own), 27, -1).sub_(own[:, None]).square_().sum(2)
        strength = change.float().clamp_max_(20).neg_().exp_() * gather(voxels, neighbours)
        return strength * ((1 - _OWN) / strength.sum(1, keepdim=True).clamp_min(1e-9))

    return in_batches(link, traits, cells.neighbours)


def smooth(scores: Tensor, surface: Surface) -> Tensor:
    """(V, classes) from the same."""
    voxels, classes = scores.shape
    tables = surface.children, surface.neighbours, surface.links
    if not surface.graphed:
        return _diffuse(scores, surface.parent[:voxels], *tables)
    wide = torch.nn.functional.pad(scores, (0, max(4, 1 << (classes - 1).bit_length()) - classes))
    return _graphed_diffuse(pad_rows(wide, len(surface.parent)), surface.parent, *tables)[:voxels, :classes]


def _diffuse(scores: Tensor, parent: Tensor, children: Tensor, neighbours: Tensor, links: Tensor) -> Tensor:
    """Solves x = links x + own, by Jacobi's iteration. With Chebyshev's momentum, n steps do the work of n^2."""
    start = before = spread = _cell_means(scores, children)
    own, momentum, rate = _OWN * start, 1.0, (1 - _OWN) ** 2
    for step in range(_STEPS):
        mixed = embedding_bag(neighbours, spread, per_sample_weights=links, mode="sum").add_(own)
        spread, before = torch.lerp(before, mixed, momentum), spread
        momentum = 1 / (1 - rate * momentum / (4 if step else 2))
    return gather(spread.sub_(start, alpha=_DETAIL), parent[:, None]).add_(scores, alpha=_DETAIL)


_graphed_diffuse = Graphed(_diffuse)


def _cell_means(values: Tensor, children: Tensor) -> Tensor:
    present = (children > 0).to(values.dtype)
    shares = present / present.sum(1, keepdim=True).clamp_min(1)
    return embedding_bag(children, values, per_sample_weights=shares, mode="sum")


@per_device
def _scales() -> Tensor:
    """A symmetric matrix holds each entry off its diagonal twice."""
    return 1 / torch.tensor([_FOLD] * 3 + [_FOLD / 2**0.5] * 3 + [_KIND] * _KIND_CHANNELS + [_COLOUR] * 3)
