"""The default model: learned shape, DINOv2 appearance and colour for each voxel, matched by ridge regression."""

from .model import DefaultModel

__all__ = ["DefaultModel"]
