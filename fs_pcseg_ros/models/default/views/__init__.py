"""Images of a coloured cloud, and where each voxel is in them."""

from ....geometry.prepare import Prepared
from . import camera, scan
from .render import Views

BATCH = 6 * scan.STATIONS  # the images of one area of a scan

__all__ = ["BATCH", "Views", "is_one_image", "take_views"]


def take_views(cloud: Prepared, patch: int) -> Views:
    """Take the cloud's own image, or render some. Their sides are multiples of `patch`."""
    if _is_organised(cloud, patch):
        return camera.own_image(cloud, patch)
    return camera.from_viewpoint(cloud, patch) if cloud.scene.view_direction else scan.from_stations(cloud, patch)


def is_one_image(cloud: Prepared, patch: int) -> bool:
    """Whether the cloud's views are a single image, which does not depend on the voxel size."""
    return _is_organised(cloud, patch) or cloud.scene.view_direction is not None


def _is_organised(cloud: Prepared, patch: int) -> bool:
    shape = cloud.points.shape
    return len(shape) == 2 and min(shape) >= 2 * patch
