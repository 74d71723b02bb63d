"""What a data set's labels mean, and how its classes are split between training and testing."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import with_config

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.class_lists import read_class_list

from ..documents import STRICT, checked, read_yaml

_LISTS = Path(__file__).parent / "lists"
_MOST_CLASSES = 10_000


@with_config(STRICT)
@dataclass(frozen=True)
class Classes:
    """A data set's class names, and their folds."""

    classes: dict[int, str]  # names by label. A prepared room holds positions in this, not the labels
    background: tuple[str, ...] = ()  # never asked for
    unlabelled: tuple[str, ...] = ()  # never asked for, and not scored in whole scenes
    folds: tuple[tuple[str, ...], ...] = ()  # none: the targets are halved in alphabetical order, as the papers do
    surfaces: tuple[str, ...] = ("floor", "wall", "ceiling")  # never scored as objects

    def __post_init__(self) -> None:
        if not 0 < len(self.classes) <= _MOST_CLASSES:
            raise InputError(f"there must be 1 to {_MOST_CLASSES} classes, not {len(self.classes)}")
        for names in (self.names, sum(self.folds, self.background + self.unlabelled)):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise InputError(f"{repeated[0]!r} is listed twice")
            if unknown := [name for name in names if name not in self.names]:
                raise InputError(f"{unknown[0]!r} is not one of the classes")
        if not self.folds:
            targets = sorted(self.names[i] for i in self.targets)
            halves = tuple(targets[: len(targets) // 2]), tuple(targets[len(targets) // 2 :])
            object.__setattr__(self, "folds", tuple(filter(None, halves)))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.classes.values())

    @property
    def targets(self) -> list[int]:
        return [i for i, name in enumerate(self.names) if name not in self.background + self.unlabelled]

    def tested(self, fold: int | None) -> list[int]:
        """With no fold, every target is both trained on and tested."""
        if fold is None:
            return self.targets
        if not 0 <= fold < len(self.folds):
            raise InputError(f"the folds are 0 to {len(self.folds) - 1}; there is no fold {fold}")
        return [self.names.index(name) for name in self.folds[fold]]

    def trained(self, fold: int | None) -> list[int]:
        return [i for i in self.targets if fold is None or i not in self.tested(fold)]

    def positions(self, labels: np.ndarray) -> np.ndarray:
        values, inverse = np.unique(labels, return_inverse=True)
        position = {label: i for i, label in enumerate(self.classes)}
        if unknown := [value for value in values.tolist() if value not in position]:
            raise InputError(f"the label {unknown[0]} is not in the list of classes")
        return np.array([position[value] for value in values.tolist()], np.int16)[inverse].reshape(labels.shape)


def load_classes(source: str | Path) -> Classes:
    """One of `lists/` by name, a YAML file of `Classes`, or a text file with a class on each line."""
    path = next((p for p in _LISTS.iterdir() if p.stem == str(source).lower()), Path(source))
    content: Any = read_yaml(path) if path.suffix.lower() in (".yaml", ".yml") else read_class_list(path)
    if not (isinstance(content, dict) and "classes" in content):
        content = {"classes": content}
    if isinstance(content["classes"], list):
        content["classes"] = dict(enumerate(content["classes"]))
    return checked(Classes, content, path)
