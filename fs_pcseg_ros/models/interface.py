"""What the segmenter asks of a model. Every model takes the same three steps, and none sees a query's labels."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from torch import Tensor

from ..geometry import Prepared


class Features(Protocol):
    """What a model knows about each voxel of a cloud."""

    @property
    def coloured(self) -> bool: ...

    @property
    def chunks(self) -> int: ...

    def likeness(self) -> tuple[Tensor, float]:
        """A unit vector for each voxel, and the similarity above which two voxels may belong to one object."""


class Support(Protocol):
    """What a model keeps of an example."""

    def thinned(self, factor: int) -> "Support":
        """The same in a part of the memory."""


Predictor = Callable[[Any], Tensor]  # from a cloud's features to (voxels, classes) logits against the background's 0


class Model(Protocol):
    """The `Any`s are the model's own kinds of `Features` and `Support`."""

    def encode(self, cloud: Prepared) -> Features: ...

    def summarise(self, cloud: Prepared, features: Any, mask: Tensor, exhaustive: bool, negative: bool) -> Support:
        """`mask` has a value for each point of the cloud."""

    def condition(self, classes: Sequence[Sequence[Any]], voxel_size: float, coloured: bool) -> Predictor:
        """`classes` holds each class's supports. The other two describe the queries to come."""

    def warm_up(self) -> None:
        """Do now what would otherwise delay a frame."""
