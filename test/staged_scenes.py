"""Small scenes in which every thing is put where a test wants it."""

import numpy as np

from fs_pcseg_ros.scenes.sensors import depth_camera, lidar, look_at
from fs_pcseg_ros.scenes.world import Thing, World

RED, BLUE, GREEN = (200, 40, 40), (40, 60, 200), (50, 170, 60)


def add(world, category, colour, *parts):
    """Each part is the name of a shape of `Kit`, and its arguments."""
    kit = world.kit()
    kit._paint = np.array([*colour, 0, 0, 0, 1.0])
    for shape, *arguments in parts:
        getattr(kit, shape)(*arguments)
    world.add(Thing.of(category, kit.solids))


def can(x, y, colour=RED, height=0.12, width=0.07):
    return "can", colour, ("drum", (width, width, height), (x, y, 0))


def packet(x, y, colour=RED, size=(0.09, 0.06, 0.14), yaw=0.4, pitch=0.0):
    return "packet", colour, ("box", size, (x, y, size[1] / 2 * np.sin(pitch)), yaw, pitch)


def table_with(*things, seed=0):
    """A camera's view of a table. The things are instances 2, 3, ..."""
    world = World(np.random.default_rng(seed), (1, 1, 1))
    add(world, "table", (190, 170, 140), ("box", (1.0, 0.8, 0.03), (0, 0, -0.03)))
    for thing in things:
        add(world, *thing)
    return depth_camera(world, look_at(np.array([0, -0.55, 0.45]), np.zeros(3)), width=320)


def person(x, y):
    legs = [("drum", (0.17, 0.17, 0.85), (x, y + side, 0)) for side in (-0.1, 0.1)]
    return "person", BLUE, *legs, ("drum", (0.38, 0.42, 0.65), (x, y, 0.85)), ("ball", (0.2, 0.2, 0.25), (x, y, 1.5))


def car(x, y, yaw):
    return "car", RED, ("box", (4.3, 1.8, 0.7), (x, y, 0.2), yaw), ("box", (2.2, 1.6, 0.55), (x, y, 0.9), yaw)


def pole(x, y):
    return "pole", GREEN, ("drum", (0.24, 0.24, 4), (x, y, 0))


def yard_with(*things, beams=64, seed=0):
    """A lidar's sweep of a walled yard. The things are instances 3, 4, ..."""
    world = World(np.random.default_rng(seed), (40, 40, 4))
    add(world, "floor", (90, 90, 90), ("box", (41, 41, 0.1), (0, 0, -0.1)))
    walls = [("box", (40, 0.2, 4), (20 * np.sin(a), 20 * np.cos(a), 0), a) for a in np.arange(4) * np.pi / 2]
    add(world, "wall", (200, 200, 200), *walls)
    for thing in things:
        add(world, *thing)
    return lidar(world, np.array([0, 0, 1.3]), beams, columns=1536)
