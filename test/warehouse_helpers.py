from functools import cache

import numpy as np

from fs_pcseg_ros.scenes.places.shell import build_shell
from fs_pcseg_ros.scenes.sensors import lidar
from fs_pcseg_ros.scenes.world import World

EYE = np.array([12.0, 12.0, 1.6])


def hall(seed):
    """A large hall. Around its middle stand two low pallets, two people, a barrel and a forklift."""
    world = World(np.random.default_rng(seed), (24, 24, 6))
    build_shell(world, "stone", windows=0, columns=0)
    for turn, name in enumerate(("pallet", "person", "barrel", "pallet", "person", "forklift")):
        thing = next(t for t in iter(lambda name=name: world.make(name), None) if name != "pallet" or t.size[2] < 0.2)
        angle = 0.45 * turn + 0.2 * world.between(0, 1)
        reach = 4.5 + 2 * (turn % 2) + world.between(0, 0.5)
        world.add(thing.moved((12 + reach * np.cos(angle), 12 + reach * np.sin(angle), 0), world.around(3)))
    return world


@cache
def aisle(seed):
    return lidar(hall(seed), EYE)


def best_seen(scene, name):
    """The best seen thing of a kind."""
    return scene.instance == np.bincount(scene.instance[scene.mask(name)]).argmax()
