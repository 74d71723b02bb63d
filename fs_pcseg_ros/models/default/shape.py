"""The shape network: a sparse U-Net that gives each voxel a unit vector for the kind of thing it is part of."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from ...geometry.chunks import in_batches
from ...geometry.pyramid import Pyramid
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
        x, skips = descriptors[0], []
        for stage, level, described in zip(self.stages, pyramid[1:], descriptors[1:], strict=True):
            x = stage.pool(x, level.children) + stage.read(described)
            for block in stage.down:
                x = block(x, level.neighbours)
            skips.append(x)
        for depth in reversed(range(len(self.unpool))):
            level = pyramid[depth + 1]
            skips[depth] = skips[depth] + self.unpool[depth](skips[depth + 1]).index_select(0, level.parent)
            for block in self.stages[depth].up:
                skips[depth] = block(skips[depth], level.neighbours)

        def point_network(described: Tensor, parent: Tensor) -> Tensor:
            near, far = skips[0].index_select(0, parent), skips[1].index_select(0, pyramid[1].parent[parent])
            features = self.head(torch.cat([described, self.norm(torch.cat([near, far], 1)).to(described.dtype)], 1))
            return nn.functional.normalize(features, dim=1, eps=1e-4)

        chosen = slice(None) if rows is None else rows
        return in_batches(point_network, descriptors[0][chosen], pyramid[0].parent[chosen])
