"""What each command of `fs-pcseg-train` does with its options."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models import DefaultModel
from fs_pcseg_ros.models.papers import METHODS
from fs_pcseg_ros.runtime.staging import check_outputs, write_json

from . import stages
from .data.classes import load_classes
from .data.dataset import Dataset, Description, Source, write_dataset
from .data.sources import attmpti, folder, generated, s3dis, scannet
from .default.affinity import train_affinity
from .distributed import join_team
from .evaluation.evaluate import Test
from .evaluation.evaluate import evaluate as evaluate_model
from .loop import Run
from .papers import conversion
from .recipe import Recipe, load_recipe
from .reproduce import Table
from .reproduce import reproduce as reproduce_table
from .tables import TABLES, method_rows


def affinity(options: Namespace) -> None:
    if min(options.scenes, options.steps) < 1:
        raise InputError("--scenes and --steps must be at least 1")
    check_outputs([options.output])
    loss = train_affinity(options.output, options.model, options.scenes, options.steps)
    print(f"Wrote {options.output}, at a loss of {loss:.3f}")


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
    test = Test(
        protocol=options.protocol,
        fold=options.fold,
        ways=options.ways,
        shots=options.shots,
        episodes=options.episodes,
        seed=options.seed,
        block_rule=options.block_rule,
        shuffle=options.shuffle,
        colour=not options.no_colour,
        marking=options.teach,
        specific=options.specific,
        load=options.load_episodes,
        save=options.save_episodes,
    )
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
    layout = TABLES[options.table]
    for model in options.models or ():
        _check_model(model, (*METHODS,))
    wanted = Table(
        rows=method_rows(*options.models) if options.models else layout.rows,
        protocols=options.protocols,
        folds=options.folds or range(len(dataset.classes.folds)),
        ways=options.ways or layout.ways,
        shots=options.shots or layout.shots,
        recipe=options.recipe,
        changes=_changes(options),
        episodes=options.episodes,
    )
    with join_team(options.device) as team:
        text = reproduce_table(wanted, dataset, options.output, team)
        if team.leads:
            print(text)


def convert(options: Namespace) -> None:
    if options.output.exists() and not options.overwrite:
        raise InputError(f"{options.output} exists; --overwrite replaces it")
    data = Description(_data_name(options), load_classes(options.classes))
    checkpoint = conversion.convert(options.input, options.model, data, options.fold, options.set)
    checkpoint.save(options.output)
    print(f"Wrote {options.output}: {checkpoint.method}, trained on {checkpoint.trained_on}")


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
    name = _data_name(options)
    if options.source == "attmpti":
        return attmpti.find(options.input, name, load_classes(options.classes))
    if not options.classes:
        return folder.find(options.input, name, None, options.label_field, besides=[])
    classes = load_classes(options.classes)
    return folder.find(options.input, name, classes, options.label_field, besides=[Path(options.classes).resolve()])


def _data_name(options: Namespace) -> str:
    """Data is named after its list of classes, or else after its folder."""
    if options.classes:
        name = Path(options.classes).stem.lower().removesuffix("-benchmark")
    else:
        name = options.input.resolve().name
    return "own data" if name == "generated" else name  # that name vouches for where a checkpoint's data came from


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
