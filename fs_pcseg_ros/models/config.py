"""Tuned constants are configuration: they are saved in a checkpoint, beside the weights that they were tuned for."""

from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, TypeVar

Config = TypeVar("Config")


@dataclass(frozen=True)
class SeamConfig:
    """Where a click's selection ends, in one kind of scene."""

    core_margin: float  # how similar to the clicked voxel the object's core must be
    crease: float  # radians for each voxel; a hollow this sharp is a seam between two things


@dataclass(frozen=True)
class ClickConfig:
    """How a click grows into a selection. A margin is a similarity, less the model's threshold for one object."""

    # Things on a table are convex and touch each other. Furniture is full of creases, and mostly stands apart.
    tabletop: SeamConfig = SeamConfig(core_margin=0.07, crease=0.13)
    furniture: SeamConfig = SeamConfig(core_margin=0.02, crease=0.3)
    considered_margin: float = -0.4  # voxels below it are never selected
    draining_margin: float = -0.15  # voxels below it lose membership at each step
    feeding_margin: float = 0.02  # voxels of the core above it gain membership at each step
    softness: float = 0.03  # the width over which draining and feeding fade in
    margin_step: float = 0.3  # a change of margin between neighbours that weakens their link by a factor of e
    core_smoothness: float = 0.3  # the core does not grow across links that are rougher than this
    drain: float = 0.15  # the share of its membership that a draining voxel loses at each step
    rounds: int = 2
    steps: int = 100  # of diffusion, in each round


def overridden(defaults: Config, saved: Mapping[str, Any]) -> Config:
    """The dataclass `defaults`, with the values that a checkpoint has for it. An unknown name is an error."""
    changes = {}
    for name, value in saved.items():
        default = vars(defaults)[name]
        if is_dataclass(default):
            changes[name] = overridden(default, value)
        else:
            changes[name] = type(default)(value)
    return replace(defaults, **changes)  # type: ignore[type-var]
