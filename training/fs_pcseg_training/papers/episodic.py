"""The whole network learns from episodes of the training classes."""

import logging
from copy import deepcopy

import torch
from torch import Tensor, nn

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models import ENCODER
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.papers import METHODS, Network, PaperModel

from ..data.batches import assemble, draw
from ..data.dataset import Dataset
from ..data.episodes import Episodes
from ..distributed import Team
from ..evaluation.blocks import count_blocks, network_labeller
from ..evaluation.scores import mean_iou
from ..recipe import Recipe
from .augment import augment
from .backgrounds import sample_backgrounds
from .task import BlockTask, loss_and_accuracy

_VALIDATIONS = 20  # in a run: every 2,000 of the papers' 40,000 steps

_log = logging.getLogger(__name__)


class Episodic(BlockTask):
    """Episodic training, with the cross-entropy of the queries as its loss."""

    network: Network
    best_score: Tensor

    def __init__(
        self, method: str, start: Checkpoint | None, dataset: Dataset, fold: int | None, recipe: Recipe, team: Team
    ) -> None:
        """`start` is a pretrained encoder, or a whole model to train further."""
        super().__init__(dataset, fold, recipe, recipe.train, team)
        self.method = method
        self.start = start
        rules = recipe.episodes
        self.episodes = Episodes(self.holding, self.classes, rules.ways, rules.shots)
        if scarce := [dataset.classes.names[c] for c in self.episodes.scarce if self.holding[:, c].any()]:
            _log.warning("too few blocks to train on: %s", ", ".join(scarce))
        self.network = Network(recipe.model)
        if start:
            _start_from(start, self.network)
            if start.method == ENCODER and recipe.normalise_encoder:
                self.network.embedding.encoder.normalise_first_level()
        if rules.select_on_test_classes:
            tested = Episodes(self.holding, dataset.classes.tested(fold), rules.ways, rules.shots)
            self.validation = tested.for_testing(None, recipe.seed + 1)
            self.best = deepcopy(self.network).requires_grad_(False)
            self.register_buffer("best_score", torch.tensor(-1.0))

    def encoder(self) -> nn.Module:
        return self.network.embedding.encoder if self.start else nn.Module()

    def forward(self, step: int) -> tuple[Tensor, Tensor]:
        rng, thinning = self.start_step(step)
        rules, how = self.recipe.episodes, self.recipe.augment
        episodes = [self.episodes.for_training(rng, rules.absent, rules.balance) for _ in range(self.schedule.batch)]
        drawn = draw(self.bank, episodes, rules.sampler, 1 / thinning, how.thin)
        batch = assemble(augment(drawn, how, together=len(episodes[0].members)), episodes, thinning)
        return loss_and_accuracy(self.network(batch.blocks, batch.masks), batch.answers)

    def after(self, done: int) -> dict[str, float]:
        due = done == self.steps or done % -(-self.steps // _VALIDATIONS) == 0
        if not (due and self.recipe.episodes.select_on_test_classes):
            return {}
        labeller = network_labeller(deepcopy(self.network).folded(), self.team.device)
        counts = count_blocks(labeller, self.bank, self.validation, "paper", self.team)
        score = self.team.leaders(mean_iou(counts, self.validation))
        if score > self.best_score:
            self.best.load_state_dict(self.network.state_dict())
            self.best_score.fill_(score)
        return {"test_class_miou": score}

    def checkpoint(self) -> Checkpoint:
        rules = self.recipe.episodes
        network = self.best if rules.select_on_test_classes else self.network
        config, note = self.described(self.start)
        note += "; with the papers' sampler, which leaks the label" if rules.sampler == "paper" else ""
        note += "; chosen on the test classes" if rules.select_on_test_classes else ""
        backgrounds = sample_backgrounds(network, self.bank, self.recipe.seed)
        return PaperModel.checkpoint(self.method, network, backgrounds, config, note)


def _start_from(start: Checkpoint, network: Network) -> None:
    if start.method not in (ENCODER, *METHODS):
        raise InputError(f"a paper's method cannot start from a {start.method} model")
    try:
        if start.method == ENCODER:
            network.embedding.encoder.load_state_dict(start.tensors)
        else:
            network.load_state_dict(PaperModel.network_of(start).state_dict())
    except RuntimeError as error:
        raise InputError(
            f"the {start.method} checkpoint to start from has other layers than this model; "
            "pretrain with the same --model and settings"
        ) from error
