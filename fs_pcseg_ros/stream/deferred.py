"""The `Encoded` of a frame that the model has not seen."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ..pipeline.encoded import Encoded


class Deferred(Encoded):
    """An `Encoded` that is prepared only when it is used, since that costs as much as carrying a frame's labels."""

    @classmethod
    def of(cls, prepare: Callable[[], Encoded]) -> "Deferred":
        deferred = cls.__new__(cls)
        vars(deferred)["_prepare"] = cache(prepare)
        return deferred

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(name)
        return getattr(vars(self)["_prepare"](), name)
