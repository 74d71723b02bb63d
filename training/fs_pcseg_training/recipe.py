"""Recipes: how a model is set up and trained. They are YAML files, and the shipped ones are in `recipes/`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, with_config

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models.papers import METHODS, Settings
from fs_pcseg_ros.scenes import CATEGORIES

from .data.bank import BlockRule
from .data.batches import Sampler
from .documents import STRICT, checked, read_yaml

RECIPES = Path(__file__).parent / "recipes"
Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Schedule:
    """The length and the optimiser of one stage: the keys `pretrain` and `train`."""

    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None  # passes over the blocks; used where `steps` is not set
    batch: PositiveInt = 1  # blocks, episodes or scenes, in each process
    optimiser: Literal["adam", "muon"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    encoder_learning_rate: NonNegativeFloat | None = None  # for the pretrained layers; by default, learning_rate
    weight_decay: NonNegativeFloat = 0.0
    plateaus: NonNegativeInt = 0  # equal stretches, each at half the rate of the last. 0: warm up, hold, fall to zero
    clip: PositiveFloat | None = None  # the gradient's norm is clipped to this
    coarse: Share = 0.0  # this share of the steps comes first, and uses a quarter of the points and neighbours
    mixed_precision: bool = True


@dataclass(frozen=True)
class EpisodeRules:
    """How training episodes are drawn: the key `episodes`."""

    ways: PositiveInt = 2
    shots: PositiveInt = 1
    sampler: Sampler = "uniform"
    block_rule: BlockRule = "attmpti"
    absent: Share = 0.0  # this share of the queries is drawn from all blocks, and so mostly lacks the classes
    balance: Share = 1.0  # 1 draws all classes equally often, 0 as often as they occur
    select_on_test_classes: bool = False  # keep the checkpoint that is best on them, as the papers do

    def __post_init__(self) -> None:
        if self.sampler == "paper" and self.absent:
            raise InputError("the paper sampler needs the class in every query, so absent must be 0")
        if self.sampler != "paper" and self.select_on_test_classes:
            raise InputError("select_on_test_classes is only for comparison with the papers, with sampler: paper")


@dataclass(frozen=True)
class Augmentation:
    """The augmentation of the papers' blocks: the key `augment`."""

    turn: bool = True  # a random rotation about z
    jitter: NonNegativeFloat = 0.01  # the standard deviation of each point's noise, in block widths
    recolour: NonNegativeFloat = 0.0  # the spread of each block's brightness and tint
    colourless: Share = 0.0  # this share of the episodes, or of the blocks in pretraining, loses its colour
    thin: Annotated[float, Field(ge=0, lt=1)] = 0.0  # a uniform block loses up to this share of its points


@dataclass(frozen=True)
class Generation:
    """The scenes that the default model generates for itself."""

    sweeps: Share = 0.0  # more lidar sweeps, at fine scales
    streets: Share = 0.0  # more lidar sweeps of streets
    roadsides: Share = 0.0  # streets with side roads, crowded sides and dense bushes
    windows: Share = 0.0  # sweeps whose rays pass through cars' windows
    close_ups: Share = 0.0  # camera frames of rooms that are taken from beside the furniture
    cut_outs: Share = 0.05  # single things, with no surroundings
    shapes: Share = 0.0  # things that are models of real ones, in the categories that have such models
    piles: Share = 0.0  # tables on which the goods touch and lean on each other
    artefacts: Share = 0.0  # scenes with mixed pixels, fewer beams, or the smoothing and the gaps of a handheld scan
    scored_voxels: PositiveInt = 2048  # of each example, at most
    showings: PositiveInt = 2  # of each example, some time apart. Making one takes as long as learning from it
    apart: tuple[str, ...] = ()  # categories whose families are dissolved, so that their members are told apart
    relabel: tuple[tuple[str, str], ...] = ()  # labels, each with a pattern for the names of the models that get it
    without: tuple[str, ...] = ()  # categories that are taken out of every scene, to be tested as unseen

    def __post_init__(self) -> None:
        for key, names in (("apart", self.apart), ("without", self.without)):
            if unknown := sorted(set(names) - set(CATEGORIES)):
                raise InputError(f"{key}: the generator has no category {unknown[0]!r}")


@with_config(STRICT)
@dataclass(frozen=True)
class Recipe:
    """A whole recipe, with the values for one model and one data set filled in."""

    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    model: Settings = Settings()  # noqa: RUF009
    normalise_encoder: bool = False  # before episodic training; see `Dgcnn.normalise_first_level`
    pretrain: Schedule = Schedule()
    train: Schedule = Schedule()
    episodes: EpisodeRules = EpisodeRules()
    episode_weight: NonNegativeFloat = 0.0  # of the default model's few-shot loss, beside 1 for naming categories
    head_width: PositiveInt | None = None  # of the default model. One that it starts from is narrowed to this
    augment: Augmentation = Augmentation()
    generate: Generation = Generation()


def load_recipe(source: str | Path, model: str, data: str = "", changes: Sequence[str] = ()) -> Recipe:
    """A shipped recipe by name, or a file. `changes` are like `train.steps=100`, and override the recipe."""
    layers = [{"model": asdict(METHODS[model])}] if model in METHODS else []
    for content in _chain(_locate(source, Path()), ()):
        by_model, by_data = (_section(content.pop(key, None), key, source) for key in ("models", "datasets"))
        if unknown := set(by_model) - {"default", *METHODS}:
            raise InputError(f"{source}: models: there is no model {unknown.pop()!r}")
        layers += [content, _section(by_data.get(data), data, source), _section(by_model.get(model), model, source)]
    return checked(Recipe, reduce(_merged, [*layers, *map(_change, changes)]), f"recipe {source}")


def _locate(source: str | Path, beside: Path) -> Path:
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}
    if not (path := shipped.get(str(source), beside / source)).is_file():
        raise InputError(f"a recipe is {', '.join(shipped)} or a YAML file's path, and there is no file {str(path)!r}")
    return path.resolve()


def _chain(path: Path, later: tuple[Path, ...]) -> list[dict[str, Any]]:
    """The file's content, after that of the recipes that it extends."""
    if path in later:
        raise InputError(f"{path} extends itself")
    content = _section(read_yaml(path), "the recipe", path)
    base = content.pop("extends", None)
    return [*(_chain(_locate(str(base), path.parent), (*later, path)) if base else []), content]


def _section(content: Any, name: str, source: object) -> dict[str, Any]:
    if not isinstance(content, dict | None):
        raise InputError(f"{source}: {name} must hold keys with values")
    return content or {}


def _change(text: str) -> dict[str, Any]:
    keys, equals, value = text.partition("=")
    try:
        if keys and equals:
            return reduce(lambda inner, key: {key: inner}, reversed(keys.strip().split(".")), yaml.safe_load(value))
    except (yaml.YAMLError, ValueError):  # YAML raises the latter for a date that does not exist
        pass
    raise InputError(f"a setting is written like train.steps=100, not {text!r}")


def _merged(base: Any, change: Any) -> Any:
    if isinstance(base, dict) and isinstance(change, dict):
        return base | {key: _merged(base.get(key), value) for key, value in change.items()}
    return change
