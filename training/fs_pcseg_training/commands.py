"""What each command of `fs-pcseg-train` does with its options."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models import DefaultModel
from fs_pcseg_ros.models.papers import METHODS
from fs_pcseg_ros.runtime.staging import write_json

from . import stages
from .data.classes import load_classes
from .data.dataset import Dataset, Source, write_dataset
from .data.sources import attmpti, folder, generated, s3dis, scannet
from .distributed import join_team
from .evaluation.evaluate import Test
from .evaluation.evaluate import evaluate as evaluate_model
from .loop import Run
from .recipe import Recipe, load_recipe
from .reproduce import Table
from .reproduce import reproduce as reproduce_table

_TABLES = {
    "capsule": ("protonet", "attprotonet", "mpti", "attmpti", "capsule"),
    "scat": ("protonet", "mpti", "attmpti", "3cat", "scat"),
}


def prepare(options: Namespace) -> None:
    source = _source(options)
    given = {name: value for name in ("block_size", "min_points") if (value := getattr(options, name)) is not None}
    source = replace(source, description=replace(source.description, **given))
    print(f"Wrote {options.output}: {write_dataset(source, options.output)}")


def pretrain(options: Namespace) -> None:
    _run_stage(stages.pretrain, options)


def train(options: Namespace) -> None:
    _run_stage(stages.train, options)


def evaluate(options: Namespace) -> None:
    dataset = Dataset(options.data)
    chosen = {name: getattr(options, name) for name in ("protocol", "fold", "ways", "shots", "episodes", "seed")}
    lists = {"load": options.load_episodes, "save": options.save_episodes}
    test = Test(**chosen, **lists, block_rule=options.block_rule, shuffle=options.shuffle, colour=not options.no_colour)
    with join_team(options.device) as team:
        for path in filter(None, (options.json, options.save_episodes)):
            if team.leaders(path.exists()) and not options.overwrite:
                raise InputError(f"{path} exists; --overwrite replaces it")
        report = evaluate_model(options.model, dataset, test, team, options.image_model)
        if team.leads:
            print(report)
            if options.json:
                write_json(options.json, asdict(report))


def reproduce(options: Namespace) -> None:
    dataset = Dataset(options.data)
    models, folds = options.models or _TABLES[options.paper], options.folds or range(len(dataset.classes.folds))
    for model in models:
        _check_model(model, (*METHODS,))
    wanted = Table(
        models,
        options.protocols,
        folds,
        options.ways,
        options.shots,
        options.recipe,
        _changes(options),
        options.episodes,
    )
    with join_team(options.device) as team:
        text = reproduce_table(wanted, dataset, options.output, team)
        if team.leads:
            print(text)


def _run_stage(stage: Callable[..., None], options: Namespace) -> None:
    dataset = options.data and Dataset(options.data)
    recipe = _recipe(options, dataset)
    with join_team(options.device) as team:
        run = Run(team, options.output, options.overwrite)
        stage(options.model, options.start, dataset, options.fold, recipe, run, options.image_model)


def _source(options: Namespace) -> Source:
    match options.source:
        case "s3dis":
            return s3dis.find(options.input)
        case "scannet":
            return scannet.find(options.input, options.label_table)
        case "generated":
            return generated.find(options.scenes, options.seed)
    name = (
        Path(options.classes).stem.lower().removesuffix("-benchmark")
        if options.classes
        else options.input.resolve().name
    )
    name = "own data" if name == "generated" else name  # that name vouches for where a checkpoint's data came from
    if options.source == "attmpti":
        return attmpti.find(options.input, name, load_classes(options.classes))
    classes, listed = (
        (load_classes(options.classes), [Path(options.classes).resolve()]) if options.classes else (None, [])
    )
    return folder.find(options.input, name, classes, options.label_field, listed)


def _recipe(options: Namespace, dataset: Dataset | None) -> Recipe:
    _check_model(options.model, (DefaultModel.METHOD, *METHODS))
    steps = [] if options.steps is None else [f"{options.name}.steps={options.steps}"]
    return load_recipe(
        options.recipe, options.model, dataset.description.name if dataset else "", _changes(options) + steps
    )


def _changes(options: Namespace) -> list[str]:
    return options.set + ([] if options.seed is None else [f"seed={options.seed}"])


def _check_model(model: str, known: tuple[str, ...]) -> None:
    if model not in known:
        raise InputError(f"the model must be one of {', '.join(known)}, not {model!r}")
