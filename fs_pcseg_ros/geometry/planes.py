"""Plane fits from summed moments, in closed form. Everything here has its components first: (components, n)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from .constants import axes


class Planes(NamedTuple):
    """Least-squares planes through n sets of points."""

    mean: Tensor  # (3, n)
    scatter: Tensor  # (6, n) the covariance over its trace: xx yy zz xy yz zx
    facing: Tensor  # (6, n) n n^T for the normal n; blurred where there is no single normal
    thickness: Tensor  # (n,) about the standard deviation along the normal
    breadth: Tensor  # (n,) 0 for a line, 1/4 for a disc, 1/3 for a ball


def moments(xyz: Tensor) -> Tensor:
    """(10, n): 1, x y z, xx yy zz xy yz zx. Sums of these are all that a plane fit needs."""
    return torch.cat([torch.ones_like(xyz[:1]), xyz, _products(xyz)])


def fit_planes(sums: Tensor, blur: float | Tensor) -> Planes:
    """Fit a plane to each column of summed `moments`.

    `blur` is a variance added along every axis, which keeps the fit of one or two points finite.
    """
    averages = sums[1:] / sums[:1].clamp_min(1)
    mean = averages[:3]
    covariance = averages[3:] - _products(mean)
    covariance[:3].clamp_min_(0).add_(blur)
    trace = covariance[:3].sum(0)
    scatter = covariance / trace
    xx, yy, zz, xy, yz, zx = scatter
    # The adjugate has the covariance's eigenvectors, and weighs the thinnest direction most.
    adjugate = torch.stack(
        [
            yy * zz - yz * yz,
            zz * xx - zx * zx,
            xx * yy - xy * xy,
            yz * zx - xy * zz,
            zx * xy - yz * xx,
            xy * yz - zx * yy,
        ]
    )
    breadth = adjugate[:3].sum(0).clamp_min(1e-6)
    facing = (adjugate / breadth).clamp(-1, 1)
    thinnest = (xx * facing[0] + xy * facing[3] + zx * facing[5]).clamp_min(0)
    return Planes(mean, scatter, facing, (thinnest * trace).sqrt(), breadth)


def apply(symmetric: Tensor, vectors: Tensor) -> Tensor:
    """(6, n) symmetric matrices times (3, n) vectors."""
    diagonal, off = symmetric[:3], symmetric[3:]
    return diagonal * vectors + off * vectors.roll(-1, 0) + (off * vectors).roll(1, 0)


def normals_of(planes: Planes) -> Tensor:
    """(3, n) unit normals, of either sign, by power iteration."""
    normals = axes(planes.facing.device)[planes.facing[:3].argmax(0)].T
    for _ in range(3):
        normals = normalize(apply(planes.facing, normals), dim=0)
    return normals


def _products(xyz: Tensor) -> Tensor:
    return torch.cat([xyz * xyz, xyz * xyz.roll(-1, 0)])
