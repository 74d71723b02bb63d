"""The parts that every generated thing is built from."""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

import numpy as np

T = TypeVar("T")
Triple = tuple[float, ...]  # x, y, z
Body = Literal["solid", "hollow", "porous"]
Material = Literal["wood", "pale", "dark", "metal", "fabric", "bright", "print", "card", "leaf", "skin", "stone"]

# Darkest and lightest colour, spread of hue, contrast of the pattern, size of the pattern in metres.
_MATERIALS: dict[Material, tuple[Triple, Triple, float, float, float]] = {
    "wood": ((110, 70, 35), (215, 170, 115), 5, 16, 0.12),
    "pale": ((185, 182, 172), (245, 243, 238), 5, 3, 0.5),
    "dark": ((20, 20, 24), (65, 65, 72), 6, 4, 0.2),
    "metal": ((110, 114, 120), (190, 194, 200), 3, 5, 0.4),
    "fabric": ((40, 45, 65), (125, 125, 145), 28, 8, 0.05),
    "bright": ((105, 105, 105), (160, 160, 160), 75, 5, 0.2),
    "print": ((110, 105, 100), (190, 185, 180), 65, 70, 0.04),
    "card": ((150, 110, 65), (200, 160, 110), 4, 8, 0.25),
    "leaf": ((25, 70, 25), (85, 140, 55), 8, 28, 0.06),
    "skin": ((95, 60, 40), (240, 200, 170), 3, 2, 0.2),
    "stone": ((85, 85, 85), (175, 170, 162), 5, 10, 0.3),
}


class Mesh(Protocol):
    """A modelled shape that fills the cube [-1, 1]^3."""

    label: str  # what it is a model of

    def distances(self, start: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """(n,): how many of their own lengths the (n, 3) rays travel from `start` until they hit it, or infinity."""


@dataclass(frozen=True)
class Solid:
    """The cube [-1, 1]^3, cut by the quadric x^2 + y^2 + a z^2 + b z <= c, and mapped into place.

    That one form gives boxes, cushions, cylinders, cones and balls, so the ray caster needs one intersection.
    """

    centre: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3): the columns are the half edges
    quadric: Triple  # a, b, c
    body: Body  # hollow: open at the top, like a mug; porous: rays stop somewhere inside, as in foliage
    paint: np.ndarray  # (7,): colour, colour of the pattern, its size
    mesh: Mesh | None = None  # takes the place of the quadric


def turn(yaw: float = 0.0, pitch: float = 0.0) -> np.ndarray:
    """A rotation by `pitch` about x, then by `yaw` about z."""
    cy, sy, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    return np.array([[cy, -sy * cp, sy * sp], [sy, cy * cp, -cy * sp], [0, sp, cp]])


class Dice:
    """Short names for the random choices that fill this package."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def around(self, reach: float) -> float:
        return self.between(-reach, reach)

    def size(self, low: Triple, high: Triple) -> Triple:
        return self.between(low[0], high[0]), self.between(low[1], high[1]), self.between(low[2], high[2])

    def count(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def maybe(self, chance: float) -> bool:
        return self.rng.random() < chance

    def pick(self, *options: T) -> T:
        return options[self.count(0, len(options) - 1)]


class Kit(Dice):
    """Collects the solids of one thing. It stands on z = 0 and faces -y.

    A part's `size` is its width, depth and height, and `at` is the middle of its underside.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.solids: list[Solid] = []
        self._paint = np.array([200, 200, 200, 0, 0, 0, 1.0])

    def paint(self, *materials: Material) -> None:
        """Choose one of `materials` for the parts that follow."""
        dark, light, spread, contrast, grain = _MATERIALS[self.pick(*materials)]
        colour = np.add(dark, np.subtract(light, dark) * self.rng.random()) + self.rng.normal(0, spread, 3)
        pattern = contrast * (self.rng.normal(0, 1, 3) if spread > 50 else np.ones(3))
        self._paint = np.array([*colour, *pattern, grain * self.between(0.6, 1.6)])

    def box(self, size: Triple, at: Triple = (0, 0, 0), yaw: float = 0, pitch: float = 0, body: Body = "solid") -> None:
        self._add(size, at, turn(yaw, pitch), (0, 0, 3), body)

    def cushion(self, size: Triple, at: Triple = (0, 0, 0), yaw: float = 0, pitch: float = 0) -> None:
        self._add(size, at, turn(yaw, pitch), (1, 0, self.between(1.4, 2.1)), "solid")

    def ball(self, size: Triple, at: Triple = (0, 0, 0), body: Body = "solid") -> None:
        self._add(size, at, np.eye(3), (1, 0, 1), body)

    def drum(
        self, size: Triple, at: Triple = (0, 0, 0), ends: tuple[float, float] = (1, 1), body: Body = "solid"
    ) -> None:
        """An upright cylinder; `ends` scales its lower and upper end."""
        lower, upper = ends[0] ** 2, ends[1] ** 2
        self._add(size, at, np.eye(3), (0, (lower - upper) / 2, (lower + upper) / 2), body)

    def rod(self, start: Triple, end: Triple, thickness: float) -> None:
        along = np.subtract(end, start)
        x, y, z = along
        rotation = turn(np.arctan2(x, -y), np.arctan2(np.hypot(x, y), z))
        self._add((thickness, thickness, float(np.linalg.norm(along))), start, rotation, (0, 0, 1), "solid")

    def legs(self, size: Triple, thickness: float) -> None:
        """Four posts at the corners of `size`."""
        width, depth, height = size
        for x in (thickness - width, width - thickness):
            for y in (thickness - depth, depth - thickness):
                self.box((thickness, thickness, height), (x / 2, y / 2, 0))

    def mesh(self, mesh: Mesh, size: Triple, at: Triple = (0, 0, 0)) -> None:
        self._add(size, at, np.eye(3), (0, 0, 3), "solid", mesh)

    def _add(
        self, size: Triple, at: Triple, rotation: np.ndarray, quadric: Triple, body: Body, mesh: Mesh | None = None
    ) -> None:
        axes = rotation * np.maximum(size, 1e-3) / 2
        self.solids.append(Solid(at + axes[:, 2], axes, quadric, body, self._paint, mesh))
