"""Labelling, selecting and teaching in a cloud that is too large to encode at once. One tile is in memory at a time."""

from collections.abc import Callable, Sequence

import numpy as np

from ..cloud import Cloud
from ..geometry.tiles import Tile, tiles
from ..runtime.device import download, upload
from ..support.clicks import points_under
from .encoded import Encoded


class Tiled:
    def __init__(self, whole: Encoded, encode: Callable[..., Encoded]) -> None:
        """`encode` is the segmenter's."""
        assert whole.prepared
        self._whole, self._prepared, self._encode = whole, whole.prepared, encode

    def label(self, label: Callable[[Encoded], Sequence[np.ndarray]]) -> list[np.ndarray]:
        """Each point's label and confidence, from those that `label` gives its tiles.

        Where tiles overlap, the surer one wins, so that what they disagree on does not end in a straight line.
        """
        size = self._whole.points.valid.numel()
        labels, confidence, claim = np.zeros(size, np.int32), np.zeros(size, np.float32), np.zeros(size, np.float32)
        for tile in tiles(self._prepared.voxels):
            found, sure = label(self._encoded(tile))
            context = np.r_[np.ones(tile.own), np.linspace(1, 0, len(tile.points) - tile.own) ** 0.25]
            wins = (claimed := sure * context) > claim[tile.points]
            won = tile.points[wins]
            labels[won], confidence[won], claim[won] = found[wins], sure[wins], claimed[wins]
        return [labels.reshape(self._whole.shape), confidence.reshape(self._whole.shape)]

    def select(self, select: Callable[[Encoded, np.ndarray], np.ndarray], clicks: np.ndarray) -> np.ndarray:
        """A selection reaches no farther than the tile that was clicked, and its margin."""
        selected, clicked = np.zeros(self._whole.shape, bool), download(points_under(self._prepared, clicks))[0]
        for tile in tiles(self._prepared.voxels):
            if (here := np.isin(clicked, tile.points[: tile.own])).any():
                selected.reshape(-1)[tile.points[select(self._encoded(tile), clicks[here])]] = True
        return selected

    def richest(self, mask: np.ndarray) -> tuple[Encoded, np.ndarray]:
        """The tile that has the most of `mask`, and its part of that."""
        marked = mask.ravel()
        tile = max(tiles(self._prepared.voxels), key=lambda tile: np.count_nonzero(marked[tile.points[: tile.own]]))
        return self._encoded(tile), marked[tile.points]

    def _encoded(self, tile: Tile) -> Encoded:
        """Its points as a cloud of their own."""
        whole, points = self._whole, self._whole.points
        index = upload(tile.points, points.given.device)
        xyz, *rgb = download(*(values[index] for values in (points.given, points.rgb) if values is not None))
        intensity = None if whole.intensity is None else whole.intensity.ravel()[tile.points]
        # From a map's origin, a part of it could pass for a camera's view. From its own middle, it cannot.
        viewpoint = whole.viewpoint if whole.one_view else np.median(xyz[::100], 0)
        cloud = Cloud(xyz, rgb[0] if rgb else None, intensity, whole.pose, viewpoint)
        return self._encode(cloud, voxel_size=whole.voxel_size, last_up=whole.up)
