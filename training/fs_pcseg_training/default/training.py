"""Trains the default model's shape network: from nothing on generated scenes, or further on a data set."""

import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models import DefaultModel
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.default.config import Tuning
from fs_pcseg_ros.models.default.encoder import Encoder, ImageModelSource
from fs_pcseg_ros.models.default.shape import ShapeConfig, ShapeNet
from fs_pcseg_ros.models.hub import find_image_model
from fs_pcseg_ros.runtime.allocator import keep_freed_memory
from fs_pcseg_ros.runtime.device import precision

from ..data.dataset import Dataset
from ..data.mixture import labels_of
from ..data.shapes.catalogue import CREDIT
from ..distributed import Team
from ..loop import Task
from ..recipe import Recipe, Schedule
from .background import sample_background
from .episodes import EpisodeLoss, Truth
from .examples import Example, Examples, Scenes, dataset_scenes, generated_scenes, joined_truth, side_by_side
from .narrowing import imitate, with_head
from .objective import FAMILIES, UNSCORED, CosineObjective

_IMPRINTED = 128  # examples from each stream
_IMITATED = 400  # examples on which a narrower head learns to do what the wider one did
_PREFETCHED = 24  # examples of up to 6 MB, that the workers of a stream together keep ready in shared memory


class Pretraining(Task):
    network: ShapeNet

    def __init__(
        self, start: Checkpoint | None, schedule: Schedule, recipe: Recipe, team: Team, image_model: Path | None
    ) -> None:
        super().__init__()
        if not schedule.steps:
            raise InputError("the recipe sets no steps for the default model; `short` and `long` do")
        if start and start.method != DefaultModel.METHOD:
            raise InputError(f"the default model cannot start from a {start.method} checkpoint")
        find_image_model(image_model)  # the checkpoint needs it, so fail before the first step
        self.start, self.schedule, self.steps = start, schedule, schedule.steps
        self.recipe, self.team, self.image_model = recipe, team, image_model
        torch.manual_seed(recipe.seed)
        self.network = DefaultModel.network_of(start).float() if start else ShapeNet(ShapeConfig())
        self.narrows = recipe.head_width not in (None, self.network.config.head)
        if recipe.head_width and self.narrows:
            self.network = with_head(self.network, recipe.head_width)
        self.sources: list[Scenes] = [partial(generated_scenes, recipe.generate)]
        families = [family for family in FAMILIES if set(family).isdisjoint(recipe.generate.apart)]
        generated = CosineObjective(self.network.config.features, labels_of(recipe.generate), families)
        self.objectives = nn.ModuleList([generated])
        self.tuning = DefaultModel.tuning_of(start) if start else Tuning()

    def begin(self, step: int, dtype: torch.dtype) -> None:
        keep_freed_memory()
        cores = max(1, len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        workers = max(1, cores // 2 if self.team.device.type == "cpu" else cores - 1)
        torch.set_num_threads(max(1, cores - workers))
        torch.multiprocessing.set_sharing_strategy("file_system")  # the default holds a file open for each tensor
        each = -(-workers // len(self.sources))
        seed = self.recipe.seed, step, self.team.rank
        streams = (Examples(scenes, seed, dtype, self.recipe.generate) for scenes in self.sources)
        self.per_stream = -(-self.schedule.batch // len(self.sources))  # scenes in a step
        on_gpu = self.team.device.type == "cuda"
        together = self.per_stream if on_gpu else 1  # On a CPU, one scene's work stays in the cache.
        loader = partial(
            DataLoader,
            batch_size=together,
            collate_fn=side_by_side,
            num_workers=each,
            multiprocessing_context="fork",  # The workers then share the modelled shapes, and the settings above.
            prefetch_factor=max(1, _PREFETCHED // (each * together)),
            pin_memory=on_gpu,
        )
        self.streams = [iter(loader(stream)) for stream in streams]
        self.episodes = [EpisodeLoss(self.tuning.matcher) for _ in self.streams]
        if self.start and step == 0:
            if self.narrows:
                self._imitate_head(self.start, dtype)
            for stream, objective in zip(self.streams, self.objectives, strict=True):
                assert isinstance(objective, CosineObjective)
                with torch.no_grad(), precision(self.team.device, dtype):
                    features, truth = self.score(stream, _IMPRINTED)
                    objective.imprint(features.flatten(0, 1), truth.categories.flatten())

    def _imitate_head(self, start: Checkpoint, dtype: torch.dtype) -> None:
        device = self.team.device
        wide = DefaultModel.network_of(start).float().to(device)
        inputs, scenes = [], 0
        with torch.no_grad():
            while scenes < _IMITATED:
                pyramid, descriptors, rows, _ = next(self.streams[0]).to(device)
                with precision(device, dtype):
                    inputs.append(wide.head_inputs(pyramid, descriptors, rows[rows > 0]).float())
                scenes += len(rows)
            features = wide.head(torch.cat(inputs))
        imitate(self.network.head, torch.cat(inputs), features)

    def forward(self, step: int) -> tuple[Tensor, Tensor]:
        losses, accuracies = [], []
        for stream, objective, episodes in zip(self.streams, self.objectives, self.episodes, strict=True):
            assert isinstance(objective, CosineObjective)
            features, truth = self.score(stream, self.per_stream)
            with torch.autocast(self.team.device.type, enabled=False):
                loss, named = objective(features.flatten(0, 1), truth.categories.flatten())
                loss = loss / truth.categories.numel()
                if self.recipe.episode_weight:
                    loss = loss + self.recipe.episode_weight * episodes(features, truth, objective.family_of)
            losses.append(loss)
            accuracies.append(named / (truth.categories != UNSCORED).sum())
        return torch.stack(losses).mean(), torch.stack(accuracies).mean()

    def score(self, stream: Iterator[Example], count: int) -> tuple[Tensor, Truth]:
        """The (scenes, rows, channels) features of the stream's next `count` scenes, or of a few more."""
        features: list[Tensor] = []
        truths = []
        while sum(map(len, features)) < count:
            pyramid, descriptors, rows, truth = next(stream).to(self.team.device)
            features.append(self.network(pyramid, descriptors, rows.flatten()).float().unflatten(0, rows.shape))
            truths.append(truth)
        return torch.cat(features), joined_truth(truths)

    def checkpoint(self) -> Checkpoint:
        without = self.recipe.generate.without
        images = ImageModelSource(self.image_model)
        encoder = Encoder(deepcopy(self.network), self.team.device, images, self.tuning.smoothing)
        note = self.start.trained_on if self.start else "generated scenes only"
        if self.recipe.generate.shapes and CREDIT not in note:
            note += f", with models from {CREDIT}"
        made = DefaultModel.checkpoint(self.network, sample_background(encoder, without), self.tuning, note)
        unseen = [name for name in without if not self.start or name in self.start.config.get("unseen", ())]
        recipe = {
            "seed": self.recipe.seed,
            "schedule": asdict(self.schedule),
            "generate": asdict(self.recipe.generate),
            "head_width": self.recipe.head_width,
            "episode_weight": self.recipe.episode_weight,
        }
        if self.start:  # whatever it had seen, it has seen still
            made = replace(made, config=self.start.config | made.config)
        return replace(made, config=made.config | {"recipe": recipe, "unseen": unseen})


class FineTuning(Pretraining):
    """Half of the examples are still generated, so that the network keeps what it knows of everything else."""

    def __init__(
        self,
        start: Checkpoint,
        dataset: Dataset,
        fold: int | None,
        recipe: Recipe,
        team: Team,
        image_model: Path | None,
    ) -> None:
        super().__init__(start, recipe.train, recipe, team, image_model)
        self.dataset, self.fold = dataset, fold
        classes = dataset.classes
        held_out = [] if fold is None else classes.tested(fold)
        self.sources.append(
            partial(dataset_scenes, dataset, held_out + [*map(classes.names.index, classes.unlabelled)])
        )
        self.objectives.append(CosineObjective(self.network.config.features, classes.names))

    def checkpoint(self) -> Checkpoint:
        made = super().checkpoint()
        provenance, note = self.dataset.description.provenance(self.fold, self.start)
        return replace(made, config=made.config | provenance, trained_on=note)
