"""Selection by pointing: finds the voxel under each click, and the voxel size at which its object shows."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from ..errors import InputError
from ..geometry.prepare import Prepared
from ..geometry.scene import ROOM_VOXEL_SIZE
from ..models.config import GroupingConfig
from ..pipeline.encoded import Encoded
from ..pipeline.grouping.candidates import resemblance
from ..pipeline.grouping.connected import split_by
from ..pipeline.grouping.regions import find_regions, has_regions
from ..pipeline.grouping.traits import Traits
from ..pipeline.grouping.vessels import join_vessels
from ..pipeline.grouping.voxel_view import VoxelView
from ..pipeline.outlines import voxels_of_points
from ..pipeline.pipeline import Pipeline
from ..pipeline.tiles import tiles
from ..runtime.transfers import Download, download, upload
from .growing import grow_object
from .scale import aligned_points

MAX_CLICKS = 100
_REACH = 3.0  # the farthest that a click may be from a surface, in the scene's voxels
_LEAST_REACH = 0.05  # m; a click always reaches this far

_CLOSE_VOXEL_SIZE = 0.08  # m, for a closer look at a large scene. Any finer, and a lidar's rings fall apart
_LOW_WIDTH = 2.5  # m; a low thing is no wider than this
_LOW_HEIGHT = 0.4  # m; a low thing is no higher than this

_LEAST_COVERED = 0.3  # the share of the clicked region that the grown selection must have, for seams to be followed
_LEAST_KEPT = 0.15  # the share of the grown selection that following seams must leave


def check_clicks(clicks: ArrayLike | None) -> np.ndarray:
    positions = np.asarray(clicks, np.float64)
    if positions.ndim != 2 or positions.shape[1] != 3 or not 0 < len(positions) <= MAX_CLICKS:
        raise InputError(f"clicks must be 1 to {MAX_CLICKS} points (x, y, z), not an array of shape {positions.shape}")
    return positions


def select_clicked(
    pipeline: Pipeline, encoded: Encoded, clicks: ArrayLike, like: Sequence[Traits] = (), part_only: bool = False
) -> NDArray[np.bool_]:
    """Mark the things under `clicks`, which are in the cloud's frame. Each click adds its object to the selection.

    Where the seam between two things is in doubt, the objects that the selection should be `like` settle it.
    With `part_only`, a close view's selection stops at every seam, however doubtful.
    """
    positions = check_clicks(clicks)
    if encoded.voxel_size is None:
        raise InputError("the cloud has no valid point")
    cloud = encoded.at()
    seeds = []
    for position in positions:
        seed, distance = _nearest_voxel(cloud, position)
        if not distance <= max(_REACH * encoded.voxel_size, _LEAST_REACH):
            raise InputError(f"there is nothing at {position.tolist()}: the nearest surface is {distance:.2f} m away")
        seeds.append(seed)

    selected = np.zeros(encoded.shape, bool)
    if not encoded.is_tiled():
        for position in positions:
            selected |= _object_at(pipeline, encoded, position, like, part_only)
        return selected
    # A selection reaches no farther than the tile that was clicked, and its margin.
    (clicked,) = download(cloud.first_points[torch.cat(seeds)])
    for tile in tiles(cloud.voxels):
        here = np.isin(clicked, tile.points[: tile.own])
        if here.any():
            within = select_clicked(pipeline, pipeline.tile(encoded, tile.points), positions[here], like, part_only)
            selected.reshape(-1)[tile.points[within]] = True
    return selected


def _object_at(
    pipeline: Pipeline, encoded: Encoded, position: np.ndarray, like: Sequence[Traits], part_only: bool
) -> NDArray[np.bool_]:
    """In a large scene a click on a low thing would select the floor, so there it gets a closer look first."""
    assert encoded.voxel_size
    if encoded.voxel_size <= ROOM_VOXEL_SIZE or encoded.fixed_voxel_size or encoded.is_tiled(_CLOSE_VOXEL_SIZE):
        return _grown(pipeline, encoded, encoded.voxel_size, position, like, part_only)
    thing = _grown(pipeline, encoded, _CLOSE_VOXEL_SIZE, position)
    xyz = aligned_points(encoded, thing)
    heights = xyz[:, 2] - np.quantile(xyz[:, 2], 0.05)
    if np.ptp(xyz, axis=0).max() > _LOW_WIDTH or not _CLOSE_VOXEL_SIZE < np.quantile(heights, 0.9) < _LOW_HEIGHT:
        return _grown(pipeline, encoded, encoded.voxel_size, position)
    thing[thing] = heights > _CLOSE_VOXEL_SIZE / 2  # the voxels at its foot hold floor too
    return thing


def _grown(
    pipeline: Pipeline,
    encoded: Encoded,
    voxel_size: float,
    position: np.ndarray,
    like: Sequence[Traits] = (),
    part_only: bool = False,
) -> NDArray[np.bool_]:
    model, features = pipeline.model, pipeline.features(encoded, voxel_size)
    likeness = Download(model.likeness(features))
    cloud = encoded.at(voxel_size).host  # Growing takes hundreds of small steps, each of which would wait for a GPU.
    seed, _ = _nearest_voxel(cloud, position)
    selected = torch.zeros_like(cloud.voxels.counts, dtype=torch.bool)
    selected[grow_object(seed, cloud, *likeness.result(), model.click)] = True
    voxel = cloud.voxels.of_point
    if has_regions(model, cloud):
        levels = find_regions(model, cloud, features, selected)
        whole = _along_seams(cloud, int(seed), download(selected)[0], levels[model.grouping.kind_level :])
        part = levels[0] == levels[0][int(seed)]
        if levels[0][int(seed)]:
            if part_only:
                whole = whole & part
            elif like and _fits_better(cloud, part, whole, like, model.grouping):
                whole = part
        selected = upload(whole, selected.device)
        voxel = voxels_of_points(cloud, selected.int())
    in_clicked_voxel = cloud.voxels.of_point == seed
    return download(selected[voxel] | in_clicked_voxel)[0].reshape(encoded.shape)


def _along_seams(cloud: Prepared, seed: int, grown: np.ndarray, levels: list[np.ndarray]) -> np.ndarray:
    """Trim or complete a grown selection to whole regions, as objects are when they are found."""
    regions, wholes = levels[0], levels[-1]
    covered = np.bincount(regions, grown) / np.bincount(regions).clip(1)
    if not regions[seed] or covered[regions[seed]] < _LEAST_COVERED:  # a flat thing, which no seam parts from the table
        return grown
    chosen = (covered[regions] > 0.5) & (regions > 0)
    core = (regions == regions[seed]) | (chosen & (wholes == wholes[seed]))
    others = np.flatnonzero(chosen & ~core)
    pieces = sorted([np.flatnonzero(core), *split_by(regions[others], others)], key=len, reverse=True)
    core[next(rows for rows in join_vessels(VoxelView(cloud), pieces) if seed in rows)] = True
    return core if np.count_nonzero(core) >= _LEAST_KEPT * np.count_nonzero(grown) else grown


def _fits_better(
    cloud: Prepared, first: np.ndarray, second: np.ndarray, examples: Sequence[Traits], config: GroupingConfig
) -> bool:
    """Compare two masks of voxels with some examples."""
    view = VoxelView(cloud)

    def fit(voxels: np.ndarray) -> float:
        traits = Traits.of(view, np.flatnonzero(voxels), with_colour=True)
        return max(resemblance(traits, example, config) for example in examples)

    return fit(first) > fit(second)


def _nearest_voxel(cloud: Prepared, position: np.ndarray) -> tuple[Tensor, float]:
    """The voxel's row, as a tensor of one element, and its distance in metres."""
    voxels = cloud.voxels
    target = voxels.to_grid((upload(position, voxels.shift.device) - cloud.points.middle).float())
    distance, nearest = (voxels.centroids[1:] - target).norm(dim=1).min(0)
    return nearest[None] + 1, float(distance) * voxels.size
