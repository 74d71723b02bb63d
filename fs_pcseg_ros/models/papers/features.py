"""What a paper's model knows about each voxel."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import normalize

from ...geometry.columns import Columns


@dataclass(frozen=True)
class Features:
    """The embedding of each voxel of a cloud."""

    values: Tensor  # (V, D)
    columns: Columns
    coloured: bool
    plain: Callable[[], Tensor]  # the values as they are without colour, computed on first use

    @property
    def chunks(self) -> int:
        return len(self.columns)


def directions(rows: Tensor, around: Tensor) -> Tensor:
    """Unit vectors from the mean of `around`. Features share a large offset, which would make them all look alike."""
    return normalize(rows.float() - around.float().mean(0), dim=1)
