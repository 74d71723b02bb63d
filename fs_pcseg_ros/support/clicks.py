"""Selection by pointing.

The voxels around a click that closely resemble it are the core of its object. Membership then diffuses from the core
along the surface: it crosses seams badly, and drains away where the features differ. Whatever ends up more in than out
is selected. A lid of another colour is thus kept, and a like-coloured neighbour is not.
"""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from ..errors import InputError
from ..geometry.prepare import Prepared
from ..models.interface import Features
from ..runtime.device import upload
from .seams import smoothness

MAX_CLICKS = 100
_REACH = 3.0  # voxels from a click to the nearest surface; but at least
_LEAST_REACH = 0.05  # m
_ROUNDS, _STEPS, _DRAIN = 2, 100, 0.15

# Similarities, as margins above the model's own threshold for one object. Each fades in over `_SOFT`.
_CONSIDERED, _DRAINING, _FEEDING, _SOFT = -0.4, -0.15, 0.02, 0.03
# The core's margin, and the crease that is a seam. Things on a table are convex and touch each other. Furniture is
# full of creases, and mostly stands apart.
_SMALL_THINGS, _FURNITURE = (0.07, 0.13), (0.02, 0.3)


def check_clicks(clicks: ArrayLike) -> np.ndarray:
    positions = np.asarray(clicks, np.float64)
    if positions.ndim != 2 or positions.shape[1] != 3 or not 0 < len(positions) <= MAX_CLICKS:
        raise InputError(f"clicks must be 1 to {MAX_CLICKS} points (x, y, z), not an array of shape {positions.shape}")
    return positions


def select_clicked(cloud: Prepared, features: Features, clicks: ArrayLike) -> Tensor:
    """(N,) booleans. Each click, given in the cloud's frame, adds its object to the selection."""
    seeds = _voxels_under(cloud, check_clicks(clicks))
    likeness, neighbours = features.likeness(), cloud.pyramid[0].neighbours
    selected = torch.zeros_like(cloud.voxels.counts, dtype=torch.bool)
    for seed in seeds:
        selected[_object_at(seed, cloud, *likeness, neighbours)] = True
    return selected[cloud.voxels.of_point]


def points_under(cloud: Prepared, positions: np.ndarray) -> Tensor:
    """For each click, the index of a point of the voxel under it."""
    return torch.cat([(cloud.voxels.of_point == seed).nonzero()[0] for seed in _voxels_under(cloud, positions)])


def _voxels_under(cloud: Prepared, positions: np.ndarray) -> list[Tensor]:
    voxels, seeds = cloud.voxels, []
    targets = voxels.to_grid((upload(positions, voxels.shift.device) - cloud.points.middle).float())
    for position, target in zip(positions.tolist(), targets, strict=True):
        distance, nearest = (voxels.centroids[1:] - target).norm(dim=1).min(0)
        if not distance <= max(_REACH, _LEAST_REACH / voxels.size):
            raise InputError(
                f"there is nothing at {position}: the nearest surface is {distance * voxels.size:.2f} m away"
            )
        seeds.append(nearest[None] + 1)
    return seeds


def _object_at(seed: Tensor, cloud: Prepared, vectors: Tensor, one_object: float, neighbours: Tensor) -> Tensor:
    """The rows of the object that the voxel `seed` is part of."""
    voxels = cloud.voxels
    core, crease = _SMALL_THINGS if voxels.size < 0.03 else _FURNITURE

    # All further work is on the voxels that could belong, numbered anew. The null voxel stays as row 0.
    considered = _connected(seed, vectors @ vectors[seed[0]] - one_object > _CONSIDERED, neighbours)
    rows = considered.index_fill(0, seed.new_zeros(1), True).nonzero()[:, 0]
    renumbered = considered.cumsum(0).int() * considered
    seed, vectors, neighbours = renumbered[seed].long(), vectors[rows], renumbered[neighbours[rows]]
    eye = None if cloud.scene.view_direction is None else voxels.to_grid(cloud.points.viewpoint)
    smooth = smoothness(voxels.centroids[rows], neighbours, eye, crease, seed)

    region = _connected(seed, vectors @ vectors[seed[0]] - one_object > core, neighbours * (smooth > 0.3))
    for _ in range(_ROUNDS):
        # The clicked voxel is one part of its object. What it has gathered describes the whole of it better.
        margin = vectors @ normalize(vectors[region].mean(0), dim=0) - one_object
        region = _connected(seed, _diffuse(seed, region, margin, neighbours, smooth) > 0.5, neighbours)
    return rows[region]


def _diffuse(seed: Tensor, region: Tensor, margin: Tensor, neighbours: Tensor, smooth: Tensor) -> Tensor:
    """Each voxel's membership, from 0 to 1, by Jacobi's iteration."""
    links = smooth * torch.exp(-(((margin[:, None] - margin[neighbours]) / 0.3) ** 2))
    links[:, 13] = 0  # a voxel's own place among its neighbours
    feed = (torch.sigmoid((margin - _FEEDING) / _SOFT) * region).index_fill_(0, seed, 100)
    # The drain scales with a voxel's links, so that a hollow such as a mug's inside fills from its rim.
    total = feed + (links.sum(1) + 1e-6) * (1.0001 + _DRAIN * torch.sigmoid((_DRAINING - margin) / _SOFT))
    links, feed, member = links / total[:, None], (feed / total)[:, None], region.float()[:, None]
    for _ in range(_STEPS):
        member = embedding_bag(neighbours, member, per_sample_weights=links, mode="sum").add_(feed)
    return member[:, 0]


def _connected(seed: Tensor, allowed: Tensor, neighbours: Tensor) -> Tensor:
    """The seed, and the allowed voxels that can be reached from it. The search advances a whole front at a time."""
    unvisited, front = allowed.index_fill(0, seed, False), seed
    unvisited[:1] = False
    reached = torch.zeros_like(allowed)
    while len(front):
        reached[front] = True
        touched = neighbours[front].flatten()
        front = touched[unvisited[touched]].unique()
        unvisited[front] = False
    return reached
