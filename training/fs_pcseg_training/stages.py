"""The two stages of training, for any model: which task each is, and what makes two runs the same run."""

import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models import DefaultModel, find_checkpoint
from fs_pcseg_ros.models.checkpoint import Checkpoint

from .data.dataset import Dataset
from .default import training as default
from .loop import Run, Task, fit
from .papers.episodic import Episodic
from .papers.pretraining import Pretraining
from .recipe import Recipe


def pretrain(
    model: str,
    start: str | Path | None,
    dataset: Dataset | None,
    fold: int | None,
    recipe: Recipe,
    run: Run,
    image_model: Path | None = None,
) -> None:
    run.check()
    checkpoint = _read(start, run)
    task: Task
    if model == DefaultModel.METHOD:
        if dataset or fold is not None:
            raise InputError("the default model pretrains on scenes that it generates; `train` fine-tunes it on yours")
        task = default.Pretraining(checkpoint, recipe.pretrain, recipe, run.team, image_model)
    elif dataset and not start:
        task = Pretraining(dataset, fold, recipe, run.team)
    else:
        raise InputError(f"pretraining {model} needs a prepared data set, and starts from nothing")
    fit(task, run, _identity("pretrain", model, checkpoint, dataset, fold, recipe))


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
    checkpoint = _read(start or (model if model == DefaultModel.METHOD else None), run)
    if checkpoint and fold is not None and checkpoint.config.get("data", {}).get("name") == dataset.description.name:
        tested = {dataset.classes.names[c] for c in dataset.classes.tested(fold)}
        if leaked := sorted(tested.intersection(checkpoint.config["trained_classes"])):
            raise InputError(f"{start} was trained on {', '.join(leaked)}, which fold {fold} is to test")
    task: Task
    if checkpoint and model == DefaultModel.METHOD:
        task = default.FineTuning(checkpoint, dataset, fold, recipe, run.team, image_model)
    else:
        task = Episodic(model, checkpoint, dataset, fold, recipe, run.team)
    fit(task, run, _identity("train", model, checkpoint, dataset, fold, recipe))


def _read(start: str | Path | None, run: Run) -> Checkpoint | None:
    return run.team.leaders(Checkpoint.load(find_checkpoint(start)) if start and run.team.leads else None)


def _identity(
    stage: str, model: str, start: Checkpoint | None, dataset: Dataset | None, fold: int | None, recipe: Recipe
) -> dict[str, Any]:
    origin = start and zlib.crc32(b"".join(tensor.numpy().tobytes() for tensor in start.tensors.values()))
    inputs = {"starting checkpoint": origin, "data set": dataset and dataset.checksum, "fold": fold}
    return {"stage": stage, "model": model, **inputs, "recipe": asdict(recipe)}
