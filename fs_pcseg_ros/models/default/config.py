"""The default model's tuned constants. A checkpoint that lacks one gets the value here."""

from dataclasses import dataclass, field

from ..config import ClickConfig, GroupingConfig


@dataclass(frozen=True)
class Blend:
    """How the regression treats one kind of scene."""

    weights: tuple[float, ...]  # of shape, and then of appearance and colour, or of intensity
    ridge: float
    threshold: float  # the score above which a voxel is of the class
    least_score: float  # a class is scaled up until its own examples score this, on average
    narrow: float = 0.0  # taken from the threshold of a class that has only seen single objects, and not all of a kind
    ridge_decay: float = 0.0  # the ridge of appearance is divided by this power of the number of exhaustive examples


@dataclass(frozen=True)
class Likeness:
    """When two voxels count as alike."""

    weights: tuple[float, ...]  # of shape, appearance and colour
    threshold: float  # on the cosine of their weighted features


@dataclass(frozen=True)
class SupportConfig:
    """Which of an example's voxels are kept."""

    marked_rows: int = 512
    unmarked_rows: int = 1536
    alike_in_colour: Likeness = Likeness((1.0, 1.0, 0.5), 0.92)  # such unmarked voxels are not taken as negatives
    alike_in_shape: Likeness = Likeness((1.0,), 0.85)
    floor_share: float = 0.25  # a selection with less of itself at floor level is not the floor


@dataclass(frozen=True)
class AdaptationConfig:
    """How a class is solved again on a scan, from what it has found there."""

    rows: int = 2048  # of the scan's voxels
    sure_margin: float = 0.1  # a voxel that scores this much above the threshold counts as half an example
    softness: float = 0.03  # the width over which that fades in
    ridge: float = 7e-3
    own_score: float = 0.7  # the new map is scaled until those examples score this, on average
    most_gain: float = 14.0  # but by no more than this
    share: float = 0.7  # of the new map, in the final score
    few_rows: float = 2.0  # a class that found only so many of the rows gives it a quarter of that share


@dataclass(frozen=True)
class MatcherConfig:
    """The regression of each class, and the scale of its scores."""

    # Things on a table differ in their colours. A camera shows only a part of a thing's shape, but a true image of it.
    # A scan has all of the shape, but its images are only rendered from its points.
    tabletop: Blend = Blend((0.7, 2.0, 1.5), ridge=3.5e-3, threshold=0.39, least_score=0.8)
    depth_view: Blend = Blend((0.65, 2.0, 0.4), ridge=0.014, threshold=0.42, least_score=0.85, narrow=0.045)
    scan: Blend = Blend((1.6, 2.0, 0.55), ridge=4e-3, threshold=0.39, least_score=0.75, narrow=0.035, ridge_decay=1.25)
    shape_only: Blend = Blend((1.0,), ridge=6e-3, threshold=0.48, least_score=0.72)
    with_intensity: Blend = Blend((1.0, 0.8), ridge=6e-3, threshold=0.48, least_score=0.72)
    adaptation: AdaptationConfig = AdaptationConfig()

    positive_weight: float = 0.3  # of a class's marked voxels, beside 1 for its unmarked ones
    rivals: int = 4  # how many other classes, the most similar ones, serve as negatives
    rival_weight: float = 0.125  # of each one's marked voxels
    kept_score: float = 0.99  # the share of its score on its own examples that rivals must leave a class
    correction_weight: float = 0.04  # of each correction's marked voxels
    same_similarity: float = 0.98  # a correction whose mean is this similar to its class's has no weight
    similarity_fade: float = 0.05  # it has its full weight once it is less similar by this
    added_gain: float = 0.76  # on the scores from all of a class's examples, where each marks only one object

    many_shots: float = 0.1  # added to the threshold as exhaustive examples accumulate, and the class scores higher
    other_sensor: float = 0.07  # taken from the threshold where only one of query and examples is a camera's
    saturation: float = 0.2  # of a score's margin, so that no voxel outvotes the rest of its surface

    # With these two, the logit of a margin is that of the share of such points that really are of the class.
    sharpness: float = 2.3
    background_margin: float = 0.6


@dataclass(frozen=True)
class SmoothingConfig:
    """How scores spread along surfaces. Each change is the one that weakens a link by a factor of e."""

    normal_change: float = 0.63
    shape_change: float = 0.24
    colour_change: float = 0.09
    own_share: float = 0.005  # of a cell's own score that each step puts back. It lets scores reach about 14 cells
    steps: int = 14
    detail: float = 0.6  # the share of a voxel's difference from its cell that is kept, so that edges stay sharp


@dataclass(frozen=True)
class Tuning:
    """All of the constants that belong to a set of weights."""

    support: SupportConfig = SupportConfig()
    matcher: MatcherConfig = MatcherConfig()
    smoothing: SmoothingConfig = SmoothingConfig()
    click: ClickConfig = field(default_factory=ClickConfig)
    grouping: GroupingConfig = field(default_factory=GroupingConfig)
    one_object_in_colour: Likeness = Likeness((1.0, 1.0, 0.7), 0.78)
    one_object_in_shape: Likeness = Likeness((1.0,), 0.8)
