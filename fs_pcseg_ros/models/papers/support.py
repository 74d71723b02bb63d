"""What a paper's model keeps of an example: a sample of the features on either side of its selection."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from ...geometry.columns import Columns
from ...geometry.sampling import spread
from ..negatives import sides, unlike
from .features import Features, directions

_MARKED, _NEARBY, _ANYWHERE = 1024, 512, 1536  # rows kept
_ALIKE = 0.8


class Rows(NamedTuple):
    marked: Tensor
    unmarked: Tensor  # those that are known not to be the class

    def thinned(self, factor: int) -> "Rows":
        return Rows(*(side[: -(-len(side) // factor)].clone() for side in self))


@dataclass(frozen=True)
class Support:
    """These networks mix colour into every feature, so a query without colour needs the example encoded again."""

    in_colour: Rows | None
    plain: Callable[[], Rows]
    share: float  # of the chunks that the selection reaches into
    negative: bool  # the marked rows are not the class either

    def thinned(self, factor: int) -> "Support":
        plain = self.plain
        if self.in_colour is None:
            return replace(self, plain=partial(Rows, *plain().thinned(factor)))
        return replace(self, in_colour=self.in_colour.thinned(factor), plain=lambda: plain().thinned(factor))


def summarise(
    features: Features,
    share: Tensor,
    embed_plain: Callable[[Columns], Tensor],
    backgrounds: dict[bool, Tensor],
    exhaustive: bool,
    negative: bool,
) -> Support:
    """`share` is how much of each voxel is marked. `backgrounds` stand in for the surroundings of a cut-out."""
    columns = features.columns
    inside, outside = sides(share)
    chunk = columns.chunk_of_voxel()
    nearby = outside[torch.isin(chunk[outside], chunk[inside].unique())]
    taken = len(inside) / (len(inside) + len(nearby))
    # The papers' background is the rest of the support's blocks. A whole scene has more kinds of it to offer.
    outside = torch.cat([spread(nearby, _NEARBY), spread(outside, _ANYWHERE)])
    inside, outside = spread(inside, _MARKED), spread(outside, 0 if negative else len(outside))

    def rows(values: Tensor, coloured: bool) -> Rows:
        marked, unmarked, generic = values[inside], values[outside], backgrounds[coloured]
        if negative or (exhaustive and len(unmarked)):
            return Rows(marked, unmarked)
        for candidates in (unmarked, generic):
            kept = candidates[unlike(directions(candidates, generic), directions(marked, generic), _ALIKE)]
            if len(kept):
                break
        return Rows(marked, kept)

    known = rows(features.values, features.coloured)
    if features.coloured:
        return Support(known, cache(lambda: rows(embed_plain(columns), False)), taken, negative)
    return Support(None, partial(Rows, *known), taken, negative)
