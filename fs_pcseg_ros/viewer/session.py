"""Teaching on a cloud, with its labels always up to date. It knows nothing of windows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from ..geometry.region import Region
from ..io.frames import Frame
from ..io.pictures import tint
from ..io.snapshot import Viewpoint, choose_viewpoint
from ..segmenter import Segmenter
from ..support.example import SupportInfo, summary

_MOST_POINTS = 2_000_000  # drawn


@dataclass(frozen=True)
class Picture:
    """All that a window draws. Positions are relative to the view's target: float32 is too coarse for a map's."""

    xyz: np.ndarray  # (n, 3)
    view: Viewpoint
    plain: np.ndarray  # (n, 3) uint8
    labelled: np.ndarray
    counts: dict[int, tuple[str, int, int]]  # each class's name, points and objects
    message: str


class Session:
    def __init__(self, segmenter: Segmenter, frames: Iterator[Frame], region: Region) -> None:
        self._segmenter, self._frames, self._region = segmenter, frames, region
        self._added: list[SupportInfo] = []

    def next_cloud(self) -> Picture:
        if (frame := next(self._frames, None)) is None:
            raise InputError("that was the last cloud")
        cloud = self._region.apply(frame.file.cloud)
        encoded = self._segmenter.encode(cloud)
        if encoded.up is None:
            raise InputError(f"{frame.name} has no valid point")
        self._frame, self._cloud, self._encoded = frame, cloud, encoded
        self._view = choose_viewpoint(cloud, encoded.up, encoded.one_view)
        rows = np.flatnonzero(self._view.shown)
        self._rows = rows[:: 1 + len(rows) // _MOST_POINTS]
        self._xyz = (cloud.xyz.reshape(-1, 3)[self._rows] - self._view.target).astype(np.float32)
        self._plain = _colours(cloud, self._rows, self._xyz @ encoded.up)
        return self._picture(f"{frame.name}: {int(cloud.valid.sum()):,} points")

    def teach(self, name: str, row: int, negative: bool, specific: bool) -> Picture:
        """`row` is the clicked one of the picture's points."""
        click = self._cloud.xyz.reshape(-1, 3)[self._rows[row]]
        example = self._segmenter.teach(
            name, self._encoded, clicks=[click], negative=negative, specific=specific, source=self._frame.sensor
        )
        self._added.append(example)
        stored = f"Stored {example.num_points:,} points as {'not ' * negative}{example.class_name}"
        return self._picture(f"{stored}. {example.note}" if example.note else stored)

    def undo(self) -> Picture:
        if not self._added:
            raise InputError("nothing has been taught in this window")
        return self._picture(f"Removed {summary(self._segmenter.remove_support(self._added.pop().id))}")

    def _picture(self, message: str) -> Picture:
        self._segmenter.refresh()
        result = self._segmenter.segment(self._encoded)
        labelled = tint(self._plain, result.labels.ravel()[self._rows]) if result.classes else self._plain
        counts = {}
        for class_id, name in result.classes.items():
            instances = result.instances[result.labels == class_id]
            counts[class_id] = name, len(instances), len(np.unique(instances[instances > 0]))
        return Picture(self._xyz, self._view, self._plain, labelled, counts, message)


def pick(xyz: np.ndarray, to_clip: np.ndarray, at: tuple[float, float], size: tuple[int, int]) -> int | None:
    """The point under the pixel `at`, in a viewport of `size`. `to_clip` is the projection times the view matrix."""
    x, y, _, depth = to_clip[:, :3] @ xyz.T + to_clip[:, 3:]
    ahead = np.flatnonzero(depth > 0)
    u, v = (1 + x[ahead] / depth[ahead]) * size[0] / 2, (1 - y[ahead] / depth[ahead]) * size[1] / 2
    away = np.hypot(u - at[0], v - at[1])
    for radius in (3, 10):  # pixels; of several points, the one in front is the one that is seen
        if len(near := ahead[away < radius]):
            return int(near[depth[near].argmin()])
    return None


def _colours(cloud: Cloud, rows: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """A cloud with no colour is shaded by height."""
    if cloud.rgb is not None and (rgb := cloud.rgb.reshape(-1, 3)[rows]).std(0).any():
        return rgb
    shade = np.interp(heights, np.percentile(heights, (2, 98)) + (0, 1e-6), (110, 255))
    return shade.astype(np.uint8)[:, None].repeat(3, 1)
