"""Trains the default model's shape network: from nothing on generated scenes, or further on a data set."""

import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.chunks import CHUNK
from fs_pcseg_ros.models import DefaultModel
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.default.config import Tuning
from fs_pcseg_ros.models.default.encoder import Encoder, ImageModelSource
from fs_pcseg_ros.models.default.shape import ShapeConfig, ShapeNet
from fs_pcseg_ros.models.hub import find_image_model
from fs_pcseg_ros.runtime.device import precision
from fs_pcseg_ros.scenes import CATEGORIES

from ..data.dataset import Dataset
from ..distributed import Team
from ..loop import Task
from ..recipe import Recipe, Schedule
from .background import sample_background
from .examples import Example, Examples, Scenes, dataset_scenes, generated_scenes
from .objective import FAMILIES, CosineObjective

_IMPRINTED = 64  # examples from each stream
_PREFETCHED = 24  # examples of up to 11 MB, that the workers of a stream together keep ready in shared memory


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
        self.sources: list[Scenes] = [partial(generated_scenes, recipe.generate)]
        self.objectives = nn.ModuleList([CosineObjective(self.network.config.features, CATEGORIES, FAMILIES)])

    def begin(self, step: int, dtype: torch.dtype) -> None:
        cores = max(1, len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        workers = max(1, cores // 2 if self.team.device.type == "cpu" else cores - 1)
        torch.set_num_threads(max(1, cores - workers))
        torch.multiprocessing.set_sharing_strategy("file_system")  # the default holds a file open for each tensor
        each = -(-workers // len(self.sources))
        streams = (Examples(scenes, (self.recipe.seed, step, self.team.rank), dtype) for scenes in self.sources)
        ahead, pinned = max(2, _PREFETCHED // each), self.team.device.type == "cuda"
        loader = partial(DataLoader, batch_size=None, num_workers=each, prefetch_factor=ahead, pin_memory=pinned)
        self.streams = [iter(loader(stream)) for stream in streams]
        if self.start and step == 0:
            for stream, objective in zip(self.streams, self.objectives, strict=True):
                assert isinstance(objective, CosineObjective)
                with torch.no_grad(), precision(self.team.device, dtype):
                    objective.imprint(*map(torch.cat, zip(*self.features(stream, _IMPRINTED), strict=True)))

    def forward(self, step: int) -> tuple[Tensor, Tensor]:
        results, rows, each = [], 0, -(-self.schedule.batch // len(self.streams))
        for stream, objective in zip(self.streams, self.objectives, strict=True):
            for features, categories in self.features(stream, each):
                with torch.autocast(features.device.type, enabled=False):
                    results.append(objective(features, categories))
                rows += len(categories)
        loss, correct = (torch.stack(column).sum() for column in zip(*results, strict=True))
        return loss / (CHUNK * len(results)), correct / rows

    def features(self, stream: Iterator[Example], count: int) -> Iterator[tuple[Tensor, Tensor]]:
        for example in islice(stream, count):
            pyramid, descriptors, rows, categories = example.to(self.team.device)
            yield self.network(pyramid, descriptors, rows).float(), categories

    def checkpoint(self) -> Checkpoint:
        without = self.recipe.generate.without
        tuning = DefaultModel.tuning_of(self.start) if self.start else Tuning()
        images = ImageModelSource(self.image_model)
        encoder = Encoder(deepcopy(self.network), self.team.device, images, tuning.smoothing)
        made = DefaultModel.checkpoint(
            self.network, sample_background(encoder, without), tuning, "generated scenes only"
        )
        unseen = [name for name in without if not self.start or name in self.start.config.get("unseen", ())]
        recipe = {"seed": self.recipe.seed, "schedule": asdict(self.schedule), "generate": asdict(self.recipe.generate)}
        if self.start:  # whatever it had seen, it has seen still
            made = replace(made, config=self.start.config | made.config, trained_on=self.start.trained_on)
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
