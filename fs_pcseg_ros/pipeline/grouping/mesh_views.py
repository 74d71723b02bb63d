"""A mesh has been seen from every side, so an object of its class must closely match one of those views."""

from collections.abc import Sequence

import numpy as np

from ...models.config import MeshConfig
from .point_pairs import point_pairs
from .traits import Traits
from .voxel_view import VoxelView

_HOPELESS = 5.0  # logits; an object whose size is this wrong is not worth describing


class MeshViews:
    """The views of a class's meshes, at one voxel size."""

    def __init__(self, views: Sequence[Traits], config: MeshConfig) -> None:
        self._views = views
        self._config = config
        self._spreads = np.log([each.spread for each in views])
        self._pairs = np.array([each.pairs for each in views])

    def logit(self, view: VoxelView, rows: np.ndarray, traits: Traits, mean_logit: float) -> float:
        """Of the probability that these voxels are the thing."""
        config = self._config
        excess = np.log(traits.spread) - self._spreads
        misfits = (config.larger * excess.clip(min=0) - config.smaller * excess.clip(max=0)).sum(1)
        if misfits.min() > _HOPELESS:
            return -2 * _HOPELESS
        misfits += config.shape * np.sqrt((1 - self._pairs @ point_pairs(view, rows)).clip(0))
        logit = config.bias + config.mean * np.clip(mean_logit, -config.most_mean, config.most_mean) - misfits.min()
        distance = np.linalg.norm(view.xyz[rows].mean(0) - view.eye) if view.has_eye else 0
        logit += config.noise * np.clip(distance / (config.sharp_range * view.size) - 1, 0, 0.5)
        overlaps = [np.dot(traits.hues, each.hues) for each in self._views if traits.hues and each.hues]
        return float(logit + config.hues * (max(overlaps, default=config.usual_hues) - config.usual_hues))
