"""How smoothly a surface passes from each voxel to the next. Where two things touch, it has a crease or a step."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..geometry.planes import fit_planes, moments, normals_of

_STEP, _GAP = 0.7, 1.7  # voxels across the surface, and along it


def smoothness(centroids: Tensor, neighbours: Tensor, eye: Tensor | None, crease: float, start: Tensor) -> Tensor:
    """(n, 27) from 0 at a seam to 1. A hollow of `crease` radians for each voxel is enough to make one,
    unless the voxel `start` lies in such a hollow itself, as in a bowl.

    With the sensor's position `eye`, a ridge can be told from a hollow, and is no seam. Without, both count half.
    """
    present = neighbours > 0
    offsets = (centroids[neighbours] - centroids[:, None]) * present[..., None]
    sums = sum((moments(offsets[:, tap].T) * present[:, tap] for tap in range(27)), offsets.new_zeros(()))
    normal = normals_of(fit_planes(sums, blur=1e-3)).T
    if eye is not None:
        normal = normal * ((eye - centroids) * normal).sum(1, keepdim=True).sign()
    own, theirs = normal[:, None], normal[neighbours]
    if eye is None:
        theirs = theirs * (own * theirs).sum(2, keepdim=True).sign()
    bend = ((own - theirs) * normalize(offsets, dim=2)).sum(2)
    bend = bend if eye is not None else bend.abs() / 2
    hollow = (bend.sum(1) / present.sum(1).clamp_min(1)).relu()
    limit = (1.5 * hollow[neighbours[start]].sum() / present[start].sum()).clamp_min(crease)
    step = torch.minimum((own * offsets).sum(2).abs(), (theirs * offsets).sum(2).abs())
    cost = (bend.relu() / (1.5 * limit)) ** 2 + (hollow[neighbours].maximum(hollow[:, None]) / limit) ** 2
    return torch.exp(-(cost + (step / _STEP) ** 4 + (offsets.norm(dim=2) / _GAP) ** 6).clamp_max(7)) * present
