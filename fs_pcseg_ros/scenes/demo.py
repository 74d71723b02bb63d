"""What the demo is, with or without ROS: which rooms it uses, and how it is scored."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..io.pictures import tint, write_panels
from . import Scene
from .showroom import EXHIBITS, circle, showroom
from .world import World

_VIEWS = 8  # that are tried for the lesson


def stage(seed: int) -> tuple[Scene, World]:
    """A frame to teach from, in which every exhibit can be seen, and a different room to label."""
    room = showroom(2 * seed)

    def least_seen(turns: float) -> int:
        glance = circle(room, turns, width=96)
        return min(int(glance.mask(name).sum()) for name in EXHIBITS)

    return circle(room, max(np.arange(_VIEWS) / _VIEWS, key=least_seen)), showroom(2 * seed + 1)


class Scores:
    """Intersection over union for each exhibit, summed over frames."""

    def __init__(self) -> None:
        self._counts = {name: np.zeros(2) for name in EXHIBITS}

    def add(self, truth: Scene, labels: np.ndarray, classes: Mapping[int, str]) -> None:
        for class_id, name in classes.items():
            if name in self._counts:
                found, wanted = labels == class_id, truth.mask(name)
                self._counts[name] += (found & wanted).sum(), (found | wanted).sum()

    def __str__(self) -> str:
        iou = {name: 100 * both / either for name, (both, either) in self._counts.items() if either}
        each = "  ".join(f"{name} {value:.0f}" for name, value in iou.items())
        return f"IoU  {each}  mean {np.mean(list(iou.values())):.1f}" if iou else "no exhibit was in view"


def draw(path: Path, lesson: Scene, query: Scene, labels: np.ndarray, classes: Mapping[int, str]) -> None:
    assert lesson.cloud.rgb is not None and query.cloud.rgb is not None
    taught = sum(class_id * lesson.mask(name) for class_id, name in classes.items())
    rows = [
        {"One room": lesson.cloud.rgb, "What was taught": tint(lesson.cloud.rgb, np.asarray(taught))},
        {"Another room": query.cloud.rgb, "What was found": tint(query.cloud.rgb, labels)},
    ]
    write_panels(path, rows, classes)
