"""The result for one cloud."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A label for every input point, in the cloud's shape and order."""

    labels: NDArray[np.int32]  # a key of `classes`, or 0 for background and for points that are not returns
    confidence: NDArray[np.float32]  # in that label, from 0 to 1; 0 where there is no return
    classes: Mapping[int, str]

    def mask(self, class_name: str) -> NDArray[np.bool_]:
        """The points that were given this class."""
        for class_id, name in self.classes.items():
            if name == class_name:
                return self.labels == class_id
        raise KeyError(f"no class is called {class_name!r}; the classes are {list(self.classes.values())}")
