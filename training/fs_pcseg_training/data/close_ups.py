"""Camera frames as a robot or a person takes them beside furniture. They show a part of a thing, and little else."""

import numpy as np

from fs_pcseg_ros.scenes import Scene
from fs_pcseg_ros.scenes.sensors import depth_camera, look_at
from fs_pcseg_ros.scenes.things import STRUCTURE
from fs_pcseg_ros.scenes.world import World

_SPOTS = 12  # that are tried
_LEAST_SIZE = 0.6  # m, of a thing that is looked at
_HIGHEST = 1.6  # m, of its middle


def close_up(world: World, width: int, colour: bool) -> Scene:
    standing = [thing for thing in world.things if thing.centre[2] < _HIGHEST and thing.size.max() > _LEAST_SIZE]
    thing = world.pick(*([thing for thing in standing if thing.category not in STRUCTURE] or standing))
    target = thing.centre + thing.size * world.rng.uniform(-0.5, 0.5, 3) + world.rng.normal(0, 0.2, 3)
    spots, wanted = [world.free_spot(world.between(1.0, 1.7)) for _ in range(_SPOTS)], world.between(0.9, 2.2)
    eye = min(spots, key=lambda spot: abs(np.linalg.norm((spot - target)[:2]) - wanted))
    target[2] = min(target[2], eye[2])
    return depth_camera(world, look_at(eye, target), width, world.between(0.9, 1.15), colour)
