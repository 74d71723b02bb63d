"""What objects are compared by as wholes: their size in metres, and their colours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .voxel_view import VoxelView

_ANGLES = np.arange(8) * np.pi / 8
_DIRECTIONS = np.array([[*np.cos(_ANGLES), 0], [*np.sin(_ANGLES), 0], [*0 * _ANGLES, 1]], np.float32)
_HUE_BINS = 16
_BRIGHTNESS_BINS = 5
_MOST_COLOURS = 1000


class Bounds(NamedTuple):
    """How far some voxels reach in eight level directions, and upward. Leading axes are for several sets of voxels."""

    low: np.ndarray  # (..., 9)
    high: np.ndarray

    @classmethod
    def of(cls, xyz: np.ndarray) -> "Bounds":
        along = _DIRECTIONS.T @ xyz.T
        return cls(along.min(1), along.max(1))

    def __or__(self, other: "Bounds") -> "Bounds":
        return Bounds(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def gap_to(self, other: "Bounds") -> float:
        """At most the distance between the two sets; negative if their bounds overlap."""
        return float(np.maximum(self.low - other.high, other.low - self.high).max())

    @property
    def width(self) -> float:
        return float((self.high - self.low)[:-1].min())

    @property
    def length(self) -> float:
        return float((self.high - self.low)[:-1].max())

    @property
    def height(self) -> float:
        return float(self.high[-1] - self.low[-1])


class Traits(NamedTuple):
    """One object, as far as it is visible. It holds plain numbers, so that it can be cached as JSON."""

    length: float  # m, level
    height: float  # m
    area: float  # m^2 of surface
    spread: list[float]  # m along its two main axes, however it lies
    hues: list[float]  # the square roots of a histogram of chromaticity; empty without colour
    brightness: list[float]  # the same for brightness
    variety: list[float]  # the standard deviation of chromaticity along its two axes; a plain thing has little
    to_scale: bool = True  # False for a photo of a thing of unknown size, of which only the proportions are true
    pairs: Sequence[float] = ()  # its `point_pairs`, if it is a view of a mesh

    def sized_like(self, other: "Traits") -> "Traits":
        """These traits at the size of `other`, unless they have a size of their own."""
        if self.to_scale:
            return self
        factor = float(np.sqrt(np.prod(other.spread) / np.prod(self.spread)))
        spread = [factor * each for each in self.spread]
        return self._replace(length=factor * self.length, height=factor * self.height, area=other.area, spread=spread)

    @classmethod
    def of(cls, view: VoxelView, rows: np.ndarray, with_colour: bool) -> "Traits":
        xyz, weights = view.xyz[rows], view.counts[rows] / view.counts[rows].sum()
        offsets = xyz - weights @ xyz
        variances = np.linalg.eigvalsh(offsets.T * weights @ offsets)[:0:-1].clip(0)
        bounds = Bounds.of(xyz)
        colours = view.colours_of(rows) if with_colour else None
        hues, brightness, variety = ([], [], []) if colours is None else _colour_traits(colours)
        return cls(
            length=bounds.length + view.size,
            height=bounds.height + view.size,
            area=len(rows) * view.size**2,
            spread=(np.sqrt(12 * variances) + view.size / 2).tolist(),
            hues=hues,
            brightness=brightness,
            variety=variety,
        )


def _colour_traits(rgb: np.ndarray) -> tuple[list[float], list[float], list[float]]:
    """The dot product of two objects' hues, or of their brightness, is the Bhattacharyya coefficient."""
    rgb = rgb[:: 1 + len(rgb) // _MOST_COLOURS] / np.float32(255) + 0.05  # the offset turns dark pixels' noise grey
    total = rgb.sum(1)
    red, green, blue = rgb.T / total
    chroma = np.stack([red - green, (red + green) / 2 - blue]) + 0.5
    hues = soft_bins(chroma[0], _HUE_BINS).T @ soft_bins(chroma[1], _HUE_BINS)
    brightness = soft_bins(np.log(total / 0.15) / np.log(21), _BRIGHTNESS_BINS).sum(0)
    return np.sqrt(hues.ravel() / len(rgb)).tolist(), np.sqrt(brightness / len(rgb)).tolist(), chroma.std(1).tolist()


def soft_bins(values: np.ndarray, bins: int) -> np.ndarray:
    """(n, bins): each value, from 0 to 1, is shared between the two nearest bins."""
    return (1 - np.abs(values.clip(0, 1)[:, None] * (bins - 1) - np.arange(bins, dtype=np.float32))).clip(0)
