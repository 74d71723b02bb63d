"""From a model and a data set to a report."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.errors import reading
from fs_pcseg_ros.models import DefaultModel, find_checkpoint
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.papers import METHODS, PaperModel
from fs_pcseg_ros.scenes import CATEGORIES

from ..data.bank import Bank, BlockRule
from ..data.batches import Sampler
from ..data.dataset import Dataset
from ..data.episodes import Episode, Episodes
from ..distributed import Team
from .blocks import Labeller, count_blocks, network_labeller, segmenter_labeller
from .episode_lists import load_episodes, save_episodes
from .report import Report
from .scenes import Marking, Teaching, count_scenes, scenes_holding
from .scores import class_iou, false_rates, interval, mean_iou, object_scores

Protocol = Literal["uniform", "paper", "scene"]
LEAK = "the protocol `paper` draws a query's points by their labels; its scores serve only to compare with the papers"


@dataclass(frozen=True)
class Test:
    """The protocol and the episodes of an evaluation."""

    protocol: Protocol = "uniform"
    fold: int | None = None  # None: the one that the checkpoint held out of this data, or else all classes
    ways: int = 2
    shots: int = 1
    episodes: int | None = None  # None: 100 for each combination of classes, or 100 in all for scenes
    seed: int = 0
    block_rule: BlockRule = "attmpti"
    shuffle: bool = False  # the paper sampler's rows, whose order gives the label away
    colour: bool = True
    marking: Marking = "class"
    specific: bool = False
    load: Path | None = None
    save: Path | None = None

    def __post_init__(self) -> None:
        if self.shuffle and self.protocol != "paper":
            raise InputError("only the protocol `paper` has an order of points to shuffle")
        if (self.marking != "class" or self.specific) and self.protocol != "scene":
            raise InputError("only the protocol `scene` teaches single objects or specific classes")

    @property
    def description(self) -> str:
        options = {
            "shuffled": self.shuffle,
            "no colour": not self.colour,
            f"taught by one {self.marking}": self.marking != "class",
            "specific": self.specific,
        }
        return ", ".join([self.protocol, *(name for name, chosen in options.items() if chosen)])


def evaluate(model: str, dataset: Dataset, test: Test, team: Team, image_model: Path | None = None) -> Report:
    path = find_checkpoint(model)
    checkpoint = Checkpoint.load(path)
    about = dataset.description
    names = dataset.classes.names
    same_data = checkpoint.config.get("data", {}).get("name") == about.name
    fold = checkpoint.config["fold"] if test.fold is None and same_data else test.fold
    caveats = [LEAK] if test.protocol == "paper" else []

    # Points are drawn on the CPU, so that an episode is the same on every machine.
    bank = None if test.protocol == "scene" else Bank(dataset, torch.device("cpu"))
    members = bank.names if bank else dataset.names
    holding = bank.holding(test.block_rule) if bank else scenes_holding(dataset, test.marking)
    if test.load:
        episodes = load_episodes(test.load, names, members, holding)
        if bank and any(len(episode.queries) != len(episode.classes) for episode in episodes):
            raise InputError(f"{test.load}: an episode of blocks has one query for each way")
    else:
        source = Episodes(holding, dataset.classes.tested(fold), test.ways, test.shots)
        count = test.episodes if bank or test.episodes is not None else 100
        episodes = source.for_testing(count, test.seed, others=0 if bank else test.ways)
    if test.save and team.leads:
        save_episodes(test.save, episodes, names, members)

    if bank and checkpoint.method in METHODS:
        with reading(path):
            network = PaperModel.network_of(checkpoint).folded().to(team.device)
        counts = _count_blocks(network_labeller(network, team.device), bank, episodes, test, team)
    else:
        with closing(Segmenter(model, str(team.device), image_model=image_model)) as segmenter:
            if bank:
                counts = _count_blocks(segmenter_labeller(segmenter, about), bank, episodes, test, team)
            else:
                teaching = Teaching(test.marking, test.specific, test.colour)
                counts = count_scenes(segmenter, dataset, episodes, team, teaching)

    iou = {names[c]: value for c, value in class_iou(counts, episodes).items()}
    object_f1, box_iou = object_scores(counts, episodes)
    if left_out := [names[c] for c in dataset.classes.tested(fold) if names[c] not in iou]:
        caveats.append(f"in no episode, and so not in the mean: {', '.join(left_out)}")
    if seen := [name for name in iou if name in _trained_classes(checkpoint)]:
        caveats.append(f"the model was trained on classes named {', '.join(seen)}; these are not unseen")
    if checkpoint.config.get("recipe", {}).get("episodes", {}).get("select_on_test_classes"):
        caveats.append("the checkpoint was chosen on the test classes")
    return Report(
        model=Path(model).name,
        method=checkpoint.method,
        trained_on=checkpoint.trained_on,
        data=about.name,
        protocol=test.description,
        fold=fold,
        ways=len(episodes[0].classes),
        shots=len(episodes[0].supports[0]),
        episodes=len(episodes),
        seed=None if test.load else test.seed,
        miou=mean_iou(counts, episodes),
        interval=interval(counts, episodes),
        iou=iou,
        caveats=caveats,
        object_f1={names[c]: value for c, value in object_f1.items()},
        box_iou={names[c]: value for c, value in box_iou.items()},
        false_rates=false_rates(counts),
    )


def _count_blocks(labeller: Labeller, bank: Bank, episodes: list[Episode], test: Test, team: Team) -> np.ndarray:
    sampler: Sampler = "paper" if test.protocol == "paper" else "uniform"
    return count_blocks(labeller, bank, episodes, sampler, team, shuffle=test.shuffle, colour=test.colour)


def _trained_classes(checkpoint: Checkpoint) -> list[str]:
    generated = CATEGORIES if checkpoint.method == DefaultModel.METHOD else ()
    unseen = checkpoint.config.get("unseen", ())
    return [*(name for name in generated if name not in unseen), *checkpoint.config.get("trained_classes", [])]
