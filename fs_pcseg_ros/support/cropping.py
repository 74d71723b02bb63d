"""An example keeps the marked points and their surroundings. What lies farther off is never stored."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import max_pool2d

from ..cloud import Cloud
from ..geometry.rigid import upright_pose
from ..pipeline.encoded import Encoded
from ..pipeline.pipeline import Pipeline
from .scale import aligned_points

_REACH = 64  # of the scene's voxels, around the marked points: 2.6 m in a room, 10 m in a street
_LEAST_REACH = 1.0  # m
_HOLE = 8  # pixels; one without depth keeps its colour this near to a kept point


def cropped(pipeline: Pipeline, encoded: Encoded, mask: NDArray[np.bool_]) -> tuple[Encoded, NDArray[np.bool_]]:
    """The part of a cloud that an example needs, and the mask for that part.

    The part reaches from floor to ceiling. It is widened until it is the same kind of scene as the whole, since that
    decides how an example is encoded.
    """
    assert encoded.aligned and encoded.up is not None
    cloud, scene, valid = encoded.cloud(), encoded.aligned.scene, encoded.valid
    organised = len(cloud.shape) == 2
    pose = upright_pose(encoded.up) if cloud.pose is None else cloud.pose  # a part may not show which way is up
    xy = aligned_points(encoded, valid)[:, :2]
    marked = xy[mask[valid]]
    outside = np.maximum(marked.min(0) - xy, xy - marked.max(0)).clip(0)
    distance = np.full(encoded.shape, np.inf)
    distance[valid] = np.hypot(*outside.T)
    reach = max(_LEAST_REACH, _REACH * scene.voxel_size)
    for widening in (1, 1.5, 2, 3, 4, np.inf):
        kept = valid & (distance <= widening * reach)
        shown = kept | (~valid & _dilated(kept)) if organised else kept | ~valid
        if shown.all():
            break
        smaller = _blanked(cloud, shown, pose) if organised else _selected(cloud, kept, pose)
        part = pipeline.prepare(smaller, encoded.fixed_voxel_size)
        if part.aligned and (part.aligned.scene.kind, part.aligned.scene.voxel_size) == (scene.kind, scene.voxel_size):
            return part, mask if organised else mask[kept]
    return encoded, mask


def _selected(cloud: Cloud, kept: NDArray[np.bool_], pose: np.ndarray) -> Cloud:
    rgb, intensity = (None if values is None else values[kept] for values in (cloud.rgb, cloud.intensity))
    return Cloud(cloud.xyz[kept], rgb, intensity, pose, cloud.viewpoint)


def _blanked(cloud: Cloud, shown: NDArray[np.bool_], pose: np.ndarray) -> Cloud:
    """An organised cloud keeps its rows. The other pixels lose their depth, and take the mean colour."""
    rgb, intensity = cloud.rgb, cloud.intensity
    if rgb is not None:
        rgb = np.where(shown[..., None], rgb, rgb[shown].mean(0).astype(np.uint8))
    if intensity is not None:
        intensity = np.where(shown, intensity, 0)
    return Cloud(np.where(shown[..., None], cloud.xyz, np.nan), rgb, intensity, pose, cloud.viewpoint)


def _dilated(pixels: NDArray[np.bool_]) -> NDArray[np.bool_]:
    image = torch.from_numpy(pixels)[None].float()
    image = max_pool2d(image, (1, 2 * _HOLE + 1), stride=1, padding=(0, _HOLE))
    image = max_pool2d(image, (2 * _HOLE + 1, 1), stride=1, padding=(_HOLE, 0))
    return image[0].numpy() > 0
