"""A cloud on the device, in float32 about its own middle, with a sample that stands in for the whole."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..cloud import Cloud
from ..runtime.device import upload
from .sampling import spread

SAMPLE = 4096


@dataclass(frozen=True)
class Points:
    shape: tuple[int, ...]  # of the cloud
    given: Tensor  # (N, 3) as they came, which is what gets stored
    rgb: Tensor | None  # (N, 3) uint8
    valid: Tensor  # (N,)
    count: int  # of valid points
    middle: Tensor  # (3,) the median point, in the precision of `given`
    sample: Tensor  # (at most SAMPLE, 3) valid points, relative to `middle`; any leading part is a sample too
    sample_index: Tensor
    viewpoint: Tensor  # (3,) relative to `middle`

    @classmethod
    def of(cls, cloud: Cloud, device: torch.device) -> "Points":
        given = upload(cloud.xyz, device).view(-1, 3)
        rgb = None if cloud.rgb is None else upload(cloud.rgb, device).view(-1, 3)
        x, y, z = given.abs().unbind(1)
        reach = (x + y).add_(z)
        valid = (reach > 0) & (reach < torch.inf)
        index = valid.nonzero()[:, 0]
        count = len(index)

        index = spread(index, SAMPLE)
        sample = given[index]
        middle = sample.median(0).values if count else given.new_zeros(3)
        viewpoint = upload(np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint, device) - middle
        sample = (sample - middle).float().clamp(-1e6, 1e6)
        return cls(cloud.shape, given, rgb, valid, count, middle, sample, index, viewpoint.float())

    def transformed(self, matrix: Tensor, shift: Tensor) -> Tensor:
        """(3, N) float32: `matrix` times each point relative to the middle, plus `shift`."""
        by_axis = shift.new_empty(3, len(self.given))  # rows, not columns: the product is several times faster
        return torch.addmm(shift[:, None], matrix, torch.sub(self.given.T, self.middle[:, None], out=by_axis))
