"""The shape network: a sparse U-Net that gives each voxel a unit vector for the kind of thing it is part of."""

from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from ...geometry.chunks import in_batches
from ...geometry.pyramid import Level, Pyramid, gather
from ...kernels.dense import dense
from ...kernels.int8 import Int8GatherLinear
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
        return _through(self.down, self.pool(finer, level.children) + self.read(described), level)

    def ascend(self, x: Tensor, level: Level) -> Tensor:
        return _through(self.up, x, level)


def _through(blocks: nn.ModuleList, x: Tensor, level: Level) -> Tensor:
    for block in blocks:
        x = block(x, level.neighbours)
    return x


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
        stages = cast(list[_Stage], list(self.stages))
        x, skips = descriptors[0], []
        for stage, level, described in zip(stages, pyramid[1:], descriptors[1:], strict=True):
            x = stage.descend(x, described, level)
            skips.append(x)
        for depth in reversed(range(len(self.unpool))):
            level = pyramid[depth + 1]
            context = self.unpool[depth](skips[depth + 1]).index_select(0, level.parent)
            skips[depth] = stages[depth].ascend(skips[depth] + context, level)

        # A voxel's context is that of its cell, so that part of the head's first layer is computed once for each cell.
        first = cast(nn.Linear, self.head[0])
        of_descriptors, of_context = (part.contiguous() for part in first.weight.tensor_split([CHANNELS], 1))

        def read_context(near: Tensor, parent: Tensor) -> Tensor:
            context = self.norm(torch.cat([near, gather(skips[1], parent[:, None])], 1))
            return dense(context, of_context, first.bias)

        def point_network(described: Tensor, parent: Tensor) -> Tensor:
            hidden = dense(described, of_descriptors, None).add_(gather(contexts, parent[:, None]))
            features = self.head[1:](hidden).to(described.dtype)
            return nn.functional.normalize(features, dim=1, eps=1e-4)

        contexts = in_batches(read_context, skips[0], pyramid[1].parent)
        chosen = slice(None) if rows is None else rows
        return in_batches(point_network, descriptors[0][chosen], pyramid[0].parent[chosen])

    def quantise(self) -> None:
        """Make the convolutions multiply integers, for inference on a CPU. They are most of the network's work."""
        for module in list(self.modules()):
            for name, layer in module.named_children():
                if isinstance(layer, GatherLinear):
                    setattr(module, name, Int8GatherLinear(layer.weight, layer.bias))
