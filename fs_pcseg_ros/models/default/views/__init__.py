"""Images of a coloured cloud, and where each voxel is in them."""

from ....geometry.prepare import Prepared
from . import camera, scan
from .render import Views

BATCH = scan.SIDES * scan.STATIONS  # the images of one area of a scan

__all__ = ["BATCH", "Views", "is_one_image", "take_views"]


def take_views(cloud: Prepared, patch: int, detailed: bool = False) -> Views:
    """Take the cloud's own image, or render some. Their sides are multiples of `patch`."""
    if not is_one_image(cloud, patch):
        return scan.from_stations(cloud, patch)
    take = camera.own_image if _is_organised(cloud, patch) else camera.from_viewpoint
    return take(cloud, patch, camera.image_area(cloud.scene, detailed))


def is_one_image(cloud: Prepared, patch: int) -> bool:
    """Whether the cloud's views are a single image, which does not depend on the voxel size."""
    return _is_organised(cloud, patch) or cloud.scene.view_direction is not None


def _is_organised(cloud: Prepared, patch: int) -> bool:
    shape = cloud.points.shape
    return len(shape) == 2 and min(shape) >= 2 * patch
