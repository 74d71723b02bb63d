"""The heights of a cloud's floor and of its highest surface, from the heights of a sample of its points."""

import torch
from torch import Tensor

_OUTLIER_SHARE = 0.01  # of the points lie below the floor's height, and as many above the top's
_SEARCHED_SHARE = 0.4  # of the points, from the lowest up, are searched for the floor's layer
_MIN_LAYER_SHARE = 0.03  # of the points make a layer
_RELATIVE_THICKNESS = 0.04  # of a layer, as a share of the cloud's radius, since wide ground is less even
_THICKNESS_LIMITS = (0.04, 0.15)  # m
_MAX_SHARE_BELOW = 0.1  # with more of the points below it, a layer is a table or a platform
_MIN_LAYER_RADIUS = 0.5  # m, as a root mean square; a smaller layer may be a table too
_MIN_CONTRAST = 1.5  # a floor has this many times the points of all that is below it, and of the layer above it
_SCENE_HEIGHT = 0.5  # m
_MIN_SCENE_SHARE = 0.1  # of the points are that high above a floor; a table that was cut out has none above its top
_STRAY_DEPTH = 2.0  # thicknesses below the layer, from which on a point is left out
_ENTROPY_NEIGHBOURS = 16  # points, in order of height, whose spread measures the density there


def floor_height(sample: Tensor, up: Tensor) -> Tensor:
    """(): the height of the floor along `up`, in the coordinates of the (n, 3) `sample`.

    It is a low quantile of the heights. Points far below a wide, flat layer are left out first: they are reflections,
    pits, stairs or noise.
    """
    count = len(sample)
    radius = sample.norm(dim=1).median()
    all_heights = sample @ up
    heights, order = all_heights.topk(1 + int(_SEARCHED_SHARE * count), largest=False)

    # Each of the lowest points is tried as the underside of a layer, and the fullest layer is taken.
    undersides = heights[: 1 + int(_MAX_SHARE_BELOW * count)]
    thickness = (_RELATIVE_THICKNESS * radius).clamp(*_THICKNESS_LIMITS)
    sizes = torch.searchsorted(heights, undersides + thickness) - torch.arange(len(undersides), device=up.device)
    size, first = sizes.max(0, keepdim=True)
    underside = heights.index_select(0, first)

    weights = ((heights >= underside) & (heights < underside + thickness)) / size.clamp_min(1)
    lowest = sample.index_select(0, order)
    variance = weights @ (lowest - lowest.T @ weights).square().sum(1)
    is_wide = (size >= _MIN_LAYER_SHARE * count) & (variance > _MIN_LAYER_RADIUS**2)
    below = torch.searchsorted(heights, underside - thickness / 2)
    just_above = torch.searchsorted(heights, underside + 2 * thickness) - first - size
    bears_a_scene = (all_heights > underside + _SCENE_HEIGHT).float().mean() > _MIN_SCENE_SHARE
    is_floor = is_wide & bears_a_scene & (size > _MIN_CONTRAST * torch.maximum(below, just_above))

    left_out = torch.searchsorted(heights, underside - _STRAY_DEPTH * thickness) * is_floor
    return heights.index_select(0, left_out + int(_OUTLIER_SHARE * count))[0]


def top_height(sample: Tensor, up: Tensor) -> Tensor:
    """(): the height of the highest surface along `up`."""
    return (sample @ up).topk(1 + int(_OUTLIER_SHARE * len(sample))).values[-1]


def height_entropy(ascending: Tensor, resolution: float = 1e-3) -> Tensor:
    """(k,): the entropy of each row of (k, n) sorted heights, up to a constant. Level floors make it small.

    Layers that are thinner than `resolution` count no more than those of that thickness.
    """
    count = ascending.shape[1]
    step = min(_ENTROPY_NEIGHBOURS, count - 1)
    gaps = ascending[:, step:] - ascending[:, : count - step]
    return (gaps + resolution).log().mean(1)
