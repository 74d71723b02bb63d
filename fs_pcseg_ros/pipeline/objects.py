"""Connected objects in a segmentation, each with an upright box."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..geometry.components import components
from ..geometry.prepare import Prepared
from ..runtime.device import download, upload
from ..segmentation import Segmentation
from .encoded import Encoded

_LEAST_VOXELS = 6
_LEAST_SHARE = 0.04  # of the largest object of the class; anything smaller is a crumb of mislabelled surface
_TALL = 4  # voxels
_YAWS = 45  # tried in a quarter turn


@dataclass(frozen=True, eq=False)
class Object:
    class_id: int
    class_name: str
    score: float  # the mean confidence of its points
    num_points: int
    pose: np.ndarray  # 4x4, from the box's centre and axes to the cloud's frame. Its z is up, and x its longer side
    size: np.ndarray  # m, of what is visible

    @property
    def centre(self) -> np.ndarray:
        return self.pose[:3, 3]


@torch.inference_mode()
def find_objects(encoded: Encoded, result: Segmentation) -> list[Object]:
    """The objects of every class, largest first. `result` is what `Segmenter.segment` made of `encoded`."""
    if result.labels.shape != encoded.shape:
        raise InputError(f"the result has shape {result.labels.shape}, and the cloud {encoded.shape}")
    if encoded.prepared is None or not result.labels.any():
        return []
    voxels = encoded.prepared.voxels
    label, confidence = (
        (given := upload(values, voxels.counts.device).flatten())
        .new_zeros(len(voxels))
        .scatter_(0, voxels.of_point, given)
        for values in (result.labels, result.confidence)
    )
    rows = label.nonzero()[:, 0]
    _, member, sizes = _pieces(encoded.prepared, label.long(), rows).unique(return_inverse=True, return_counts=True)
    of_class = torch.zeros_like(sizes).scatter_(0, member, label[rows].long())
    largest = sizes.new_zeros(max(result.classes) + 1).scatter_reduce_(0, of_class, sizes, "amax")
    kept = (sizes >= _LEAST_VOXELS) & (sizes >= _LEAST_SHARE * largest[of_class])
    if not kept.any():
        return []
    rows, member = rows[kept[member]], (kept.cumsum(0) - 1)[member[kept[member]]]

    counts = voxels.counts[rows]
    points = torch.zeros_like(sizes[kept]).index_add_(0, member, counts)
    score = confidence.new_zeros(len(points)).index_add_(0, member, confidence[rows] * counts) / points
    boxes = _upright_boxes(voxels.centroids[rows], member, len(points))
    grid = (voxels.rotation, voxels.shift, encoded.points.middle)
    ids, scores, totals, yaws, centres, extents, rotation, shift, middle = download(
        of_class[kept], score, points, *boxes, *grid
    )

    found = []
    for i in np.argsort(-totals, kind="stable"):
        cos, sin, pose = np.cos(yaws[i]), np.sin(yaws[i]), np.eye(4)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        pose[:3, :3] = rotation.T @ turn
        pose[:3, 3] = rotation.T @ (turn @ centres[i] - shift) * voxels.size + middle.astype(np.float64)
        class_id, size = int(ids[i]), (extents[i] + 0.5) * np.float64(voxels.size)  # points reach past their centroids
        found.append(Object(class_id, result.classes[class_id], float(scores[i]), int(totals[i]), pose, size))
    return found


def _pieces(cloud: Prepared, label: Tensor, rows: Tensor) -> Tensor:
    """A number for each of the voxels `rows`, shared by those of one class that touch."""
    fine, coarse, *_ = cloud.pyramid
    neighbours, cell = fine.neighbours[:, :13], rows  # links are mutual, so half of them are enough
    if cloud.scene.view_direction is None and cloud.voxels.size > 0.05:  # a lidar's rings lie more than a voxel apart
        neighbours, cell = coarse.neighbours[:, :13], fine.parent[rows]
    # A node for each class that a cell holds, since a coarse cell can hold several.
    nodes, node = (label[rows] << 32 | cell).unique(return_inverse=True)
    wanted = (nodes >> 32 << 32)[:, None] | neighbours[nodes & 0xFFFFFFFF]
    beside = torch.searchsorted(nodes, wanted).clamp_max(len(nodes) - 1)
    return components(beside, nodes[beside] == wanted)[node]


def _upright_boxes(xyz: Tensor, member: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each object's yaw, and its centre and extent in the frame turned by that. The yaw gives the least footprint."""

    def span(values: Tensor, owner: Tensor) -> tuple[Tensor, Tensor]:
        index, empty = owner[:, None].expand_as(values), values.new_zeros(count, values.shape[1])
        low, high = (empty.scatter_reduce(0, index, values, how, include_self=False) for how in ("amin", "amax"))
        return (low + high) / 2, high - low

    # Labels spill onto what a thing stands on, so the footprint of a tall one is taken from above its lowest voxels.
    middle, height = span(xyz[:, 2:], member)
    above = ((xyz[:, 2:] > (middle - height / 2)[member] + 1) | (height[member] < _TALL))[:, 0]
    xyz, member = xyz[above], member[above]

    def turned(yaw: Tensor) -> Tensor:
        x, y = xyz[:, :1], xyz[:, 1:2]
        return torch.cat([x * yaw.cos() + y * yaw.sin(), y * yaw.cos() - x * yaw.sin()], 1)

    yaws = torch.arange(_YAWS, device=xyz.device) * (torch.pi / 2 / _YAWS)
    along, across = span(turned(yaws), member)[1].chunk(2, 1)
    # Two faces of a box make an L, whose hypotenuse gives as small an area as its legs do, but a longer perimeter.
    best = ((along + across) ** 2 + 8 * along * across).argmin(1, keepdim=True)
    yaw = yaws[best[:, 0]] - torch.pi / 2 * (along.gather(1, best) < across.gather(1, best))[:, 0]
    centre, footprint = span(turned(yaw[member, None]), member)
    return yaw, torch.cat([centre, middle], 1), torch.cat([footprint, height], 1)
