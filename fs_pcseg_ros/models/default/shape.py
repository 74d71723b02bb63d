"""The shape network: a sparse U-Net that gives each voxel a unit vector for the kind of thing it is part of."""

from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from ...geometry.chunks import in_batches
from ...geometry.pyramid import Level, Pyramid
from ..layers import GatherLinear, Residual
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
        self.read = nn.Linear(CHANNELS, width)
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
            nn.Sequential(nn.LayerNorm(coarse), nn.Linear(coarse, fine)) for fine, coarse in pairwise(config.widths)
        )
        context = config.widths[0] + config.widths[1]
        self.norm = nn.LayerNorm(context)
        self.head = nn.Sequential(
            nn.Linear(context + CHANNELS, config.head),
            nn.ReLU(inplace=True),
            nn.Linear(config.head, config.head),
            nn.ReLU(inplace=True),
            nn.Linear(config.head, config.features),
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

        def point_network(described: Tensor, parent: Tensor) -> Tensor:
            near, far = skips[0].index_select(0, parent), skips[1].index_select(0, pyramid[1].parent[parent])
            features = self.head(torch.cat([described, self.norm(torch.cat([near, far], 1)).to(described.dtype)], 1))
            return nn.functional.normalize(features, dim=1, eps=1e-4)

        chosen = slice(None) if rows is None else rows
        return in_batches(point_network, descriptors[0][chosen], pyramid[0].parent[chosen])
