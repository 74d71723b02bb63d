"""The objects of a specific class: this very product, and not its look-alikes."""

import numpy as np

from ...models.config import GroupingConfig
from ..matchers import TaughtClass
from .candidates import Candidate, correction_penalty, resemblance
from .connected import LEAST_VOXELS
from .mesh_views import MeshViews
from .traits import Traits
from .voxel_view import VoxelView

MOST_PROPOSALS = 64  # of a class in one cloud, that are compared with its examples
_AREA_RANGE = (0.12, 3.5)  # of an example's area; a region outside it is not worth a look


def product_candidates(
    view: VoxelView,
    taught: TaughtClass,
    logits: np.ndarray,
    pieces: list[np.ndarray],
    levels: list[np.ndarray],
    config: GroupingConfig,
) -> list[Candidate]:
    """Compare regions of every level, and the `pieces` that the class has claimed, with its examples. They overlap."""
    areas = [example.area / view.size**2 for example in taught.objects]
    least, most = max(LEAST_VOXELS, _AREA_RANGE[0] * min(areas)), _AREA_RANGE[1] * max(areas)
    if not all(example.to_scale for example in taught.objects):
        least, most = LEAST_VOXELS, len(view)
    mesh = MeshViews(taught.mesh_views[view.size], config.mesh) if taught.mesh_views else None
    proposing = -np.inf if mesh else config.proposing_logit
    proposals = {}  # by their first voxel and their size, so that a region that several levels share counts once
    for regions in levels:
        sizes = np.bincount(regions)
        means = np.bincount(regions, logits) / sizes.clip(1)
        wanted = np.flatnonzero((sizes >= least) & (sizes <= most) & (means > proposing))
        for region in wanted[np.argsort(-means[wanted])[:MOST_PROPOSALS]]:
            if region:
                rows = np.flatnonzero(regions == region)
                proposals[rows[0], len(rows)] = (means[region], 0.0, rows)
    for rows in pieces:
        if least <= len(rows) <= most:
            # These follow the scores and not the seams, so they score high even as a part of something else.
            doubt = config.unbounded if levels else 0.0
            proposals.setdefault((rows.min(), len(rows)), (logits[rows].mean(), doubt, rows))

    found = []
    for mean, doubt, rows in sorted(proposals.values(), key=lambda proposal: -proposal[0])[:MOST_PROPOSALS]:
        traits = Traits.of(view, rows, with_colour=True)
        logit = config.product_bias + config.product_mean * min(mean, config.most_mean) - doubt
        # By size alone, one or another of a mesh's many views would fit almost any region of a close view.
        examples = [each for each in taught.objects if not (each.pairs and levels) or (each.hues and traits.hues)]
        logit += max((resemblance(traits, example, config) for example in examples), default=-np.inf)
        if mesh:
            logit = max(logit, mesh.logit(view, rows, traits, mean) - doubt)
        found.append(Candidate(rows, float(logit) - correction_penalty(traits, taught, config)))
    # Where the product itself is in view, under this light, whatever matches clearly worse is something else.
    best = max((candidate.logit for candidate in found), default=0)
    runner_up = config.mesh.runner_up if mesh else config.runner_up
    return [c._replace(logit=c.logit - runner_up * (min(best, config.sure) - min(c.logit, config.sure))) for c in found]
