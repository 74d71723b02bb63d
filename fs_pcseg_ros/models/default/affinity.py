"""How likely two neighbouring voxels are to lie on one object, whatever its class.

A small network reads the crease, the step and the change of shape and colour between them. It was trained on generated
piles, seen from close by. Its inputs are few and general, so it serves every checkpoint of the default model.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import normalize

from ...geometry.colour import chromaticity_and_brightness
from ...geometry.planes import normals_of
from ...geometry.prepare import Prepared
from ...geometry.pyramid import gather
from .descriptors import voxel_planes

WEIGHTS = Path(__file__).parents[2] / "weights" / "parts" / "affinity.safetensors"
CUES = 17
_HIDDEN = 32


class AffinityNet(nn.Sequential):
    """From (edges, CUES) to (edges, 1) logits."""

    def __init__(self) -> None:
        super().__init__(nn.Linear(CUES, _HIDDEN), nn.ReLU(inplace=True), nn.Linear(_HIDDEN, 1))

    @classmethod
    def shipped(cls, device: torch.device) -> "AffinityNet":
        with torch.device("meta"):  # leaves the caller's random state alone
            net = cls()
        net.load_state_dict(load_file(WEIGHTS), assign=True)
        return net.to(device).requires_grad_(False)


def edge_cues(cloud: Prepared, shape: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """(edges, CUES) for the edges from voxels `a` to voxels `b` of a camera's cloud, the same either way."""
    voxels = cloud.voxels
    planes = voxel_planes(cloud)
    ray = normalize(voxels.centroids - voxels.to_grid(cloud.points.viewpoint), dim=1)
    normal = normals_of(planes).T
    facing = (normal * ray).sum(1, keepdim=True)
    normal = -normal * facing.sign()  # toward the camera, so that a hollow can be told from a ridge
    rgb = torch.zeros_like(ray) if voxels.rgb is None else voxels.rgb
    traits = [voxels.centroids, normal, ray, *chromaticity_and_brightness(rgb), facing.abs()]
    table = torch.cat([*traits, planes.thickness[:, None]], 1)
    at_a, at_b = (gather(table, end[:, None]).T.contiguous().split([3, 3, 3, 3, 1, 1, 1]) for end in (a, b))
    xyz_a, normal_a, ray_a, chroma_a, light_a, facing_a, thickness_a = at_a
    xyz_b, normal_b, ray_b, chroma_b, light_b, facing_b, thickness_b = at_b

    offset = xyz_b - xyz_a
    length = offset.square().sum(0).sqrt_().clamp_min_(1e-3)
    step_a, step_b = (normal_a * offset).sum(0), (normal_b * offset).sum(0)
    bend = (step_a - step_b) / length  # positive in a hollow
    ends = torch.cat([a, b])
    degree = length.new_zeros(len(voxels)).index_add_(0, ends, torch.ones_like(ends, dtype=length.dtype))
    hollow = torch.zeros_like(degree).index_add_(0, ends, bend.repeat(2)) / degree.clamp_min(1)
    hollow_a, hollow_b = hollow[a], hollow[b]
    unlike = (shape.index_select(0, a) - shape.index_select(0, b)).square_().sum(1).float().sqrt_()
    cues = [
        bend.relu(),
        bend.neg().relu_(),
        2 * hollow_a.maximum(hollow_b).relu_(),
        2 * hollow_a.minimum(hollow_b).relu_(),
        2 * hollow_a.minimum(hollow_b).neg_().relu_(),
        step_a.abs().minimum(step_b.abs()),
        step_a.abs().maximum(step_b.abs()),
        length - 1,
        (length - 1.3).relu_(),
        ((ray_a + ray_b) * offset).sum(0).abs_() / 2,
        facing_a.minimum(facing_b)[0],
        3 * thickness_a.maximum(thickness_b)[0],
        degree[a].minimum(degree[b]) / 8 - 1,
        2 * unlike,
        10 * (chroma_a - chroma_b).square_().sum(0).sqrt_().clamp_max_(0.15),
        (light_a - light_b)[0].abs_().clamp_max_(1),
        torch.full_like(length, voxels.rgb is not None),
    ]
    return torch.stack(cues).T
