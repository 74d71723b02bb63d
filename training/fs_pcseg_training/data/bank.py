"""All of a data set's blocks in one place, on the device that will draw points from them."""

from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.chunks import CHUNK
from fs_pcseg_ros.geometry.columns import NO_COLOUR, from_corner
from fs_pcseg_ros.runtime.transfers import upload

from .dataset import Dataset

BlockRule = Literal["attmpti", "scat"]

_SCAT_POINTS = 200  # SCAT needs more points of a class than this in a block
_ATTMPTI_POINTS = 100  # AttMPTI needs more than this
_ATTMPTI_PARTS = 20  # AttMPTI also needs more than one in this many of the block's points


class Drawn(NamedTuple):
    """Points sampled from blocks. Real points come first in each block, and the padding repeats them."""

    xyz: Tensor  # (B, n, 3) from the lowest corner of the points drawn, in block widths
    rgb: Tensor  # (B, n, 3) from 0 to 1
    label: Tensor  # (B, n)
    valid: Tensor  # (B, n)


class Bank:
    """Holds the points of every block, and samples network inputs from them."""

    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self.device = device
        self.names: list[str] = []
        parts, counts = [], []
        for room in dataset:
            if not room.blocks:
                continue
            rows, label = np.concatenate(room.blocks), room.label.reshape(-1)
            xyz = room.levelled()[rows] / np.float32(dataset.description.block_size)
            grey = np.full(xyz.shape, round(255 * NO_COLOUR), np.uint8)
            rgb = grey if room.cloud.rgb is None else room.cloud.rgb.reshape(-1, 3)[rows]
            parts.append([torch.from_numpy(values).to(device) for values in (xyz, rgb, label[rows])])
            counts += [np.bincount(label[block], minlength=len(dataset.classes.names)) for block in room.blocks]
            self.names += [f"{room.name}#{number}" for number in range(len(room.blocks))]
        if not parts:
            raise InputError(f"{dataset.folder} has no block; prepare it with a lower --min-points")
        self._xyz, self._rgb, self._label = map(torch.cat, zip(*parts, strict=True))
        self.counts = np.stack(counts)  # (blocks, classes) points of each
        self.sizes = self.counts.sum(1)
        self._starts = self.sizes.cumsum() - self.sizes

    def holding(self, rule: BlockRule) -> np.ndarray:
        """(blocks, classes): whether a block has enough of a class to be drawn for it."""
        if rule == "scat":
            return self.counts > _SCAT_POINTS
        return self.counts > np.maximum(self.sizes // _ATTMPTI_PARTS, _ATTMPTI_POINTS)[:, None]

    def draw_uniformly(self, blocks: np.ndarray, generator: torch.Generator, keep: float | np.ndarray = 1.0) -> Drawn:
        """Sample up to 2048 points from each block, regardless of labels, and keep the share `keep` of those."""
        taken = np.ceil(np.minimum(self.sizes[blocks], CHUNK) * keep).astype(np.int64)
        place = torch.arange(-(-taken.max() // 128) * 128, device=self.device)
        count = self._upload(taken)
        order = self._shuffled(self._inside(blocks), taken.max(), generator)
        return self._gather(blocks, order.gather(1, place % count), place < count)

    def draw_with_leak(
        self, blocks: np.ndarray, targets: np.ndarray, generator: torch.Generator, keep: float = 1.0
    ) -> Drawn:
        """The papers' sampler. The target class is drawn first, and again with the rest, so it is twice as dense."""
        sizes = self.sizes[blocks]
        held = self.counts[blocks, targets]
        points = round(CHUNK * keep)
        first = self._upload(points * held // np.maximum(sizes, CHUNK))
        inside = self._inside(blocks, least=points)
        every = self._upload(self._starts[blocks]) + torch.arange(inside.shape[1], device=self.device) * inside
        of_target = self._shuffled(inside & (self._label[every] == self._upload(targets)), points, generator)
        size = self._upload(sizes)
        repeating = (torch.rand(of_target.shape, generator=generator, device=self.device) * size).long()
        of_all = torch.where(size < CHUNK, repeating.minimum(size - 1), self._shuffled(inside, points, generator))
        rows = torch.where(torch.arange(points, device=self.device) < first, of_target, of_all)
        return self._gather(blocks, rows, torch.ones_like(rows, dtype=torch.bool))

    def _inside(self, blocks: np.ndarray, least: int = 0) -> Tensor:
        return torch.arange(max(least, self.sizes[blocks].max()), device=self.device) < self._upload(self.sizes[blocks])

    def _shuffled(self, allowed: Tensor, count: int, generator: torch.Generator) -> Tensor:
        """`count` positions in each row: the allowed ones first, in random order."""
        return (torch.rand(allowed.shape, generator=generator, device=self.device) + 2 * allowed).topk(count).indices

    def _gather(self, blocks: np.ndarray, rows: Tensor, valid: Tensor) -> Drawn:
        rows = rows + self._upload(self._starts[blocks])
        return Drawn(from_corner(self._xyz[rows]), self._rgb[rows] / 255, self._label[rows].long(), valid)

    def _upload(self, values: np.ndarray) -> Tensor:
        return upload(values, self.device)[:, None]
