"""The shape network: a sparse U-Net that gives each voxel a unit vector for the kind of thing it is part of."""

from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from ...geometry.chunks import in_batches
from ...geometry.pyramid import Level, Pyramid, gather
from ...kernels.int8 import Int8GatherLinear
from ...runtime.dense import dense
from ..layers import Dense, GatherLinear, Residual
from .descriptors import CHANNELS


@dataclass(frozen=True)
class ShapeConfig:
    """One entry for each level above the voxels, from cells of 2 voxels to cells of 32."""

    widths: tuple[int, ...] = (48, 80, 112, 144, 160)
    inner: tuple[int, ...] = (16, 40, 64, 96, 96)
    down_blocks: tuple[int, ...] = (1, 2, 2, 2, 2)
    up_blocks: tuple[int, ...] = (0, 1, 1, 1, 0)
    head: int = 128
    features: int = 64


class _Stage(nn.Module):
    def __init__(self, finer: int, width: int, inner: int, down_blocks: int, up_blocks: int) -> None:
        super().__init__()
        self.pool = GatherLinear(8, finer, width)
        self.read = Dense(CHANNELS, width)
        self.down = nn.ModuleList(Residual(width, inner) for _ in range(down_blocks))
        self.up = nn.ModuleList(Residual(width, inner) for _ in range(up_blocks))

    def descend(self, finer: Tensor, described: Tensor, level: Level) -> Tensor:
        return _through(self.down, self.read(described, onto=self.pool(finer, level.children)), level)

    def ascend(self, x: Tensor, level: Level) -> Tensor:
        return _through(self.up, x, level)


def _through(blocks: nn.ModuleList, x: Tensor, level: Level) -> Tensor:
    for block in blocks:
        x = block(x, level.neighbours)
    return x


def _unit(features: Tensor) -> Tensor:
    return features * (1 / features.norm(dim=1, keepdim=True).clamp_min(1e-4))


class ShapeNet(nn.Module):
    def __init__(self, config: ShapeConfig) -> None:
        super().__init__()
        self.config = config
        sizes = (CHANNELS, *config.widths[:-1]), config.widths, config.inner, config.down_blocks, config.up_blocks
        self.stages = nn.ModuleList(_Stage(*size) for size in zip(*sizes, strict=True))
        self.unpool = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(coarse), Dense(coarse, fine)) for fine, coarse in pairwise(config.widths)
        )
        context = config.widths[0] + config.widths[1]
        self.norm = nn.LayerNorm(context)
        self.head = nn.Sequential(
            Dense(context + CHANNELS, config.head),
            nn.ReLU(inplace=True),
            Dense(config.head, config.head),
            nn.ReLU(inplace=True),
            Dense(config.head, config.features),
        )

    def forward(self, pyramid: Pyramid, descriptors: list[Tensor], rows: Tensor | None = None) -> Tensor:
        """(voxels, features), or only the given `rows` of that."""
        if rows is not None:
            return _unit(self.head(self.head_inputs(pyramid, descriptors, rows)))
        near, far = self._cell_features(pyramid, descriptors)

        # A voxel's context is that of its cell, so that part of the head's first layer is computed once for each cell.
        first = cast(nn.Linear, self.head[0])
        of_descriptors, of_context = (part.contiguous() for part in first.weight.tensor_split([CHANNELS], 1))

        def read_context(cells: Tensor, parent: Tensor) -> Tensor:
            return dense(self._context(cells, far, parent), of_context, first.bias)

        def point_network(described: Tensor, parent: Tensor) -> Tensor:
            hidden = dense(described, of_descriptors, None, onto=gather(contexts, parent[:, None]))
            return _unit(self.head[1:](hidden).to(described.dtype))

        contexts = in_batches(read_context, near, pyramid[1].parent)
        return in_batches(point_network, descriptors[0], pyramid[0].parent)

    def head_inputs(self, pyramid: Pyramid, descriptors: list[Tensor], rows: Tensor) -> Tensor:
        """What the head reads for these voxels: their descriptors, and their cells' context."""
        near, far = self._cell_features(pyramid, descriptors)
        cells = pyramid[0].parent[rows]
        context = self._context(gather(near, cells[:, None]), far, pyramid[1].parent[cells])
        return torch.cat([descriptors[0][rows], context], 1)

    def _context(self, near: Tensor, far: Tensor, parent: Tensor) -> Tensor:
        return self.norm(torch.cat([near, gather(far, parent[:, None])], 1))

    def _cell_features(self, pyramid: Pyramid, descriptors: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Run the U-Net, and return its two finest levels."""
        stages = cast(list[_Stage], list(self.stages))
        x, skips = descriptors[0], []
        for stage, level, described in zip(stages, pyramid[1:], descriptors[1:], strict=True):
            x = stage.descend(x, described, level)
            skips.append(x)
        for depth in reversed(range(len(self.unpool))):
            level = pyramid[depth + 1]
            context = gather(self.unpool[depth](skips[depth + 1]), level.parent[:, None])
            skips[depth] = stages[depth].ascend(skips[depth] + context, level)
        return skips[0], skips[1]

    def quantise(self) -> None:
        """Make the convolutions multiply integers, for inference on a CPU. They are most of the network's work."""
        for module in list(self.modules()):
            for name, layer in module.named_children():
                if isinstance(layer, GatherLinear):
                    setattr(module, name, Int8GatherLinear(layer.weight, layer.bias))
