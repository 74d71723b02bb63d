"""A room that is sure to hold certain things, and a camera that circles them: the set of the demo."""

import numpy as np

from .places.shell import build_shell
from .sensors import Scene, depth_camera, look_at
from .world import World

EXHIBITS = ("chair", "table", "sofa", "person")
_OTHERS = ("bookcase", "cabinet", "plant", "lamp", "bin", "carton")
_SIDE = 7.0


def showroom(seed: int) -> World:
    """Each seed gives other furniture, in other colours and places."""
    world = World(np.random.default_rng(seed), (_SIDE, _SIDE, 2.8))
    build_shell(world, "wood", "stone", columns=0)
    for category in ("sofa", "table", "person", "chair", "chair", "chair"):
        thing = world.make(category)
        for attempt in range(200):
            reach = 1 + attempt / 150
            at = (_SIDE / 2 + world.around(reach), _SIDE / 2 + world.around(reach), 0)
            if world.place(thing, at, world.around(np.pi)):
                break
    for category in _OTHERS:
        world.against_wall(world.make(category))
    return world


def circle(world: World, turns: float, width: int = 640) -> Scene:
    """The frame from `turns` of the way around the exhibits."""
    angle, middle = 2 * np.pi * turns + 0.8, np.array([_SIDE / 2, _SIDE / 2, 0.5])
    eye = middle + np.array([3.1 * np.cos(angle), 3.1 * np.sin(angle), 1.5])
    return depth_camera(world, look_at(eye, middle), width, fov=1.2)
