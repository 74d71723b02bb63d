"""What pretraining and episodic training share."""

from dataclasses import asdict
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models.checkpoint import Checkpoint

from ..data.bank import Bank
from ..data.dataset import Dataset
from ..distributed import Team
from ..loop import Task
from ..recipe import Recipe, Schedule

_COARSE = 4  # a coarse step divides the numbers of points and of neighbours by this


class BlockTask(Task):
    """A training on the blocks of a data set, without the classes of one fold."""

    def __init__(self, dataset: Dataset, fold: int | None, recipe: Recipe, schedule: Schedule, team: Team) -> None:
        super().__init__()
        self.dataset = dataset
        self.fold = fold
        self.recipe = recipe
        self.schedule = schedule
        self.team = team
        self.classes = dataset.classes.trained(fold)
        self.bank = Bank(dataset, team.device)
        self.holding = self.bank.holding(recipe.episodes.block_rule)
        self.blocks = np.flatnonzero(self.holding[:, self.classes].any(1))
        if not len(self.blocks):
            raise InputError(f"no block of {dataset.folder} holds enough points of a class to train on")
        if not (schedule.steps or schedule.epochs):
            raise InputError("the recipe sets neither steps nor epochs for this stage")
        self.steps = schedule.steps or ceil((schedule.epochs or 0) * len(self.blocks) / (schedule.batch * team.size))
        torch.manual_seed(recipe.seed)

    def start_step(self, step: int) -> tuple[np.random.Generator, int]:
        """The step's own random numbers, so that a resumed run draws what it would have; and its thinning."""
        rng = np.random.default_rng([self.recipe.seed, self.team.rank, step])
        torch.manual_seed(int(rng.integers(2**62)))
        return rng, _COARSE if step < self.schedule.coarse * self.steps else 1

    def described(self, start: Checkpoint | None = None) -> tuple[dict[str, Any], str]:
        """A checkpoint's configuration, and its note."""
        provenance, note = self.dataset.description.provenance(self.fold, start)
        return provenance | {"recipe": asdict(self.recipe)}, note


def loss_and_accuracy(logits: Tensor, answers: Tensor) -> tuple[Tensor, Tensor]:
    """Answers of -1 are padding."""
    logits, answers = logits.flatten(0, -2).float(), answers.flatten()
    return cross_entropy(logits, answers, ignore_index=-1), (logits.argmax(1) == answers).sum() / (answers >= 0).sum()
