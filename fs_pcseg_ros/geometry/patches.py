"""Small planar patches of a cloud. Their normals show which ways its floors and walls face."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..runtime.dense import exact_dense
from .planes import fit_planes, moments, normals_of
from .points import SAMPLE

_PATCHES = 384
_RADIUS = 0.2  # of a patch, as a share of the cloud's radius, in a sample of SAMPLE points
_FLAT_THICKNESS = 0.06  # the standard deviation along the normal that still counts as flat, as a share of that radius
_MIN_BREADTH = 0.08  # a narrower patch is a line, such as one ring of a lidar, and has no normal
_MIN_POINTS = 8
_MAX_DISTANCE = 30  # cloud radii; float32 could not resolve a patch that is farther out


class Patches(NamedTuple):
    """Planes fitted around the first points of a sample."""

    normals: Tensor  # (n, 3) unit vectors, of either sign
    flatness: Tensor  # (n,) from 0 to 1


def fit_patches(sample: Tensor, cloud_radius: float | Tensor) -> Patches:
    """Fit patches to (n, 3) points around the cloud's middle. A larger sample gives smaller patches."""
    radius = _RADIUS * min(1, SAMPLE / len(sample)) ** 0.5
    sample = (sample / cloud_radius).clamp(-_MAX_DISTANCE, _MAX_DISTANCE)
    of_point = moments(sample.T)
    squared_lengths = of_point[4:7].sum(0)
    # |a - b|^2 < r^2 is tested as |b|^2 - 2 a.b < r^2 - |a|^2, which needs only one matrix.
    inside = exact_dense(pad(-2 * sample[:_PATCHES], (0, 1), value=1), torch.cat([sample, squared_lengths[:, None]], 1))
    inside.lt_(radius**2 - squared_lengths[:_PATCHES, None])
    sums = exact_dense(inside, of_point).T.contiguous()
    planes = fit_planes(sums, blur=1e-6)
    has_normal = (planes.breadth > _MIN_BREADTH) & (sums[0] >= _MIN_POINTS)
    flatness = torch.exp(-((planes.thickness / (_FLAT_THICKNESS * radius)) ** 2))
    return Patches(normals_of(planes).T, flatness * has_normal)
