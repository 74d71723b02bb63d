"""Turns an example into the features that a model keeps of it."""

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..geometry.scene import SceneKind
from ..models import DefaultModel
from ..models.support import Support
from ..pipeline.encoded import Encoded
from ..pipeline.grouping.examples import Exemplars, exemplars_of, marked_objects
from ..pipeline.grouping.regions import has_regions
from ..pipeline.grouping.voxel_view import VoxelView
from ..pipeline.mixed_pixels import without_trails
from ..pipeline.pipeline import Pipeline
from ..pipeline.tiles import tiles
from ..runtime.transfers import upload
from .cache import ExampleFeatures
from .crowds import crowded
from .example import MESH, PHOTO_TO_SCALE, SupportInfo
from .scale import coarsest_voxel_size

_CROWD_SHARE = 0.8  # rows from among its copies, for each of an example's own
_SMALL = 0.2  # of the largest marked object's voxels
_SMALL_SHARE = 0.4  # further rows from smaller objects than that, at most, for each of an example's own
_SMALL_REPEATS = 4  # of each such row, at most, so that a scrap cannot fill that share


class ExampleEncoder:
    """Encodes one example at any number of voxel sizes, which share what work they can."""

    def __init__(self, pipeline: Pipeline, info: SupportInfo, encoded: Encoded, mask: NDArray[np.bool_]) -> None:
        self._pipeline = pipeline
        self._info = info
        self._encoded = encoded
        self._mask = without_trails(encoded, mask)
        self._coarsest = coarsest_voxel_size(encoded, self._mask, info)
        self._done: dict[float, ExampleFeatures] = {}

    def at(self, voxel_size: float) -> ExampleFeatures:
        if voxel_size not in self._done:
            of_mesh = self._info.medium == MESH
            exemplars = exemplars_of(self._encoded.at(voxel_size), self._mask, self._info.exhaustive, of_mesh)
            support = self._summarise(self._encoded, self._mask.ravel(), voxel_size)
            if self._info.is_photo:
                support, exemplars = self._as_photo(support, exemplars)
            elif not (exemplars.surface or self._info.negative or self._info.cut_out):
                support = self._with_crowd(self._with_small_objects(support, voxel_size), voxel_size)
            self._done[voxel_size] = ExampleFeatures(support, self._coarsest, exemplars)
        return self._done[voxel_size]

    def _as_photo(self, support: Support, exemplars: Exemplars) -> tuple[Support, Exemplars]:
        if not (isinstance(self._pipeline.model, DefaultModel) and support.coloured):
            raise InputError("a photo needs the default model, and must be neither blank nor too dark to show colour")
        objects = [traits._replace(to_scale=self._info.medium == PHOTO_TO_SCALE) for traits in exemplars.objects]
        return self._pipeline.model.of_photo(support), Exemplars(objects, surface=False)

    def _with_small_objects(self, support: Support, size: float) -> Support:
        """Rows are sampled by area, so a small object that is marked beside a large one would hardly be learned."""
        cloud = self._encoded.at(size).host
        # Only in a close view is a small piece an object. Elsewhere it is mostly a glimpse of a large one.
        if not (self._info.exhaustive and has_regions(self._pipeline.model, cloud)):
            return support
        largest, *others = marked_objects(VoxelView(cloud), self._mask, exhaustive=True)
        small = [rows for rows in others if len(rows) < _SMALL * len(largest)]
        if not small:
            return support
        mask = self._mask.ravel() & np.isin(cloud.voxels.of_point.numpy(), np.concatenate(small))
        return support.with_marked_of(self._summarise(self._encoded, mask, size), _SMALL_SHARE, _SMALL_REPEATS)

    def _with_crowd(self, alone: Support, size: float) -> Support:
        encoded = self._encoded
        if encoded.at(size).scene.kind is not SceneKind.SWEEP or encoded.is_tiled(size):
            return alone
        crowd = crowded(encoded, self._mask, size, self._info.exhaustive)
        if crowd is None:
            return alone
        cloud, mask = crowd
        in_a_crowd = self._summarise(self._pipeline.prepare(cloud, size), mask, size)
        return alone.with_marked_of(in_a_crowd, _CROWD_SHARE)

    def _summarise(self, encoded: Encoded, mask: np.ndarray, size: float) -> Support:
        pipeline, info = self._pipeline, self._info
        if not encoded.is_tiled(size):
            marked = upload(mask, pipeline.device)
            features = pipeline.features(encoded, size)
            return pipeline.model.summarise(encoded.at(size), features, marked, info.exhaustive, info.negative)
        # In a building, every tile that has some of the selection contributes, in proportion to how much it has.
        supports, counts = [], []
        for tile in tiles(encoded.at(size).voxels):
            own = tile.points[: tile.own]
            if count := np.count_nonzero(mask[own]):
                supports.append(self._summarise(pipeline.tile(encoded, tile.points), mask[tile.points], size))
                counts.append(int(count))
        return Support.merged(supports, counts)
