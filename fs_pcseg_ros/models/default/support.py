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


class Support(NamedTuple):
    marked: Features
    unmarked: Features  # those that are known not to be the class
    negative: bool  # the marked ones are not the class either

    def thinned(self, factor: int) -> "Support":
        return Support(self.marked.thinned(factor), self.unmarked.thinned(factor), self.negative)


def summarise(features: Features, share: Tensor, background: Features, exhaustive: bool, negative: bool) -> Support:
    """`share` is how much of each voxel is marked. `background` stands in for the surroundings of a cut-out."""
    inside, outside = sides(share)
    marked = features.rows(spread(inside, MARKED))
    unmarked = features.rows(spread(outside, 0 if negative else UNMARKED))
    if not (negative or unmarked.count):
        unmarked = _unlike(Features(background.parts[: len(features.parts)]), marked, *_ALIKE_IN_SHAPE)
    elif not exhaustive:
        unmarked = _unlike(unmarked, marked, *(_ALIKE_IN_COLOUR if marked.coloured else _ALIKE_IN_SHAPE))
    return Support(marked, unmarked, negative)


def _unlike(candidates: Features, marked: Features, weights: tuple[float, ...], alike: float) -> Features:
    return candidates.rows(unlike(candidates.joined(weights), marked.joined(weights), alike))
