"""A table with things on it, some of them piled up."""

import numpy as np

from ..things import TRINKETS
from ..world import Thing, World
from .rooms import SMALL


def tabletop(rng: np.random.Generator) -> World:
    world = World(rng, (*rng.uniform((0.7, 0.6), (1.5, 1.3)), 2))
    w, d, _ = world.extent
    kit = world.kit()
    kit.paint("wood", "pale")
    kit.box((w, d, 0.03), (w / 2, d / 2, 0.72))
    world.add(Thing.of("table", kit.solids))
    if world.maybe(0.5):  # otherwise the cloud is cropped to the workspace, as grasping pipelines do
        kit = world.kit()
        kit.paint("stone")
        kit.box((6, 6, 0.1), (w / 2, d / 2, -0.1))
        world.add(Thing.of("floor", kit.solids))
    reach = np.array([w, d, 0]) * world.between(0.25, 0.6)
    middle = np.array([w / 2, d / 2, 0.75])
    workspace = Thing("table", [], middle - reach, middle + reach)
    placed: list[Thing] = []
    for _ in range(world.count(3, 14)):
        thing = world.make(*world.pick(SMALL, SMALL, SMALL, SMALL, TRINKETS, ("laptop", "keyboard", "packet", "can")))
        flat = [t for t in placed if t.category in ("packet", "book", "tin")]
        if added := world.scatter(thing, on=world.pick(*flat) if flat and world.maybe(0.3) else workspace):
            placed.append(added)
    return world
