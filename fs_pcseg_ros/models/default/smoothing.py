"""Scores spread along a surface, and stop where its normal, its shape features or its colour change.

A door is then labelled whole or not at all, and a mug's label stays off the table.
The work is done on cells that are two voxels wide.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ...geometry.chunks import in_batches
from ...geometry.pyramid import Pyramid, gather
from ...runtime.graphs import Graphs, Padded
from .config import SmoothingConfig
from .descriptors import FACING

_SHAPE_CHANNELS = 23  # of the shape features; with the normal and the colour, they fill a cache line
_PAIRS_PER_CELL = 4  # A pair of cells takes this many times less memory than a row of the shape network.


class Links(NamedTuple):
    """How strongly each cell leans on each of its neighbours, as a sparse matrix in compressed rows."""

    starts: Tensor  # (n,) where each cell's links begin
    neighbours: Tensor  # (links,)
    strengths: Tensor  # (links,)

    def times(self, values: Tensor) -> Tensor:
        return embedding_bag(self.neighbours, values, self.starts, mode="sum", per_sample_weights=self.strengths)


class Surface(NamedTuple):
    """The first two levels of a pyramid, perhaps padded, and the links between the cells of the second."""

    parent: Tensor  # (V,)
    children: Tensor  # (n, 8)
    links: Links
    graphs: Graphs  # They are active only if the levels are padded to one of a GPU's few sizes.


class Smoother:
    """Links the cells of a cloud once, and then diffuses any number of scores over those links."""

    def __init__(self, config: SmoothingConfig, device: torch.device) -> None:
        self._config = config
        # The normal n is held as n n^T, a symmetric matrix in which each entry off the diagonal stands twice.
        normal = [config.normal_change] * 3 + [config.normal_change / 2**0.5] * 3
        changes = normal + [config.shape_change] * _SHAPE_CHANNELS + [config.colour_change] * 3
        self._scales = 1 / torch.tensor(changes, device=device)

    def link(self, pyramid: Pyramid, described: Tensor, shape: Tensor, rgb: Tensor) -> Links:
        """Link the cells by their voxels' descriptors, shape features and colours."""
        cells = pyramid[1]
        traits = torch.cat([described[:, FACING], shape[:, :_SHAPE_CHANNELS], rgb.to(shape.dtype)], 1)
        traits = _cell_means(traits, cells.children) * self._scales.to(traits.dtype)
        voxels = (cells.children > 0).sum(1, dtype=torch.float32)

        def distance(first: Tensor, second: Tensor) -> Tensor:
            return gather(traits, first[:, None]).sub_(gather(traits, second[:, None])).norm(dim=1)

        starts, cell, neighbour = _pairs(cells.neighbours)
        change = in_batches(distance, cell, neighbour, scale=_PAIRS_PER_CELL).float().square_()
        links = Links(starts, neighbour, change.clamp_max_(20).neg_().exp_().mul_(voxels.index_select(0, neighbour)))
        shares = (1 - self._config.own_share) / links.times(torch.ones_like(voxels)[:, None])[:, 0].clamp_min(1e-9)
        return links._replace(strengths=links.strengths * shares.index_select(0, cell))

    def __call__(self, scores: Tensor, surface: Surface) -> Tensor:
        """Smooth (V, classes) scores over the surface."""
        voxels, classes = scores.shape
        if not surface.graphs.is_active:
            return self._diffuse(scores, surface.parent[:voxels], surface.children, surface.links)
        wide = torch.nn.functional.pad(scores, (0, max(4, 1 << (classes - 1).bit_length()) - classes))
        tables = surface.parent, surface.children, surface.links
        return surface.graphs.run(self._diffuse, Padded(wide, len(surface.parent)), *tables)[:voxels, :classes]

    def _diffuse(self, scores: Tensor, parent: Tensor, children: Tensor, links: Links) -> Tensor:
        """Solve x = links x + own by Jacobi's iteration. With Chebyshev's momentum, n steps do the work of n^2."""
        config = self._config
        start = before = spread = _cell_means(scores, children)
        own = config.own_share * start
        rate = (1 - config.own_share) ** 2
        momentum = 1.0
        for step in range(config.steps):
            mixed = links.times(spread).add_(own)
            spread, before = torch.lerp(before, mixed, momentum), spread
            momentum = 1 / (1 - rate * momentum / (4 if step else 2))
        return gather(spread.sub_(start, alpha=config.detail), parent[:, None]).add_(scores, alpha=config.detail)


def _pairs(neighbours: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """List an (n, 27) table's pairs: where each cell's begin, and both of their ends.

    Two thirds of the neighbours are missing. A CPU leaves those out, and a GPU would have to wait for their count.
    """
    count, taps = neighbours.shape
    if neighbours.is_cpu:
        present = neighbours > 0
        places = torch.from_numpy(np.flatnonzero(present.numpy())).int()  # NumPy is five times faster at this.
        lengths = present.sum(1, dtype=torch.int32)
        starts = lengths.cumsum(0, dtype=torch.int32) - lengths
        return starts, places // taps, neighbours.flatten().index_select(0, places)
    places = torch.arange(count * taps, dtype=torch.int32, device=neighbours.device)
    return places[::taps].contiguous(), places // taps, neighbours.flatten()


def _cell_means(values: Tensor, children: Tensor) -> Tensor:
    present = (children > 0).to(values.dtype)
    shares = present / present.sum(1, keepdim=True).clamp_min(1)
    return embedding_bag(children, values, per_sample_weights=shares, mode="sum")
