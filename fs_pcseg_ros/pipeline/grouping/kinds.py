"""The objects of a class that is a kind of thing: any mug, any car."""

import math
from dataclasses import replace

import numpy as np

from ...models.config import GroupingConfig
from ..matchers import TaughtClass
from .candidates import Candidate, correction_penalty
from .connected import LEAST_VOXELS, split_by, touching
from .joining import join
from .parting import part_at_gaps, part_region
from .traits import Traits
from .vessels import join_vessels
from .voxel_view import VoxelView

MOST_CANDIDATES = 256  # of a class in one cloud. Smaller pieces than those stay background
_PART = 0.3  # of a region's voxels; a region that has fewer than its neighbour by this factor may be a part of it


def kind_candidates(
    view: VoxelView,
    taught: TaughtClass,
    logits: np.ndarray,
    claimed: np.ndarray,
    levels: list[np.ndarray],
    config: GroupingConfig,
) -> list[Candidate]:
    """Group the voxels that a class has `claimed` into objects, and say how likely each one is to be right.

    `levels` are a close view's regions, as `find_regions` gives them. Other clouds have none.
    """
    if not all(example.to_scale for example in taught.objects) and claimed.any():
        largest_piece = Traits.of(view, touching(view.cloud, claimed)[0], with_colour=False)
        taught = replace(taught, objects=tuple(example.sized_like(largest_piece) for example in taught.objects))
    if not levels:
        pieces = [
            each
            for rows in touching(view.cloud, claimed)[:MOST_CANDIDATES]
            for each in _parted(view, rows, taught, config)
        ]
        pieces = join(view, sorted(pieces, key=len, reverse=True), taught.objects, config)
    else:
        pieces = _pieces_of_regions(view, taught, claimed, levels, config)
    pieces = [rows for rows in pieces[:MOST_CANDIDATES] if len(rows) >= config.least_voxels]
    largest = len(pieces[0]) * view.size**2 if pieces else 0
    found = []
    for rows in pieces:
        traits = Traits.of(view, rows, with_colour=bool(taught.corrections))
        own = logits[rows]
        fit = max(_fit(traits, example, largest, config) for example in taught.objects)
        logit = config.kind_bias + config.kind_mean * own.mean() + config.kind_peak * own.max() + fit
        logit -= config.kind_sparse * max(0, math.log(config.enough_voxels / len(rows)))
        if levels:  # a camera's mixed pixels trail through many voxels, and fill none
            logit -= config.kind_hollow * max(0, math.log(config.enough_fill / view.fill_of(rows)))
        found.append(Candidate(rows, float(logit) - correction_penalty(traits, taught, config)))
    return found


def _parted(view: VoxelView, rows: np.ndarray, taught: TaughtClass, config: GroupingConfig) -> list[np.ndarray]:
    return part_at_gaps(view, rows, taught.objects, config) if len(rows) >= 2 * LEAST_VOXELS else [rows]


def _pieces_of_regions(
    view: VoxelView, taught: TaughtClass, claimed: np.ndarray, levels: list[np.ndarray], config: GroupingConfig
) -> list[np.ndarray]:
    """A region that is mostly claimed is taken whole. From any other, only the claimed voxels are, as for a handle."""
    regions = levels[config.kind_level]
    share = np.bincount(regions, claimed) / np.bincount(regions).clip(1)
    share[0] = 0
    whole = np.flatnonzero(share[regions] > config.whole_region)
    if taught.corrections:
        whole = _without_corrected(view, taught, whole, levels[0], config)
    pieces = [
        each
        for rows in split_by(regions[whole], whole)
        for each in part_region(view, rows, levels[0], taught.objects, config)
    ]
    pieces += touching(view.cloud, (regions + 1) * (claimed & (share[regions] <= config.whole_region)))
    pieces.sort(key=len, reverse=True)
    return join(view, join_vessels(view, pieces), taught.objects, config, _PART)


def _without_corrected(
    view: VoxelView, taught: TaughtClass, rows: np.ndarray, parts: np.ndarray, config: GroupingConfig
) -> np.ndarray:
    """Leave out the parts that were corrected. Two things that touch may be one region, which is like neither."""
    kept = np.ones(len(view), bool)
    for part in split_by(parts[rows], rows):
        if len(part) >= LEAST_VOXELS:
            kept[part] = not correction_penalty(Traits.of(view, part, with_colour=True), taught, config)
    return rows[kept[rows]]


def _fit(traits: Traits, example: Traits, largest_area: float, config: GroupingConfig) -> float:
    """In logits, at most 0. A thing may be smaller than the example, if it is hidden in part, but hardly larger."""
    # A crumb is small beside both the example and what else was found. Either alone proves nothing.
    crumb = max(0, math.log(min(example.area, largest_area) / traits.area))
    longer = max(0, math.log(traits.length / example.length))
    shorter = max(0, math.log(example.length / traits.length))
    taller = max(0, math.log(traits.height / example.height))
    misfit = config.kind_longer * longer + config.kind_shorter * shorter + config.kind_taller * taller
    return -config.kind_crumb * crumb - misfit
