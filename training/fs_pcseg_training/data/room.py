"""One labelled scene, and its division into blocks."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.io.errors import reading

_CLOUD = ("xyz", "rgb", "pose", "viewpoint")


@dataclass(frozen=True)
class Room:
    """A point cloud with a label for each point."""

    name: str
    cloud: Cloud
    label: np.ndarray  # positions in the data set's classes, in the cloud's shape
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))  # from the cloud's frame to one with z up
    blocks: list[np.ndarray] | None = None  # each block's points, as positions in the flattened cloud
    instance: np.ndarray | None = None  # int32 from 1, in the cloud's shape: tells apart the objects of a class

    def levelled(self) -> np.ndarray:
        """(N, 3) with z up, from the room's lowest corner. Invalid points are NaN."""
        xyz = np.where(self.cloud.valid[..., None], self.cloud.xyz, np.nan).reshape(-1, 3) @ self.rotation.T
        return (xyz - np.nanmin(xyz, 0)).astype(np.float32)

    def save(self, path: Path) -> None:
        assert self.blocks is not None
        arrays = {name: values for name in _CLOUD if (values := getattr(self.cloud, name)) is not None}
        if self.instance is not None:
            arrays["instance"] = self.instance
        rows = np.concatenate([np.empty(0, np.int32), *self.blocks], dtype=np.int32)
        sizes = np.array([len(block) for block in self.blocks], np.int64)
        np.savez(path, label=self.label, rotation=self.rotation, block_rows=rows, block_sizes=sizes, **arrays)

    @classmethod
    def load(cls, path: Path, name: str) -> "Room":
        with reading(path), np.load(path) as file:
            cloud = Cloud(**{key: file[key] for key in _CLOUD if key in file})
            blocks = np.split(file["block_rows"], file["block_sizes"].cumsum())[:-1]
            return cls(name, cloud, file["label"], file["rotation"], blocks, file.get("instance"))


def cut_blocks(xyz: np.ndarray, size: float, min_points: int) -> list[np.ndarray]:
    """AttMPTI's rule: squares from the lowest corner, with both edges inclusive, so a border point is in two."""
    rows = np.flatnonzero(np.isfinite(xyz[:, 0]))
    place = xyz[rows, :2].astype(np.float64) / size
    last = np.maximum(np.ceil(place.max(0)) - 1, 0)
    cell = np.minimum(np.floor(place), last).astype(np.int64)
    for axis in (0, 1):
        border = np.flatnonzero((place[:, axis] == cell[:, axis]) & (cell[:, axis] > 0))
        before = cell[border] - np.eye(2, dtype=np.int64)[axis]
        rows, place, cell = np.append(rows, rows[border]), np.vstack([place, place[border]]), np.vstack([cell, before])
    keys = cell[:, 0] << 32 | cell[:, 1]
    order = keys.argsort(kind="stable")
    blocks = np.split(rows[order], np.flatnonzero(np.diff(keys[order])) + 1)
    return [block for block in blocks if len(block) >= min_points]
