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


@dataclass(frozen=True)
class MeshConfig:
    """How an object is compared with the views of a mesh. Weights are in logits."""

    bias: float = 2.3
    shape: float = 15.0  # the weight of the Hellinger distance between their `point_pairs`
    larger: float = 7.0  # the weight of being larger than the view, along each main axis, as the log of the ratio
    smaller: float = 1.5  # this weighs less, since a thing may be partly hidden
    sharp_range: float = 90.0  # voxels from the sensor; farther off, a camera's noise blurs the shape
    noise: float = 2.4  # what is allowed for that, for each such range beyond it, up to half of one
    mean: float = 0.35  # the weight of its voxels' mean logit
    most_mean: float = 2.0  # a mean logit that is farther from 0 says no more
    hues: float = 4.0  # the weight of the hues that they have in common, where both have colour
    usual_hues: float = 0.6  # the share that counts neither for it nor against it, since the light differs
    runner_up: float = 1.5  # the weight of matching worse than the best proposal of its class


@dataclass(frozen=True)
class GroupingConfig:
    """How voxels are grouped into objects, and how those are judged. Weights and thresholds are in logits."""

    # Regions, in a close view
    region_levels: tuple[float, ...] = (0.93, 0.75, 0.55)  # the mean affinity at which merging stops, at each level
    kind_level: int = 1  # the level whose regions are the objects of a kind
    whole_region: float = 0.25  # a class that claims more than this share of a region gets all of it

    # Joining and parting
    size_tolerance: float = 1.2  # pieces are joined up to this multiple of the examples' length and height
    widest_gap: float = 0.3  # that is bridged, as a share of that size
    crowd_length: float = 1.5  # a piece that is this many times as long as the examples may be several objects

    # An object of a kind. Differences in size are natural logarithms of ratios.
    least_voxels: int = 3  # a smaller piece is background
    kind_bias: float = -0.8
    kind_mean: float = 0.4  # the weight of its voxels' mean logit
    kind_peak: float = 0.3  # the weight of their highest logit
    kind_crumb: float = 0.7  # the weight of having less surface than both the example and the largest object found
    kind_sparse: float = 0.6  # the weight of having fewer than `enough_voxels`
    enough_voxels: int = 150
    kind_hollow: float = 3.0  # in a close view, the weight of its voxels having less than `enough_fill`
    enough_fill: float = 0.35  # of the points that a surface would put there
    kind_longer: float = 1.2  # the weight of being longer than the example
    kind_shorter: float = 0.1  # the weight of being shorter
    kind_taller: float = 0.2  # the weight of being taller
    label_threshold: float = -1.5  # below this, its voxels are background
    object_threshold: float = -1.1  # below this, they keep their label but are no object

    # An object of a specific class
    promising_logit: float = -1.5  # regions are found around the voxels that score above this
    proposing_logit: float = -3.2  # a region is compared with the examples if its mean logit is above this
    product_bias: float = 2.4
    product_mean: float = 0.6  # the weight of its voxels' mean logit
    most_mean: float = 2.0  # a higher mean logit adds nothing, since a look-alike reaches it too
    longer: float = 2.7  # the weight of being longer than the example, along its own main axis
    wider: float = 4.0  # the same along its second axis
    outsize: float = 10.0  # the weight of being larger along both, by more than another view of it could be
    view_change: float = 0.15  # by how much that is
    narrower: float = 1.6  # this weighs less, since a thing may be partly hidden
    less_surface: float = 1.6  # the weight of showing less surface than the example
    hues: float = 11.0  # the weight of having no hue in common with the example
    brightness: float = 1.3  # the weight of having no brightness in common with it
    variety: float = 20.0  # the weight of being plainer or more varied in colour
    without_colour: float = 1.3  # taken in place of those three, where either has no colour
    unbounded: float = 0.4  # taken from a proposal that follows the scores and not the seams
    runner_up: float = 0.5  # the weight of matching worse than the best proposal of its class
    sure: float = 1.5  # proposals above this are all equally good
    product_threshold: float = -1.2  # below this, it is background

    mesh: MeshConfig = MeshConfig()

    # Corrections
    correction: float = 7.0  # the weight of resembling a correction more than any example
    correction_reach: float = 1.5  # an object that resembles a correction less than by this is not affected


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
