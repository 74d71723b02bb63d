"""A cloud on the device, with a sample of its points that stands in for the whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..cloud import Cloud
from ..runtime.graphs import NO_GRAPHS, Graphs
from ..runtime.transfers import Download, to_host, upload
from .sampling import golden, spread

SAMPLE = 4096  # points
_MAX_INTENSITY = 1e12  # so that their sum stays finite
_MAX_OFFSET = 1e6  # m from the middle; sample points are clamped to this, so that their squares stay finite
_MAX_VIEWPOINT_OFFSET = 1e9  # m; the same for the viewpoint, which may be the origin of a map


class Sample(NamedTuple):
    """Some of a cloud's valid points. Any leading part of them is a sample too."""

    offsets: Tensor  # (at most SAMPLE, 3) relative to `middle`
    places: Tensor  # where they are in the cloud
    middle: Tensor  # (3,) the median of each coordinate, in the cloud's own precision
    viewpoint: Tensor  # (3,) relative to `middle`
    total: Tensor  # () the valid points of the whole cloud


@dataclass(frozen=True)
class Points:
    """A cloud's points. Computations use float32 offsets from `middle`, which keeps map coordinates precise."""

    shape: tuple[int, ...]  # of the cloud: (N,) or (H, W)
    given: Tensor  # (N, 3) the coordinates as they came, which is what gets stored
    rgb: Tensor | None  # (N, 3) uint8
    intensity: Tensor | None  # (N,) finite and not negative. It is None in a cloud with colour, which says more
    valid: Tensor  # (N,)
    middle: Tensor  # This and the next three are the fields of `Sample`.
    sample: Tensor
    sample_index: Tensor
    viewpoint: Tensor
    host_sample: Download[Sample]
    graphs: Graphs  # They run the work on this cloud whose shapes repeat from frame to frame.

    @classmethod
    def of(cls, cloud: Cloud, device: torch.device, graphs: Graphs = NO_GRAPHS) -> "Points":
        """Copy `cloud` to `device`. An ordinary frame does not wait for the device."""
        given = upload(cloud.xyz, device).view(-1, 3)
        rgb = None if cloud.rgb is None else upload(cloud.rgb, device).view(-1, 3)
        viewpoint = upload(np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint, device)
        is_full = _fills_sample(cloud)
        repeats = is_full and _is_organised(cloud.shape)
        valid, sample = (graphs if repeats else NO_GRAPHS).run(_take_sample, given, viewpoint, is_full)
        return cls(
            shape=cloud.shape,
            given=given,
            rgb=rgb,
            intensity=_intensity(cloud, device),
            valid=valid,
            middle=sample.middle,
            sample=sample.offsets,
            sample_index=sample.places,
            viewpoint=sample.viewpoint,
            host_sample=Download(sample),
            graphs=graphs if len(sample.offsets) == SAMPLE else NO_GRAPHS,
        )

    @property
    def count(self) -> int:
        """The number of valid points."""
        return int(self.host_sample.result().total)

    @property
    def is_organised(self) -> bool:
        """Whether the points come in a sensor's rows and columns, and so in the same number in every frame."""
        return _is_organised(self.shape)

    @property
    def host(self) -> "Points":
        """The same points on the host."""
        return self._host_copy if self.given.is_cuda else self

    def larger_sample(self, size: int) -> Tensor:
        """Like `sample`, with at most `size` points. This waits for the device."""
        return _offsets(self.given[spread(self.valid.nonzero()[:, 0], size)], self.middle, _MAX_OFFSET)

    @cached_property
    def _host_copy(self) -> "Points":
        return replace(to_host(self), graphs=NO_GRAPHS)


def _intensity(cloud: Cloud, device: torch.device) -> Tensor | None:
    if cloud.intensity is None or cloud.rgb is not None:
        return None
    with np.errstate(over="ignore"):
        values = cloud.intensity.astype(np.float32).ravel()
    return upload(values, device).nan_to_num_(0, 0, 0).clamp_(0, _MAX_INTENSITY)


def _is_organised(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and min(shape) > 1


def _fills_sample(cloud: Cloud) -> bool:
    """Return whether a glance at some of the points proves that more than SAMPLE of them are valid."""
    step = max(1, cloud.size // (4 * SAMPLE))
    return int(Cloud(cloud.xyz.reshape(-1, 3)[::step]).valid.sum()) > SAMPLE


def _take_sample(given: Tensor, viewpoint: Tensor, is_full: bool) -> tuple[Tensor, Sample]:
    """Find the valid points, and sample them. Unless the sample is known to be full, this waits for their number."""
    x, y, z = given.abs().unbind(1)
    l1_norm = (x + y).add_(z)
    valid = (l1_norm > 0) & (l1_norm < torch.inf)
    if is_full:
        ranks = valid.cumsum(0, dtype=torch.int32)
        total = ranks[-1].clone()
        places = torch.searchsorted(ranks, (golden(SAMPLE, given.device) * total).int(), right=True)
    else:
        total = valid.sum()
        places = spread(valid.nonzero()[:, 0], SAMPLE)
    xyz = given[places]
    middle = xyz.median(0).values if len(xyz) else given.new_zeros(3)
    offsets = _offsets(xyz, middle, _MAX_OFFSET)
    return valid, Sample(offsets, places, middle, _offsets(viewpoint, middle, _MAX_VIEWPOINT_OFFSET), total)


def _offsets(xyz: Tensor, middle: Tensor, limit: float) -> Tensor:
    return (xyz - middle).float().clamp(-limit, limit)
