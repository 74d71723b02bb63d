"""What a voxel looks like: the image model's features where it appears, and the colours or intensities around it."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from ...geometry.colour import chromaticity_and_brightness
from ...geometry.constants import octants, per_device
from ...geometry.prepare import Prepared
from ...geometry.pyramid import Pyramid
from ...runtime.device import exact_product

COLOUR_FEATURES = 64
_INTENSITY_BINS = 8


def sample_patches(patches: Tensor, image: Tensor, uv: Tensor, weight: Tensor) -> Tensor:
    """(V, C) unit vectors: (B, rows, columns, C) `patches`, interpolated at each voxel and averaged over its views.

    The other arguments are the fields of `Views`.
    """
    table = normalize(patches.flatten(0, 2), dim=1)
    _, rows, columns, _ = patches.shape
    uv = uv.nan_to_num(0)
    x = (uv[..., :1] * columns - 0.5).clamp(0, columns - 1.001)
    y = (uv[..., 1:] * rows - 0.5).clamp(0, rows - 1.001)
    _, down, right = octants(x.device)[:4].T
    index = (image[..., None] * rows + y.long() + down) * columns + x.long() + right
    shares = weight[..., None] * (1 - (x.frac() - right).abs()) * (1 - (y.frac() - down).abs())
    mixed = embedding_bag(index.flatten(1), table, mode="sum", per_sample_weights=shares.flatten(1).to(table.dtype))
    return mixed.mul_(1 / mixed.norm(dim=1, keepdim=True).clamp_min_(1e-4))


def colour_features(rgb: Tensor, pyramid: Pyramid, dtype: torch.dtype) -> Tensor:
    """(V, COLOUR_FEATURES) whose dot products say how much two neighbourhoods' colour histograms overlap."""
    phases = exact_product(torch.cat(chromaticity_and_brightness(rgb), 1), _frequencies(rgb.device))
    own = torch.cat([phases.cos(), phases.sin()], 1)
    return _summed_around(own, pyramid).to(dtype).index_select(0, pyramid[0].parent)


def intensity_features(cloud: Prepared, dtype: torch.dtype) -> Tensor:
    """(V, bins): a histogram of the intensities around each voxel.

    Lidars report on scales from 1 to 65,535, so each return is taken relative to the cloud's mean.
    """
    points, pyramid = cloud.points, cloud.pyramid
    assert points.intensity is not None
    relative = points.intensity / (points.intensity + points.intensity[points.sample_index].mean())
    place = cloud.voxels.mean((255 * relative).long()) * ((_INTENSITY_BINS - 1) / 255)
    own = (1 - (place[:, None] - torch.arange(_INTENSITY_BINS, device=place.device)).abs()).relu_()
    return normalize(_summed_around(own, pyramid).sqrt_(), dim=1).to(dtype).index_select(0, pyramid[0].parent)


def _summed_around(own: Tensor, pyramid: Pyramid) -> Tensor:
    """For each cell that is two voxels wide, the sum of the rows of the voxels in and beside it, as a unit vector."""
    own[:1] = 0
    cells = embedding_bag(pyramid[1].children, own, mode="sum")
    return normalize(embedding_bag(pyramid[1].neighbours, cells, mode="sum"), dim=1)


@per_device
def _frequencies() -> Tensor:
    """Random Fourier features of a Gaussian kernel: narrow in chromaticity, wide in log brightness."""
    uniform = torch.quasirandom.SobolEngine(4, scramble=True, seed=0).draw(COLOUR_FEATURES // 2)
    return (torch.special.ndtri(uniform) / torch.tensor([0.06, 0.06, 0.06, 0.7])).T
