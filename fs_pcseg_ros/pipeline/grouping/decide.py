"""Decides which proposed objects are kept, and labels the voxels accordingly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...geometry.prepare import Prepared
from ...models.decision import decide
from ...models.interface import Features, Model
from ...runtime.transfers import download, upload
from ..matchers import TaughtClass
from .candidates import Candidate
from .connected import LEAST_VOXELS, touching
from .kinds import kind_candidates
from .products import product_candidates
from .regions import find_regions, has_regions
from .voxel_view import VoxelView

_SHARED = 0.3  # an object that has more than this share of its voxels in a better one is dropped
_CLEAR = 0.1  # logits by which an overruled voxel is put on the other side of the threshold


class VoxelLabels(NamedTuple):
    column: Tensor  # (V,) 0 for the background, or 1 more than the class's place in `classes`
    confidence: Tensor  # (V,)
    instance: Tensor  # (V,) int32: 0, or 1 more than the object's place in `scores`
    outline: Tensor  # (V,) the same, before `min_confidence` took any voxel away
    scores: list[float]  # the probability that each object is right


def label_objects(
    model: Model,
    cloud: Prepared,
    features: Features,
    logits: Tensor,
    classes: Sequence[TaughtClass],
    min_confidence: float,
) -> VoxelLabels:
    """Surfaces are labelled voxel by voxel. Any other class is labelled where one of its objects is accepted."""
    margin, config = model.background_margin, model.grouping
    things = [column for column, taught in enumerate(classes) if taught.has_objects]
    if not things:
        decided, confidence = decide(logits, margin, min_confidence)
        nothing = torch.zeros_like(decided, dtype=torch.int32)
        return VoxelLabels(decided, confidence, nothing, nothing, [])

    candidates, host_logits = _candidates(model, cloud, features, logits, classes, things)
    revised = host_logits.copy()
    revised[:, things] = revised[:, things].clip(max=-margin - _CLEAR)
    instance = np.zeros(len(revised), np.int32)
    taken = np.zeros(len(revised), bool)
    scores, columns = [], [0]
    for column, (rows, logit) in sorted(candidates, key=lambda entry: -entry[1].logit):
        specific = classes[column].specific
        if logit < (config.product_threshold if specific else config.label_threshold) or taken[rows].mean() > _SHARED:
            continue
        rows = rows[~taken[rows]]
        taken[rows] = True
        own = np.maximum(logit if specific else host_logits[rows, column], -margin + _CLEAR)
        revised[rows] = revised[rows].clip(max=own.reshape(-1, 1) - _CLEAR)
        revised[rows, column] = own
        if (specific or logit >= config.object_threshold) and len(rows) >= LEAST_VOXELS:
            scores.append(float(1 / (1 + np.exp(-max(logit, -30)))))
            columns.append(column + 1)
            instance[rows] = len(scores)

    device = logits.device
    decided, confidence = decide(upload(revised, device), margin, min_confidence)
    outline = upload(instance, device)
    instances = outline * (decided == upload(np.array(columns), device)[outline])
    return VoxelLabels(decided, confidence, instances, outline, scores)


def _candidates(
    model: Model, cloud: Prepared, features: Features, logits: Tensor, classes: Sequence[TaughtClass], things: list[int]
) -> tuple[list[tuple[int, Candidate]], np.ndarray]:
    """Every class's candidates, each with its column; and the logits, on the host."""
    config, view = model.grouping, VoxelView(cloud)
    host_logits, best, winner = download(logits, *logits.max(1))
    winner = np.where(best > -model.background_margin, winner, -1)
    winner[0] = -1
    levels = []
    if has_regions(model, cloud):
        promising = np.isin(winner, things)
        for column in things:
            if classes[column].specific:
                least = -np.inf if classes[column].mesh_views else config.promising_logit
                promising |= host_logits[:, column] > least
        levels = find_regions(model, cloud, features, upload(promising, logits.device))

    found = []
    for column in things:
        taught, own, claimed = classes[column], host_logits[:, column], winner == column
        if taught.specific:
            pieces = (
                touching(cloud, claimed)
                if levels
                else [c.rows for c in kind_candidates(view, taught, own, claimed, [], config)]
            )
            each = product_candidates(view, taught, own, pieces, levels, config)
        elif claimed.any():
            each = kind_candidates(view, taught, own, claimed, levels, config)
        else:
            continue
        found += [(column, candidate) for candidate in each]
    return found, host_logits
