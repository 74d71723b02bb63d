"""What a head is given, and what it must do."""

from typing import NamedTuple

from torch import Tensor, nn

from ....geometry.columns import Blocks
from ..settings import Settings


class Groups(NamedTuple):
    """Support features, by what they are examples of: a class, or a background. E is the number of episodes."""

    features: Tensor  # (E, G, S, D)
    valid: Tensor  # (E, G, S)
    share: Tensor  # (E, G) the share of its support blocks' points that each group has
    weights: Tensor | None = None  # (E, G, S) each row's weight in its group's mean; by default all are equal

    def mean(self) -> Tensor:
        """The (E, G, D) mean feature of each group."""
        weights = self.valid.float() if self.weights is None else self.valid * self.weights
        return (self.features.float() * weights[..., None]).sum(2) / weights.sum(2, keepdim=True).clamp_min(1e-12)


class Head(nn.Module):
    """Scores each point of a query against each group of support features."""

    # A class is far rarer in a whole scene than in an episode. There it must beat its background by this many logits.
    BACKGROUND_MARGIN = 0.0

    def __init__(self, settings: Settings, width: int) -> None:
        super().__init__()
        self.settings = settings

    def prepare(self, groups: Groups, thinning: int = 1) -> tuple[Tensor, ...]:
        """All the work that depends on the supports alone. Each tensor has a row for each episode."""
        raise NotImplementedError

    def forward(self, prepared: tuple[Tensor, ...], features: Tensor, blocks: Blocks) -> Tensor:
        """(B, n, G) logits for (B, n, D) features. Here `prepared` has a row for each of the B blocks."""
        raise NotImplementedError

    def in_scene(self, prepared: tuple[Tensor, ...], features: Tensor, blocks: Blocks) -> Tensor:
        """As `forward`, for a block of a whole scene, where there may be any number of groups."""
        return self(prepared, features, blocks)

    def bytes_per_block(self, prepared: tuple[Tensor, ...], points: int) -> int:
        """Estimate the memory that `in_scene` takes for one block of so many points."""
        return 4 * points * prepared[0][0].numel()
