"""What the default model keeps of an example: a sample of the features on either side of its selection."""

from typing import NamedTuple

from torch import Tensor

from ...geometry.sampling import spread
from .features import Features

MARKED, UNMARKED = 512, 1536  # rows kept
_ALIKE_WEIGHTS = (1.0, 1.0, 0.5)
_ALIKE = {True: 0.86, False: 0.9}  # the similarity of a look-alike, with colour and without


class Support(NamedTuple):
    marked: Features
    unmarked: Features  # those that are known not to be the class
    negative: bool  # the marked ones are not the class either

    def thinned(self, factor: int) -> "Support":
        return Support(self.marked.thinned(factor), self.unmarked.thinned(factor), self.negative)


def summarise(features: Features, share: Tensor, background: Features, exhaustive: bool, negative: bool) -> Support:
    """`share` is how much of each voxel is marked."""
    inside = share >= share.max().clamp_max(1) / 2  # a thing smaller than a voxel still gets one
    marked = features.rows(spread(inside.nonzero()[:, 0], MARKED))
    outside = spread((~inside).nonzero()[1:, 0], 0 if negative else UNMARKED)  # row 0 is the null voxel
    unmarked = features.rows(outside)
    if not (negative or len(outside)):  # a cut-out
        unmarked, exhaustive = Features(background.parts[: len(features.parts)]), False
    return Support(marked, unmarked if exhaustive else _unlike(unmarked, marked), negative)


def _unlike(candidates: Features, marked: Features) -> Features:
    """Someone who marks one of five chairs has not said that the other four are background."""
    weights = _ALIKE_WEIGHTS if marked.coloured else (1.0,)
    similarity = candidates.joined(weights) @ marked.joined(weights).T
    return candidates.rows(similarity.topk(min(3, marked.count)).values.mean(1) < _ALIKE[marked.coloured])
