"""What the default model keeps of an example: a sample of the features on either side of its selection."""

from typing import NamedTuple

from torch import Tensor

from ...geometry.sampling import spread
from ..negatives import sides, unlike
from .features import Features

MARKED, UNMARKED = 512, 1536  # rows kept

# The weights of the features' parts, and the similarity above which two voxels look alike.
_ALIKE_IN_COLOUR = (1.0, 1.0, 0.5), 0.86
_ALIKE_IN_SHAPE = (1.0,), 0.85
_ON_THE_FLOOR = 0.25  # the share of a selection's voxels


class Support(NamedTuple):
    marked: Features
    unmarked: Features  # those that are known not to be the class
    negative: bool  # the marked ones are not the class either

    def thinned(self, factor: int) -> "Support":
        return Support(self.marked.thinned(factor), self.unmarked.thinned(factor), self.negative)


def summarise(
    features: Features, share: Tensor, lowest: Tensor, background: Features, exhaustive: bool, negative: bool
) -> Support:
    """`share` is how much of each voxel is marked, and `lowest` whether it is at the floor's level.

    `background` stands in for the surroundings of a cut-out.
    """
    inside, outside = sides(share)
    outside = spread(outside, 0 if negative else UNMARKED)
    marked, unmarked = features.rows(spread(inside, MARKED)), features.rows(outside)
    if not (negative or unmarked.count):
        generic = Features(background.parts[: len(features.parts)])
        unmarked = generic.rows(_unlike(generic, marked, *_ALIKE_IN_SHAPE))
    elif not exhaustive:
        kept = _unlike(unmarked, marked, *(_ALIKE_IN_COLOUR if marked.coloured else _ALIKE_IN_SHAPE))
        # A pallet's top can look just like the floor. But what is marked above the floor is not the floor.
        unmarked = unmarked.rows(kept | (lowest[outside] & (lowest[inside].float().mean() < _ON_THE_FLOOR)))
    return Support(marked, unmarked, negative)


def _unlike(candidates: Features, marked: Features, weights: tuple[float, ...], alike: float) -> Tensor:
    return unlike(candidates.joined(weights), marked.joined(weights), alike)
