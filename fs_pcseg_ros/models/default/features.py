"""What the default model knows about each voxel."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...geometry.chunks import count_chunks


@dataclass(frozen=True)
class Features:
    """A row for each voxel, or for some of them. Each part is a unit vector. Shape always comes first."""

    parts: tuple[Tensor, ...]  # shape; or shape, appearance and colour

    @property
    def coloured(self) -> bool:
        return len(self.parts) > 1

    @property
    def count(self) -> int:
        return len(self.parts[0])

    @property
    def chunks(self) -> int:
        return count_chunks(self.count)

    def likeness(self) -> tuple[Tensor, float]:
        return (self.joined((1.0, 1.0, 0.7)), 0.78) if self.coloured else (self.joined((1.0,)), 0.8)

    def rows(self, index: Tensor) -> "Features":
        return Features(tuple(part[index] for part in self.parts))

    def thinned(self, factor: int) -> "Features":
        """The leading rows, in memory of their own."""
        return Features(tuple(part[: -(-self.count // factor)].clone() for part in self.parts))

    def joined(self, weights: tuple[float, ...]) -> Tensor:
        """Float32 unit vectors of as many parts as there are weights."""
        return torch.cat([part.float() * w for part, w in zip(self.parts, unit_weights(weights), strict=False)], 1)


def unit_weights(weights: tuple[float, ...]) -> list[float]:
    """The factors by which `Features.joined` scales each part."""
    length = sum(weight**2 for weight in weights) ** 0.5
    return [weight / length for weight in weights]
