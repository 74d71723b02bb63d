"""What the pipeline asks of a model. Every model takes the same three steps, and none sees a query's labels."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from torch import Tensor

from ..geometry.prepare import Prepared
from ..geometry.scene import SceneStats
from .config import ClickConfig, GroupingConfig
from .support import Support


class Features(Protocol):
    """What a model knows about each voxel of a cloud."""

    @property
    def coloured(self) -> bool: ...

    @property
    def chunks(self) -> int: ...


# From a cloud's features to (voxels, classes) logits against the background's 0. It takes any kind of scene.
Matcher = Callable[[Any, SceneStats], Tensor]


class Model(Protocol):
    """A model encodes a cloud, conditions on supports and predicts. `Any` is its own kind of `Features`."""

    background_margin: float  # logits by which a class may be less probable than the background, and still win
    click: ClickConfig
    grouping: GroupingConfig

    def encode(self, cloud: Prepared, sibling: Any = None) -> Features:
        """`sibling` is the same cloud's features at another voxel size. The model may reuse some of that work."""

    def likeness(self, features: Any) -> tuple[Tensor, float]:
        """A unit vector for each voxel, and the similarity above which two voxels may belong to one object."""

    def affinity(self, cloud: Prepared, features: Any, a: Tensor, b: Tensor) -> Tensor:
        """For each pair of neighbouring voxels in `a` and `b`, how likely it is that they lie on one object.

        The cloud, the pairs and the result are on the host, and the features on the device.
        """

    def summarise(self, cloud: Prepared, features: Any, mask: Tensor, exhaustive: bool, negative: bool) -> Support:
        """What to keep of an example. `mask` has a value for each point of the cloud."""

    def condition(self, classes: Sequence[Sequence[Support]], previous: Any = None) -> Matcher:
        """A matcher with a column for each of `classes`, which holds each class's supports.

        `previous` is the matcher that it replaces. The model may reuse what the change has left as it was.
        """

    def warm_up(self) -> None:
        """Do now what would otherwise delay a frame."""
