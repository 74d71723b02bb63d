"""The `Encoded` of a frame that the model has not seen."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ..pipeline.encoded import Encoded


class Deferred(Encoded):
    """An `Encoded` that is prepared only when it is used, since that costs as much as carrying a frame's labels."""

    @classmethod
    def of(cls, prepare: Callable[[], Encoded], voxel_size: float | None) -> "Deferred":
        """`voxel_size` is the one that `prepare` will give, so that reading it and `chunks` prepares nothing."""
        deferred = cls.__new__(cls)
        vars(deferred).update(_prepare=cache(prepare), fixed_voxel_size=voxel_size, voxelised={}, features={})
        return deferred

    @property
    def voxel_size(self) -> float | None:
        return self.fixed_voxel_size

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(name)
        return getattr(vars(self)["_prepare"](), name)
