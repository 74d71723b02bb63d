"""Turns an example into the features that a model keeps of it."""

import numpy as np
from numpy.typing import NDArray

from ..models.support import Support
from ..pipeline.encoded import Encoded
from ..pipeline.pipeline import Pipeline
from ..pipeline.tiles import tiles
from ..runtime.device import upload
from .cache import ExampleFeatures
from .example import SupportInfo
from .scale import aligned_points, coarsest_voxel_size


class ExampleEncoder:
    """Encodes one example at any number of voxel sizes, which share what work they can."""

    def __init__(self, pipeline: Pipeline, info: SupportInfo, encoded: Encoded, mask: NDArray[np.bool_]) -> None:
        self._pipeline = pipeline
        self._info = info
        self._encoded = encoded
        self._mask = mask
        self._coarsest = coarsest_voxel_size(encoded, aligned_points(encoded, mask), info.voxel_size)
        self._done: dict[float, ExampleFeatures] = {}

    def at(self, voxel_size: float) -> ExampleFeatures:
        if voxel_size not in self._done:
            support = self._summarise(self._encoded, self._mask.ravel(), voxel_size)
            self._done[voxel_size] = ExampleFeatures(support, self._coarsest)
        return self._done[voxel_size]

    def _summarise(self, encoded: Encoded, mask: np.ndarray, size: float) -> Support:
        pipeline, info = self._pipeline, self._info
        if not encoded.is_tiled(size):
            marked = upload(mask, pipeline.device)
            features = pipeline.features(encoded, size)
            return pipeline.model.summarise(encoded.at(size), features, marked, info.exhaustive, info.negative)
        # In a building, every tile that has some of the selection contributes, in proportion to how much it has.
        supports, counts = [], []
        for tile in tiles(encoded.at(size).voxels):
            if count := np.count_nonzero(mask[tile.points[: tile.own]]):
                supports.append(self._summarise(pipeline.tile(encoded, tile.points), mask[tile.points], size))
                counts.append(int(count))
        return Support.merged(supports, counts)
