"""Turns a cloud so that z is up and its walls run along x and y."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..runtime.device import upload
from ..runtime.graphs import Graphed
from .constants import axes, per_device
from .planes import fit_planes, moments, normals_of
from .points import SAMPLE, Points
from .scene import OPTICAL_AXIS, SceneStats

_PATCHES = 384


def align_with_gravity(
    points: Points, scene: SceneStats, pose: np.ndarray | None, last_up: np.ndarray | None = None
) -> Tensor:
    """The rotation from the cloud's frame to the levelled one. Its last row is "up".

    `last_up` is a hint from the frame before, for a cloud with no pose.
    """
    sample = points.sample / max(scene.radius, 1e-6)
    known = pose[2, :3] if pose is not None else np.zeros(3) if last_up is None else last_up
    arguments = [upload(known.astype(np.float32), sample.device)]
    if pose is None:
        forward = 0.0 if scene.view_direction is None else scene.view_direction[2]
        frame = _optical if forward > OPTICAL_AXIS else _opengl if forward < -OPTICAL_AXIS else _upright
        arguments.append(frame(sample.device))
    return (_graphed_rotation if len(sample) == SAMPLE else _rotation)(sample, *arguments)


def _rotation(sample: Tensor, up: Tensor, candidates: Tensor | None = None) -> Tensor:
    """With `candidates` to choose from, `up` is only the hint."""
    normals, weights = _patches(sample)
    up = normalize(up, dim=0)
    if candidates is not None:
        up = _find_up(normals, weights, candidates, up)
    identity = axes(up.device)
    x = normalize(torch.where(up[0].abs() < 0.9, identity[0] - up[0] * up, identity[1] - up[1] * up), dim=0)
    y = torch.linalg.cross(up, x)

    # Walls repeat every quarter turn, so their directions are averaged at four times the angle.
    along_x, along_y = normals @ x, normals @ y
    angles, weights = 4 * torch.atan2(along_y, along_x), weights * (along_x**2 + along_y**2) ** 2
    yaw = torch.atan2(weights @ angles.sin(), weights @ angles.cos() + 0.05) / 4
    x = yaw.cos() * x + yaw.sin() * y
    return torch.stack([x, torch.linalg.cross(up, x), up])


_graphed_rotation = Graphed(_rotation)


def _patches(sample: Tensor) -> tuple[Tensor, Tensor]:
    """Unit normals (n, 3) of patches of a cloud of radius 1, and how flat each patch is, from 0 to 1."""
    sample = sample.clamp(-30, 30)
    each = moments(sample.T)
    lengths = each[4:7].sum(0)
    near = torch.addmm(lengths, sample[:_PATCHES], each[1:4], alpha=-2).lt_(0.2**2 - lengths[:_PATCHES, None])
    sums = (near @ each.T).T.contiguous()
    planes = fit_planes(sums, blur=1e-6)
    flat = torch.exp(-((planes.thickness / 0.012) ** 2)) * (planes.breadth > 0.08) * (sums[0] > 7)
    return normals_of(planes).T, flat


def _find_up(normals: Tensor, weights: Tensor, candidates: Tensor, hint: Tensor) -> Tensor:
    """The plausible direction that most patches are square to, whether as floors or as walls."""
    directions, plausible = candidates[:, :3], candidates[:, 3]
    cosines = (directions @ normals.T) ** 2
    votes = (torch.exp((cosines - 1) / 0.02) + 0.5 * torch.exp(-cosines / 0.02)) @ weights
    # The hint is flat within 30 degrees, so that it chooses between peaks and does not shift one.
    merit = (votes + 3) * plausible * (1 + 1.5 * (directions @ hint > 0.87))
    up = directions.index_select(0, merit.argmax()[None])[0]
    for tolerance in (0.03, 0.02, 0.01, 0.005, 0.005):
        cosine = normals @ up
        floors, walls = weights * torch.exp((cosine**2 - 1) / tolerance), weights * torch.exp(-(cosine**2) / tolerance)
        pull = (cosine * (floors - walls)) @ normals
        up = normalize(up + (pull - (pull @ up) * up) / (floors.sum() + 0.7 * walls.sum() + 0.5), dim=0)
    return up


@per_device
def _optical() -> Tensor:
    """(n, 4): where up may be for a camera (x right, y down, z forward), and how plausible that is."""
    pitch, roll = torch.cartesian_prod(torch.arange(-30.0, 95, 5), torch.arange(-20.0, 25, 5)).deg2rad().T
    # Looking straight down at a floor and straight at a wall give the same cloud. The wall is more common.
    plausible = torch.exp(-(((pitch - 0.45) / 1.1) ** 2) - (roll / 0.6) ** 2)
    return torch.stack([roll.sin(), -roll.cos() * pitch.cos(), -roll.cos() * pitch.sin(), plausible], 1)


@per_device
def _opengl() -> Tensor:
    """The same for a camera with y up and z backward."""
    return _optical(torch.device("cpu")) * torch.tensor([1, -1, -1, 1])


@per_device
def _upright() -> Tensor:
    """The same for a body or map frame, where z is roughly up."""
    x, y = torch.cartesian_prod(*[torch.linspace(-0.56, 0.56, 15)] * 2).T
    return torch.stack([x, y, (1 - x * x - y * y).sqrt(), torch.exp(-(x * x + y * y) / 0.4)], 1)
