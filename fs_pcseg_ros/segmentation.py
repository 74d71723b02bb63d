"""The results for one cloud."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

_UNGROUPED = np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A label for every input point, in the cloud's shape and order."""

    labels: NDArray[np.int32]  # a key of `classes`, or 0 for background and for points that are not returns
    confidence: NDArray[np.float32]  # the probability of that label; 0 where there is no return
    classes: Mapping[int, str]
    instances: NDArray[np.int32] = field(default_factory=lambda: _UNGROUPED)  # each point's object's id, or 0
    scores: Mapping[int, float] = field(default_factory=dict)  # see `Object.score`, by an object's id
    grouped: bool = field(init=False, repr=False)  # False for labels of your own that were given no `instances`

    def __post_init__(self) -> None:
        object.__setattr__(self, "grouped", self.instances is not _UNGROUPED)
        if not self.grouped:
            object.__setattr__(self, "instances", np.zeros(self.labels.shape, np.int32))

    def mask(self, class_name: str) -> NDArray[np.bool_]:
        """The points that were given this class."""
        for class_id, name in self.classes.items():
            if name == class_name:
                return self.labels == class_id
        raise KeyError(f"no class is called {class_name!r}; the classes are {list(self.classes.values())}")


@dataclass(frozen=True, eq=False)
class Object:
    """One instance of a class, with a bounding box around its visible points."""

    id: int  # its points' value in `Segmentation.instances`
    class_id: int
    class_name: str
    score: float  # the probability that it is one whole object of its class
    num_points: int
    pose: np.ndarray  # 4x4, from the box's centre and axes to the cloud's frame. Its z is up, and x its longer side
    size: np.ndarray  # m, along the box's axes
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))  # m/s over the ground, along the cloud's axes

    @property
    def centre(self) -> np.ndarray:
        return self.pose[:3, 3]

    def transformed(self, transform: np.ndarray) -> "Object":
        """Return the object in the frame that a 4x4 rigid transform, such as `Cloud.pose`, leads to."""
        return replace(self, pose=transform @ self.pose, velocity=transform[:3, :3] @ self.velocity)
