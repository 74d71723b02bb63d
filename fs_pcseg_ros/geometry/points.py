"""A cloud on the device, with a sample of its points that stands in for the whole."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..cloud import Cloud
from ..runtime.device import upload
from .sampling import spread

SAMPLE = 4096  # points
_MAX_OFFSET = 1e6  # m from the middle; sample points are clamped to this, so that their squares stay finite
_MAX_VIEWPOINT_OFFSET = 1e9  # m; the same for the viewpoint, which may be the origin of a map


@dataclass(frozen=True)
class Points:
    """A cloud's points. Computations use float32 offsets from `middle`, which keeps map coordinates precise."""

    shape: tuple[int, ...]  # of the cloud: (N,) or (H, W)
    given: Tensor  # (N, 3) the coordinates as they came, which is what gets stored
    rgb: Tensor | None  # (N, 3) uint8
    valid: Tensor  # (N,)
    count: int  # of valid points
    middle: Tensor  # (3,) the median of each coordinate, in the precision of `given`
    sample: Tensor  # (at most SAMPLE, 3) valid points, relative to `middle`; any leading part is a sample too
    sample_index: Tensor  # where the sample's points are in `given`
    viewpoint: Tensor  # (3,) relative to `middle`

    @classmethod
    def of(cls, cloud: Cloud, device: torch.device) -> "Points":
        """Copy `cloud` to `device`."""
        given = upload(cloud.xyz, device).view(-1, 3)
        rgb = None if cloud.rgb is None else upload(cloud.rgb, device).view(-1, 3)
        x, y, z = given.abs().unbind(1)
        l1_norm = (x + y).add_(z)
        valid = (l1_norm > 0) & (l1_norm < torch.inf)
        valid_index = valid.nonzero()[:, 0]
        count = len(valid_index)

        sample_index = spread(valid_index, SAMPLE)
        sample = given[sample_index]
        middle = sample.median(0).values if count else given.new_zeros(3)
        viewpoint = upload(np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint, device)
        return cls(
            shape=cloud.shape,
            given=given,
            rgb=rgb,
            valid=valid,
            count=count,
            middle=middle,
            sample=_offsets(sample, middle, _MAX_OFFSET),
            sample_index=sample_index,
            viewpoint=_offsets(viewpoint, middle, _MAX_VIEWPOINT_OFFSET),
        )

    @property
    def is_organised(self) -> bool:
        """Whether the points come in a sensor's rows and columns."""
        return len(self.shape) == 2 and min(self.shape) > 1

    def larger_sample(self, size: int) -> Tensor:
        """Like `sample`, with at most `size` points. This waits for the device."""
        return _offsets(self.given[spread(self.valid.nonzero()[:, 0], size)], self.middle, _MAX_OFFSET)

    def transformed(self, matrix: Tensor, shift: Tensor) -> Tensor:
        """(3, N) float32: `matrix` times each point relative to the middle, plus `shift`."""
        by_axis = shift.new_empty(3, len(self.given))  # with a row for each axis, the product is several times faster
        return torch.addmm(shift[:, None], matrix, torch.sub(self.given.T, self.middle[:, None], out=by_axis))


def _offsets(xyz: Tensor, middle: Tensor, limit: float) -> Tensor:
    return (xyz - middle).float().clamp(-limit, limit)
