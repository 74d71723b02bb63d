"""Finds the parts of a coloured cloud that are unlit, or that the colour camera does not cover."""

from torch import Tensor

from ...geometry.pyramid import Pyramid
from ...geometry.scene import DARK_LEVEL

_DEPTH = 3  # the pyramid's level of cells that are eight voxels wide
_LIT_PER_DARK = 32  # a region is dark if it has this many dark voxels for each lit one


def unlit_voxels(rgb: Tensor, pyramid: Pyramid) -> Tensor:
    """(V,): the dark voxels that are part of a wide dark region. A black thing among lit ones is just black."""
    dark = rgb.amax(1) < DARK_LEVEL / 255
    cell = pyramid[0].parent
    for level in pyramid[1:_DEPTH]:
        cell = level.parent[cell]
    neighbours = pyramid[_DEPTH].neighbours
    votes = cell.new_zeros(len(neighbours)).index_add_(0, cell, dark * (1 + _LIT_PER_DARK) - _LIT_PER_DARK)
    votes[:1] = 0
    region = votes[neighbours].sum(1) > 0
    for _ in range(2):  # the region's edge is that far from the cells that have only darkness around them
        region = region[neighbours].any(1)
    return dark & region[cell]
