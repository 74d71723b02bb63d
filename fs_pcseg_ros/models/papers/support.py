"""What a paper's model keeps of an example: rows of its features without colour, and then with."""

import torch
from torch import Tensor

from ...geometry.sampling import spread
from ..negatives import sides, unlike
from ..support import Support
from .features import Features, directions

_MARKED = 1024  # the most marked voxels that are kept
_NEARBY = 512  # the most unmarked voxels that are kept from the same chunks
_ANYWHERE = 1536  # the most unmarked voxels that are kept from the whole cloud
_ALIKE = 0.8  # an unmarked voxel with this similarity to the marked ones is not taken as background


def summarise(
    features: Features, share: Tensor, backgrounds: dict[bool, Tensor], exhaustive: bool, negative: bool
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

    def rows(values: Tensor, coloured: bool) -> tuple[Tensor, Tensor]:
        marked, unmarked, generic = values[inside], values[outside], backgrounds[coloured]
        if negative or (exhaustive and len(unmarked)):
            return marked, unmarked
        for candidates in (unmarked, generic):
            kept = candidates[unlike(directions(candidates, generic), directions(marked, generic), _ALIKE)]
            if len(kept):
                break
        return marked, kept

    # These networks mix colour into every feature, so a query without colour needs the example encoded without.
    parts = [rows(features.plain(), False)]
    parts += [rows(features.values, True)] if features.coloured else []
    marked, unmarked = zip(*parts, strict=True)
    return Support(marked, unmarked, negative, taken)
