"""How long and how hard the default model is trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    steps: int
    scenes_per_step: int
    learning_rate: float = 4e-3
    weight_decay: float = 0.03
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.steps, self.scenes_per_step) < 1:
            raise ValueError(f"steps and scenes_per_step must be at least 1: {self}")


RECIPES = {
    "short": Recipe(steps=4800, scenes_per_step=6),  # made the shipped weights
    "long": Recipe(steps=30_000, scenes_per_step=12),
}
