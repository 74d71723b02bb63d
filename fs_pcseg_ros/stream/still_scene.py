"""A still scene should keep its labels. Sensor noise would otherwise shift the grid, and tip close decisions."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..geometry.points import Sample
from ..geometry.voxels import Grid
from ..pipeline.encoded import Encoded
from ..pipeline.matchers import Matchers
from ..pipeline.pipeline import Scores
from ..runtime.transfers import Download

_STILL_SHARE = 0.9  # of a frame's points, that must fall into the first frame's cells of two voxels
_TILT = 0.03  # radians by which noise may move "up"
_SHIFT = 1.0  # m by which noise may move a cloud's median point
_NEW_SHARE = 0.25  # the weight of each new frame in a voxel's running mean
_NOISE = 3.0  # logits; a larger change is real, and takes effect at once


class _Scene(NamedTuple):
    grids: dict[float, Grid]  # by voxel size
    finest: Grid
    host_finest: Grid
    first_codes: Download[Tensor]  # of the frame that the grids were laid for; the latest would hide slow motion
    latest: dict[float, tuple[Tensor, Tensor]]  # by voxel size: the latest frame's voxels, and their running means
    matchers: Matchers
    class_ids: list[list[int]]  # at each voxel size


class StillScene:
    """A temporal filter. While the view stays the same, it keeps the grids and averages each voxel's scores.

    Once the sensor or much of the scene moves, earlier frames leave no trace.
    """

    def __init__(self) -> None:
        self._scene: _Scene | None = None

    def grids_for(self, sample: Sample, up: np.ndarray | None) -> dict[float, Grid]:
        """Return the grids of the frames before if this one shows the same. `sample` is on the host."""
        scene = self._scene
        if scene is None or up is None:
            return {}
        grid = scene.host_finest
        _, seen = _find(grid.codes_of(sample) >> 3, scene.first_codes.result() >> 3)
        same_cells = seen.float().mean() > _STILL_SHARE
        same_up = np.linalg.norm(grid.rotation[2].numpy() - up) < _TILT
        same_place = (grid.middle - sample.middle).abs().max() < _SHIFT
        return scene.grids if same_cells and same_up and same_place else {}

    def filter(self, scores: list[Scores], encoded: Encoded, matchers: Matchers) -> list[Scores]:
        """Average a frame's scores with those before it, and remember them for the next."""
        scene, finest = self._scene, scores[0].cloud.voxels
        if scene is None or scene.finest is not finest.grid:
            first_codes = Download(finest.codes)
        else:
            first_codes = scene.first_codes
            if scene.matchers is matchers and scene.class_ids == [each.class_ids for each in scores]:
                scores = [_averaged(each, scene.latest) for each in scores]
        class_ids = [each.class_ids for each in scores]
        grids = {size: cloud.voxels.grid for size, cloud in encoded.voxelised.items()}
        latest = {each.cloud.voxels.size: (each.cloud.voxels.codes, each.logits) for each in scores}
        self._scene = _Scene(grids, finest.grid, finest.host_grid, first_codes, latest, matchers, class_ids)
        return scores


def _averaged(scores: Scores, latest: dict[float, tuple[Tensor, Tensor]]) -> Scores:
    voxels = scores.cloud.voxels
    if voxels.size not in latest:
        return scores
    codes, means = latest[voxels.size]
    row, seen = _find(voxels.codes, codes)
    noise = seen[:, None] & ((scores.logits - means[row]).abs() < _NOISE)
    return scores._replace(logits=torch.where(noise, means[row].lerp(scores.logits, _NEW_SHARE), scores.logits))


def _find(wanted: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
    """Where each wanted code is among the sorted `codes`, and whether it is there."""
    row = torch.searchsorted(codes, wanted).clamp_max_(len(codes) - 1)
    return row, codes[row] == wanted
