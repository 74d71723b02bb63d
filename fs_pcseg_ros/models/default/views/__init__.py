"""Pictures of a coloured cloud, and where each voxel is in them."""

from ....geometry.prepare import Prepared
from . import camera, scan
from .render import Views

BATCH = 6 * scan.STATIONS  # the pictures of one area of a scan

__all__ = ["BATCH", "Views", "picture_shapes", "take_views"]


def take_views(cloud: Prepared, patch: int) -> Views:
    """The pictures' sides are multiples of `patch`."""
    shape = cloud.points.shape
    if len(shape) == 2 and min(shape) >= 2 * patch:
        return camera.own_picture(cloud, patch)
    return (
        scan.from_stations(cloud, patch) if cloud.scene.view_direction is None else camera.from_viewpoint(cloud, patch)
    )


def picture_shapes(patch: int) -> list[tuple[int, ...]]:
    """Every shape that `Views.images` can have, but that a large scan has several times a small one's pictures."""
    side = scan.PATCHES * patch
    frames = [(1, 3, *camera.picture_size(aspect, patch)) for aspect in camera.ASPECTS]
    return [(BATCH, 3, side, side), *frames]
