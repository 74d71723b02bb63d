"""Finds the thing within a rectangle of a photo: it is what looks unlike everything outside."""

import numpy as np
import torch
from numpy.typing import NDArray

from ..cloud import Cloud
from ..errors import InputError
from ..runtime.transfers import to_host
from ..segmenter import Segmenter

_CELLS = 40  # along the longer side of the rectangle
_RIDGE = 3e-3
_ROUNDS = 3
_LEAST_SHARE = 0.05  # of the rectangle


@torch.inference_mode()
def foreground(segmenter: Segmenter, photo: Cloud, rectangle: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """As in GrabCut, a classifier is fitted to the marked cells, and marks those of the rectangle anew, in turn."""
    encoded = segmenter.encode(photo, voxel_size=float(np.ptp(photo.xyz[rectangle], axis=0).max()) / _CELLS)
    voxels = encoded.at().voxels
    vectors, _ = segmenter.pipeline.model.likeness(segmenter.pipeline.features(encoded))
    looks, of_point = to_host((vectors, voxels.of_point))
    inside = torch.bincount(of_point[torch.from_numpy(rectangle.ravel())], minlength=len(looks)) > 0

    marked = inside
    for _ in range(_ROUNDS):
        thing, rest = looks[marked], looks[~marked]
        system = thing.T @ thing / len(thing) + rest.T @ rest / len(rest) + _RIDGE * torch.eye(looks.shape[1])
        scores = looks @ torch.linalg.solve(system, thing.mean(0))
        marked = inside & (scores > 0.85 * scores[marked].median())
    found = marked[of_point].numpy().reshape(rectangle.shape) & rectangle
    if found.sum() < _LEAST_SHARE * rectangle.sum():
        raise InputError("nothing in the rectangle stands out from its surroundings; give a mask")
    return found
