"""What the segmenter asks of a model. Every model takes the same three steps, and none sees a query's labels."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from ..geometry.prepare import Prepared
from .support import Support


class Features(Protocol):
    """What a model knows about each voxel of a cloud."""

    @property
    def coloured(self) -> bool: ...

    @property
    def chunks(self) -> int: ...

    def likeness(self) -> tuple[Tensor, float]:
        """A unit vector for each voxel, and the similarity above which two voxels may belong to one object."""


Predictor = Callable[[Any], Tensor]  # from a cloud's features to (voxels, classes) logits against the background's 0


class Queries(NamedTuple):
    """The kind of cloud that a predictor is for."""

    voxel_size: float
    coloured: bool
    one_view: bool  # of a camera


class Model(Protocol):
    """`Any` is the model's own kind of `Features`."""

    leniency: float  # see `decide`

    def encode(self, cloud: Prepared) -> Features: ...

    def summarise(self, cloud: Prepared, features: Any, mask: Tensor, exhaustive: bool, negative: bool) -> Support:
        """`mask` has a value for each point of the cloud."""

    def condition(self, classes: Sequence[Sequence[Support]], queries: Queries) -> Predictor:
        """`classes` holds each class's supports."""

    def warm_up(self) -> None:
        """Do now what would otherwise delay a frame."""
