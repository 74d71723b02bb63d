"""What the default model knows about each voxel."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from ...geometry.chunks import count_chunks
from ..support import Rows
from .smoothing import Surface


class Variant(NamedTuple):
    """One way to show a camera's image to the image model."""

    mirrored: bool = False
    turns: int = 0  # quarter turns, after any mirroring
    detailed: bool = False  # at a higher resolution than a frame can afford


@dataclass(frozen=True)
class Features:
    parts: Rows  # unit vectors of shape, and then perhaps of appearance and colour, or of intensity
    surface: Surface
    unlit: Tensor | None = None  # (V,) where the colour says nothing. None for a cloud without colour
    patches: dict[Variant, Tensor] = field(default_factory=dict)  # of a camera's image, shared by all voxel sizes

    @property
    def coloured(self) -> bool:
        return len(self.parts) == 3

    @property
    def has_intensity(self) -> bool:
        return len(self.parts) == 2

    @property
    def chunks(self) -> int:
        return count_chunks(len(self.parts[0]))


def take(rows: Rows, index: Tensor) -> Rows:
    return tuple(part[index] for part in rows)


def joined(rows: Rows, weights: tuple[float, ...]) -> Tensor:
    """Concatenate as many parts as there are weights, into float32 unit vectors."""
    parts = rows[: len(weights)]
    widths = [part.shape[1] for part in parts]
    vectors = parts[0].new_empty(len(parts[0]), sum(widths), dtype=torch.float32)
    for columns, part, weight in zip(vectors.split(widths, 1), parts, unit_weights(weights), strict=False):
        columns.copy_(part).mul_(weight)
    return vectors


def unit_weights(weights: tuple[float, ...]) -> list[float]:
    """The factors by which `joined` scales each part."""
    length = sum(weight**2 for weight in weights) ** 0.5
    return [weight / length for weight in weights]
