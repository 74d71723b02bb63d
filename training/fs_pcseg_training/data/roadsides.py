"""Crowds a generated street's sides, as real ones are: with hedges, thickets, house fronts, rails and signs."""

from collections.abc import Callable

import numpy as np

from fs_pcseg_ros.scenes.kit import Kit
from fs_pcseg_ros.scenes.world import Thing, World

from .roadways import half_road


def crowd_roadsides(world: World) -> None:
    length, width, _ = world.extent
    for side in (-1, 1):
        for category, build, most, near, far in _ROADSIDE:
            for _ in range(world.count(0, most)):
                kit = world.kit()
                build(kit)
                thing = Thing.of(category, kit.solids)
                across = half_road(world) + world.between(near, far) + thing.size[1] / 2
                at = (length / 2 + world.around(35), width / 2 + side * across, 0.05)
                world.place(thing, at, (1 - side) * np.pi / 2 + world.pick(0, 0, world.around(0.3)))
        for _ in range(world.count(0, 2)):
            across = half_road(world) + world.between(2, 14)
            _add_sign(world, (length / 2 + world.around(30), width / 2 + side * across, 0))


def _add_sign(world: World, at: tuple[float, ...]) -> None:
    """A board on one post or on two."""
    w, clearance, h = world.size((0.5, 1.2, 0.5), (4.5, 3, 3))
    posts, board = world.kit(), world.kit()
    thick, yaw = world.between(0.07, 0.3), world.around(np.pi)
    for x in (-0.4 * w, 0.4 * w) if w > 1.2 else (0,):
        posts.drum((thick, thick, clearance + h), (x, thick / 2, 0))
    board.box((w, 0.04, h), (0, 0, clearance))
    if world.place(Thing.of("pole", posts.solids), at, yaw):
        world.add(Thing.of("board", board.solids).moved(at, yaw))


def _hedge(k: Kit) -> None:
    """Clipped, and so dense that rays get only a hand's width into it."""
    w, d, h = k.size((1.5, 0.8, 0.8), (12, 2, 2.4))
    leaves = k.between(0.05, 0.2)
    core = k.box if k.maybe(0.5) else k.cushion
    core((w - 2 * leaves, d - 2 * leaves, h - leaves))
    for _ in range(round(6 * w)):
        tuft = k.size((0.4, 0.25, 0.3), (1.2, 0.5, 0.9))
        y, z = k.pick((-d / 2 + 0.15, k.between(0, h - tuft[2])), (k.around(d / 3), h - tuft[2]))
        k.ball(tuft, (k.around(w / 2 - 0.3), y, z), body="porous")


def _shrubs(k: Kit) -> None:
    """A dense clump, which may have the size and the outline of a car."""
    w, d, h = k.size((1, 1, 0.5), (7, 2.5, 2.2))
    for _ in range(k.count(2, 9)):
        size = np.multiply(k.size((0.4, 0.6, 0.7), (1, 1, 1.3)), (min(w, 3), d, h))
        lump = k.ball if k.maybe(0.5) else k.cushion
        lump(tuple(size), (k.around(w / 3), k.around(d / 5), -0.15 * h))


def _thicket(k: Kit) -> None:
    for _ in range(k.count(3, 12)):
        size = k.size((1.5, 1.5, 1.2), (4, 3, 5))
        k.ball(size, (k.around(7), k.around(1), -0.2 * size[2]), body="porous")


def _house_front(k: Kit) -> None:
    """Piers and spandrels, between which the windows lie deeper."""
    bays, storeys, bay, recess = k.count(2, 7), k.count(1, 3), k.between(1.8, 3.5), k.between(0.08, 0.35)
    w, h = bays * bay, 2.9 * storeys
    k.box((w, 4, h), (0, recess, 0))
    pier, sill = bay * k.between(0.25, 0.7), k.between(0.3, 1.3)
    for x in np.linspace(-w / 2, w / 2, bays + 1):
        k.box((pier, recess, h), (x, recess / 2 - 2, 0))
    for z in np.arange(0, h, 2.9):
        k.box((w, recess, sill), (0, recess / 2 - 2, z))
    if k.maybe(0.4):
        k.box(k.size((1, 0.6, 0.15), (3.5, 1.4, 2.5)), (k.around(w / 3), -2.3, k.pick(0, 2.2)))


def _rail(k: Kit) -> None:
    w, top = k.between(8, 30), k.between(0.6, 1.1)
    k.box((w, 0.08, 0.3), (0, 0, top - 0.3))
    for x in np.arange(-w / 2, w / 2, k.between(1.5, 4)):
        k.box((0.1, 0.08, top), (x, 0.08, 0))


def _post(k: Kit) -> None:
    thick = k.between(0.05, 0.14)
    k.drum((thick, thick, k.between(0.9, 4)))


# Each has a category, a builder, the most on one side, and the least and greatest distance from the road in metres.
_ROADSIDE: tuple[tuple[str, Callable[[Kit], None], int, float, float], ...] = (
    ("building", _house_front, 5, 1.5, 7),
    ("bush", _hedge, 7, 1, 5),
    ("bush", _shrubs, 7, 0.2, 5),
    ("bush", _thicket, 4, 2, 10),
    ("fence", _rail, 2, 0.2, 2),
    ("pole", _post, 6, 0.2, 3),
)
