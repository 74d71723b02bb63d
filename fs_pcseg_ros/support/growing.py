"""Grows a clicked voxel into its object.

The voxels around a click that closely resemble it are the core of its object. Membership then diffuses from the core
along the surface: it crosses seams badly, and drains away where the features differ. Whatever ends up more in than out
is selected. A lid of another colour is thus kept, and a like-coloured neighbour is not.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from ..geometry.components import components
from ..geometry.prepare import Prepared
from ..geometry.scene import SceneKind
from ..models.config import ClickConfig
from .seams import smoothness

_SEED_FEED = 100  # far more than a voxel's links can carry away, so that the clicked voxel stays a member


def grow_object(seed: Tensor, cloud: Prepared, vectors: Tensor, threshold: float, config: ClickConfig) -> Tensor:
    """The rows of the object that the voxel `seed` is part of. `vectors` and `threshold` are `Model.likeness`."""
    voxels, neighbours = cloud.voxels, cloud.pyramid[0].neighbours
    seams = config.tabletop if cloud.scene.kind is SceneKind.TABLETOP else config.furniture

    # All further work is on the voxels that could belong, numbered anew. The null voxel stays as row 0.
    considered = _connected(seed, vectors @ vectors[seed[0]] - threshold > config.considered_margin, neighbours)
    rows = considered.index_fill(0, seed.new_zeros(1), True).nonzero()[:, 0]
    renumbered = considered.cumsum(0).int() * considered
    seed = renumbered[seed].long()
    vectors = vectors[rows]
    neighbours = renumbered[neighbours[rows]]
    eye = None if cloud.scene.view_direction is None else voxels.to_grid(cloud.points.viewpoint)
    smooth = smoothness(voxels.centroids[rows], neighbours, eye, seams.crease, seed)

    alike = vectors @ vectors[seed[0]] - threshold > seams.core_margin
    region = _connected(seed, alike, neighbours * (smooth > config.core_smoothness))
    for _ in range(config.rounds):
        # The clicked voxel is one part of its object. What it has gathered describes the whole of it better.
        margin = vectors @ normalize(vectors[region].mean(0), dim=0) - threshold
        region = _connected(seed, _diffuse(seed, region, margin, neighbours, smooth, config) > 0.5, neighbours)
    return rows[region]


def _diffuse(
    seed: Tensor, region: Tensor, margin: Tensor, neighbours: Tensor, smooth: Tensor, config: ClickConfig
) -> Tensor:
    """Each voxel's membership, from 0 to 1, by Jacobi's iteration."""
    links = smooth * torch.exp(-(((margin[:, None] - margin[neighbours]) / config.margin_step) ** 2))
    links[:, 13] = 0  # a voxel's own place among its neighbours
    feed = torch.sigmoid((margin - config.feeding_margin) / config.softness) * region
    feed.index_fill_(0, seed, _SEED_FEED)
    # The drain scales with a voxel's links, so that a hollow such as a mug's inside fills from its rim.
    drain = config.drain * torch.sigmoid((config.draining_margin - margin) / config.softness)
    total = feed + (links.sum(1) + 1e-6) * (1.0001 + drain)
    links = links / total[:, None]
    feed = (feed / total)[:, None]
    member = region.float()[:, None]
    for _ in range(config.steps):
        member = embedding_bag(neighbours, member, per_sample_weights=links, mode="sum").add_(feed)
    return member[:, 0]


def _connected(seed: Tensor, allowed: Tensor, neighbours: Tensor) -> Tensor:
    """The seed, and the allowed voxels that can be reached from it."""
    allowed = allowed.index_fill(0, seed, True)
    allowed[:1] = False
    half = neighbours[:, :13]  # links are mutual
    root = components(half, allowed[:, None] & allowed[half])
    return root == root[seed]
