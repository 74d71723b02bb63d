"""From a `Cloud` to levelled voxels in chunks. `prepare` is the one path that training and inference share."""

from .prepare import Prepared, prepare

__all__ = ["Prepared", "prepare"]
