"""This is the papers' k-nearest-neighbour search.

The Triton kernel rounds the points to float16, and keeps only the best two of every 64th column. It finds over 97%
of the true neighbours, and the next nearest in place of the others.
"""

from torch import Tensor

from ..geometry.neighbours import search_dtype, smallest, squared_distances
from .dispatch import WithKernel


@WithKernel
def nearest(points: Tensor, valid: Tensor, count: int) -> Tensor:
    """Return the (B, n, count) neighbours of (B, n, D) points, in no order. Each point is among its own."""
    return smallest(squared_distances(points, valid, search_dtype(points.device)), count)
