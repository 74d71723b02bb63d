"""A cloud that is too large to encode at once is taken apart into tiles, and their labels are put together."""

import numpy as np

from ..cloud import Cloud
from ..geometry.rigid import upright_pose
from ..geometry.tiles import Tile, tiles
from ..runtime.transfers import download, upload
from ..segmentation import Segmentation
from .encoded import Encoded

__all__ = ["Mosaic", "cloud_of", "tiles"]


def cloud_of(whole: Encoded, points: np.ndarray) -> Cloud:
    """The points with these flat indices."""
    index = upload(points, whole.points.given.device)
    xyz, *rgb = download(*(values[index] for values in (whole.points.given, whole.points.rgb) if values is not None))
    intensity = None if whole.intensity is None else whole.intensity.ravel()[points]
    # From a map's origin, a part of the map could pass for a camera's view. From its own middle, it cannot.
    viewpoint = whole.viewpoint if whole.one_view else np.median(xyz[::100], 0)
    assert whole.up is not None
    return Cloud(xyz, rgb[0] if rgb else None, intensity, upright_pose(whole.up), viewpoint)


class Mosaic:
    """The labels of a whole cloud, collected from its tiles.

    Where tiles overlap, the more confident one wins, so that what they disagree on does not end in a straight line.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.labels = np.zeros(shape, np.int32)
        self.confidence = np.zeros(shape, np.float32)
        self._claim = np.zeros(self.labels.size, np.float32)

    def add(self, tile: Tile, result: Segmentation) -> None:
        # A tile's claim fades across its margin, where it has less and less context.
        context = np.r_[np.ones(tile.own), np.linspace(1, 0, len(tile.points) - tile.own) ** 0.25]
        claim = result.confidence * context
        wins = claim > self._claim[tile.points]
        won = tile.points[wins]
        self._claim[won] = claim[wins]
        self.labels.reshape(-1)[won] = result.labels[wins]
        self.confidence.reshape(-1)[won] = result.confidence[wins]
