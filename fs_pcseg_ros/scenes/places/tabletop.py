"""A table with things on it, some of them piled up."""

import numpy as np

from ..things import TRINKETS
from ..world import Maker, Thing, World, from_primitives
from .rooms import SMALL

_TOP = 0.75  # m


def tabletop(rng: np.random.Generator, maker: Maker = from_primitives) -> World:
    world = _empty_table(rng, maker)
    w, d, _ = world.extent
    if world.maybe(0.5):  # otherwise the cloud is cropped to the workspace, as grasping pipelines do
        kit = world.kit()
        kit.paint("stone")
        kit.box((6, 6, 0.1), (w / 2, d / 2, -0.1))
        world.add(Thing.of("floor", kit.solids))
    reach = np.array([w, d, 0]) * world.between(0.25, 0.6)
    middle = np.array([w / 2, d / 2, _TOP])
    workspace = Thing("table", [], middle - reach, middle + reach)
    placed: list[Thing] = []
    for _ in range(world.count(3, 14)):
        thing = world.make(*world.pick(SMALL, SMALL, SMALL, SMALL, TRINKETS, ("laptop", "keyboard", "packet", "can")))
        flat = [t for t in placed if t.category in ("packet", "book", "tin")]
        if added := world.scatter(thing, on=world.pick(*flat) if flat and world.maybe(0.3) else workspace):
            placed.append(added)
    return world


def pile(rng: np.random.Generator, maker: Maker = from_primitives) -> World:
    """Packaged goods that touch, lean and lie on one another. They may sink into each other a little."""
    world = _empty_table(rng, maker)
    spread = world.between(0.08, 0.25)
    placed: list[Thing] = []
    for _ in range(world.count(4, 12)):
        thing = world.make(*world.pick(SMALL, ("packet", "packet", "book", "can", "tin")))
        thing = thing.moved((0, 0, 0), world.around(np.pi), world.pick(0, 0, np.pi / 2, np.pi / 2, world.around(0.7)))
        x, y = world.extent[:2] / 2 + rng.uniform(-spread, spread, 2)
        below = [t.high[2] for t in placed if (np.abs(t.centre[:2] - (x, y)) < (t.size + thing.size)[:2] / 3).all()]
        base = max(below, default=_TOP)
        if base < _TOP + 0.25:
            placed.append(world.add(thing.moved((x - thing.centre[0], y - thing.centre[1], base - thing.low[2]))))
    return world


def _empty_table(rng: np.random.Generator, maker: Maker) -> World:
    world = World(rng, (*rng.uniform((0.7, 0.6), (1.5, 1.3)), 2), maker)
    w, d, _ = world.extent
    kit = world.kit()
    kit.paint("wood", "pale")
    kit.box((w, d, 0.03), (w / 2, d / 2, 0.72))
    world.add(Thing.of("table", kit.solids))
    return world
