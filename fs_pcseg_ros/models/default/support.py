"""Which rows of an example's features the default model keeps."""

from torch import Tensor

from ...geometry.sampling import spread
from ..negatives import sides, unlike
from ..support import Rows, Support
from .config import Likeness, SupportConfig
from .features import joined, take


def summarise(
    features: Rows,
    share: Tensor,
    at_floor: Tensor,
    background: Rows,
    config: SupportConfig,
    *,
    exhaustive: bool,
    negative: bool,
) -> Support:
    """`share` is how much of each voxel is marked, and `at_floor` whether it is at the floor's level.

    `background` stands in for the surroundings of a cut-out.
    """
    inside, outside = sides(share)
    outside = spread(outside, 0 if negative else config.unmarked_rows)
    marked = take(features, spread(inside, config.marked_rows))
    unmarked = take(features, outside)
    if not (negative or len(outside)):
        generic = background[: len(features)]
        unmarked = take(generic, _unlike(generic, marked, config.alike_in_shape))
    elif not exhaustive:
        coloured = len(features) == len(config.alike_in_colour.weights)
        kept = _unlike(unmarked, marked, config.alike_in_colour if coloured else config.alike_in_shape)
        # A pallet's top can look just like the floor. But what is marked above the floor is not the floor.
        above_floor = at_floor[inside].float().mean() < config.floor_share
        unmarked = take(unmarked, kept | (at_floor[outside] & above_floor))
    return Support(marked, unmarked, negative, exhaustive=exhaustive and len(outside) > 0)


def _unlike(candidates: Rows, marked: Rows, alike: Likeness) -> Tensor:
    return unlike(joined(candidates, alike.weights), joined(marked, alike.weights), alike.threshold)
