"""A place under construction: which things stand where, and which floor is still free."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .kit import Dice, Kit, Solid, Triple, turn
from .things import BUILDERS, CATEGORIES

Maker = Callable[[str, Kit], None]  # adds the solids of a random thing of a category to a kit


def from_primitives(category: str, kit: Kit) -> None:
    BUILDERS[category](kit)


@dataclass(frozen=True)
class Thing:
    category: str
    solids: list[Solid]
    low: np.ndarray  # corners of its axis-aligned bounds
    high: np.ndarray

    @classmethod
    def of(cls, category: str, solids: list[Solid]) -> "Thing":
        centres = np.array([solid.centre for solid in solids])
        reach = np.abs([solid.axes for solid in solids]).sum(2)
        return cls(category, solids, (centres - reach).min(0), (centres + reach).max(0))

    @property
    def centre(self) -> np.ndarray:
        return (self.low + self.high) / 2

    @property
    def size(self) -> np.ndarray:
        return self.high - self.low

    def moved(self, at: Triple | np.ndarray, yaw: float = 0.0, pitch: float = 0.0) -> "Thing":
        rotation = turn(yaw, pitch)
        solids = [replace(s, centre=rotation @ s.centre + at, axes=rotation @ s.axes) for s in self.solids]
        return Thing.of(self.category, solids)


class World(Dice):
    """Things in a z-up frame, in metres. `extent` is the size of the space, which starts at the origin."""

    def __init__(self, rng: np.random.Generator, extent: Triple, maker: Maker = from_primitives) -> None:
        super().__init__(rng)
        self.extent = np.array(extent)
        self.things: list[Thing] = []
        self._maker = maker
        self._taken = np.empty((0, 2, 3))

    def kit(self) -> Kit:
        return Kit(self.rng)

    def make(self, *categories: str) -> Thing:
        """A new thing of one of `categories`, not yet placed."""
        category, kit = self.pick(*categories), self.kit()
        self._maker(category, kit)
        return Thing.of(category, kit.solids)

    def add(self, thing: Thing) -> Thing:
        """Put a thing where it is, whatever else is there."""
        assert thing.category in CATEGORIES, thing.category
        self.things.append(thing)
        return thing

    def reserve(self, low: np.ndarray, high: np.ndarray) -> None:
        self._taken = np.concatenate([self._taken, [[low, high]]])

    def is_free(self, low: np.ndarray, high: np.ndarray) -> bool:
        inside = (low[:2] > -0.02).all() and (high < self.extent + 0.02).all()
        touching = (low + 0.004 < self._taken[:, 1]) & (high - 0.004 > self._taken[:, 0])
        return bool(inside and not touching.all(1).any())

    def place(self, thing: Thing, at: Triple | np.ndarray, yaw: float = 0.0) -> Thing | None:
        """Put a thing at `at` if there is room for it."""
        rotation = turn(yaw)
        centre, reach = rotation @ thing.centre + at, np.abs(rotation) @ thing.size / 2
        if not self.is_free(centre - reach, centre + reach):
            return None
        self.reserve(centre - reach, centre + reach)
        return self.add(thing.moved(at, yaw))

    def scatter(self, thing: Thing, z: float = 0.0, on: Thing | None = None, yaw: float | None = None) -> Thing | None:
        """Find a free spot at height `z`, or on top of another thing."""
        low, high = (np.zeros(3), self.extent) if on is None else (on.low + on.size / 8, on.high - on.size / 8)
        for _ in range(8):
            at = (self.between(low[0], high[0]), self.between(low[1], high[1]), z if on is None else on.high[2])
            if placed := self.place(thing, at, self.around(np.pi) if yaw is None else yaw):
                return placed
        return None

    def wall_frame(self, side: int) -> tuple[np.ndarray, float, float]:
        """Start, yaw and length of one of the four walls. In that frame it runs along x, and the room is at -y."""
        w, d, _ = self.extent
        start = ((0, d, 0), (0, 0, 0), (w, 0, 0), (w, d, 0))[side]
        return np.array(start), side * np.pi / 2, (w, d)[side % 2]

    def against_wall(self, thing: Thing, z: float = 0.0) -> Thing | None:
        """Find a free spot with the thing's back to a wall."""
        for _ in range(10):
            start, yaw, length = self.wall_frame(self.count(0, 3))
            first, last = -thing.low[0], length - thing.high[0]
            x = self.pick(first, last) if self.maybe(0.25) else self.between(first, last)
            if placed := self.place(thing, start + turn(yaw) @ (x, -thing.high[1], z), yaw):
                return placed
        return None

    def free_spot(self, z: float, clearance: float = 0.25) -> np.ndarray:
        """Somewhere for a sensor to stand; in a crowded place, the last spot tried."""
        for _ in range(30):
            spot = np.array([*(self.extent[:2] * self.rng.uniform(0.12, 0.88, 2)), z])
            if self.is_free(spot - clearance, spot + clearance):
                break
        return spot
