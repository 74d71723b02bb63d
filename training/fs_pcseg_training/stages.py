"""The two stages of training, for any model: which task each is, and what makes two runs the same run."""

import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fs_pcseg_ros.models import DefaultModel, find_checkpoint
from fs_pcseg_ros.models.checkpoint import Checkpoint

from .data.dataset import Dataset
from .default import training as default
from .loop import Run, Task, fit
from .papers.episodic import Episodic
from .papers.pretraining import Pretraining
from .recipe import Recipe


def pretrain(
    model: str, dataset: Dataset | None, fold: int | None, recipe: Recipe, run: Run, image_model: Path | None = None
) -> None:
    run.check()
    task: Task
    if model == DefaultModel.METHOD:
        if dataset or fold is not None:
            raise ValueError("the default model pretrains on scenes that it generates; `train` fine-tunes it on yours")
        task = default.Pretraining(recipe.pretrain, recipe.seed, run.team, image_model)
    elif dataset:
        task = Pretraining(dataset, fold, recipe, run.team)
    else:
        raise ValueError(f"pretraining {model} needs a prepared data set")
    fit(task, run, _identity("pretrain", model, dataset, fold, recipe))


def train(
    model: str,
    start: str | Path | None,
    dataset: Dataset,
    fold: int | None,
    recipe: Recipe,
    run: Run,
    image_model: Path | None = None,
) -> None:
    """Without a `start`, the default model starts from its shipped weights, and the others from nothing."""
    run.check()
    path = find_checkpoint(start or model) if start or model == DefaultModel.METHOD else None
    checkpoint = run.team.leaders(Checkpoint.load(path) if path and run.team.leads else None)
    if checkpoint and fold is not None and checkpoint.config.get("data", {}).get("name") == dataset.description.name:
        tested = {dataset.classes.names[c] for c in dataset.classes.tested(fold)}
        if leaked := sorted(tested.intersection(checkpoint.config["trained_classes"])):
            raise ValueError(f"{start} was trained on {', '.join(leaked)}, which fold {fold} is to test")
    task: Task
    if checkpoint and model == DefaultModel.METHOD:
        task = default.FineTuning(checkpoint, dataset, fold, recipe, run.team, image_model)
    else:
        task = Episodic(model, checkpoint, dataset, fold, recipe, run.team)
    origin = checkpoint and zlib.crc32(b"".join(t.numpy().tobytes() for t in checkpoint.tensors.values()))
    fit(task, run, _identity("train", model, dataset, fold, recipe) | {"starting checkpoint": origin})


def _identity(stage: str, model: str, dataset: Dataset | None, fold: int | None, recipe: Recipe) -> dict[str, Any]:
    data = dataset and dataset.checksum
    return {"stage": stage, "model": model, "data set": data, "fold": fold, "recipe": asdict(recipe)}
