"""A still scene should keep its labels. Sensor noise would otherwise shift the grid, and tip close decisions."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..geometry.points import Points
from ..geometry.voxels import Grid, Voxels

_STILL = 0.9  # the share of a frame's points that must fall into the first frame's cells of two voxels
_TILT = 0.03  # radians by which noise may move "up"


class _Scene(NamedTuple):
    grid: Grid
    first: Tensor  # the cells of the frame that it was laid for. Against the latest, slow motion would pass for none
    codes: Tensor  # of the latest frame,
    columns: Tensor  # its labels,
    rule: object  # and all else that they depended on


class Memory:
    """A stream's grid and latest labels. Once the sensor or much of the scene moves, they leave no trace."""

    def __init__(self) -> None:
        self._scene: _Scene | None = None

    def steady(self, points: Points, own: Grid) -> Grid:
        """The grid of the frames before, if this one shows the same."""
        if (scene := self._scene) is None or scene.grid.size != own.size:
            return own
        same = _find(scene.grid.codes_of_sample(points) >> 3, scene.first)[1].float().mean() > _STILL
        return scene.grid if same & ((scene.grid.rotation[2] - own.rotation[2]).norm() < _TILT) else own

    def recall(self, voxels: Voxels, rule: object) -> Tensor | None:
        """Each voxel's latest column, or -1."""
        if (scene := self._scene) is None or scene.grid is not voxels.grid or scene.rule != rule:
            return None
        row, seen = _find(voxels.codes, scene.codes)
        return torch.where(seen, scene.columns[row], -1)

    def keep(self, voxels: Voxels, rule: object, columns: Tensor) -> None:
        first = self._scene.first if self._scene and self._scene.grid is voxels.grid else voxels.codes >> 3
        self._scene = _Scene(voxels.grid, first, voxels.codes, columns, rule)


def _find(wanted: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
    """Where each is among the sorted `codes`, and whether it is there."""
    row = torch.searchsorted(codes, wanted).clamp_max_(len(codes) - 1)
    return row, codes[row] == wanted
