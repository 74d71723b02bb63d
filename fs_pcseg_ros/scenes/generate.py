"""Puts a sensor where a person or a robot would."""

from typing import Literal

import numpy as np

from ..geometry.rigid import upright
from .places import PLACES, Place
from .sensors import Scene, depth_camera, lidar, look_at, rosette_lidar, scanner
from .world import World

Sensor = Literal["scan", "camera", "lidar", "rosette"]


def generate(place: Place, sensor: Sensor, seed: int, *, colour: bool = True, width: int = 640) -> Scene:
    """A new place as one sensor sees it. The same arguments give the same scene. `width` is a camera's."""
    return observe(PLACES[place](np.random.default_rng(seed)), place, sensor, colour=colour, width=width)


def observe(world: World, place: Place, sensor: Sensor, *, colour: bool = True, width: int = 640) -> Scene:
    """Another look at `world`, from a random position."""
    if sensor == "scan":
        spacing = {"tabletop": 0.005, "warehouse": 0.05, "street": 0.1}.get(place, 0.022)
        return scanner(world, [_station(world, place) for _ in range(world.count(3, 5))], spacing, colour)
    eye = _station(world, place)
    if sensor == "lidar":
        if place not in ("street", "tabletop"):
            eye[2] = world.between(0.4, 1.5)
        return lidar(world, eye, world.pick(32, 64, 64), 1536 if place == "street" else 1024)
    if sensor == "rosette":
        eye[2] = world.between(0.4, 1.5) if place not in ("street", "tabletop") else eye[2]
        inward = world.extent[:2] / 2 - eye[:2]
        pose = upright(eye, np.arctan2(inward[1], inward[0]) + world.around(0.6))
        return rosette_lidar(world, pose, points=24_000 * world.count(1, 4))[0]
    if place == "tabletop":
        target = np.array([*world.extent[:2] / 2, 0.8]) + world.rng.normal(0, 0.04, 3)
    else:
        ahead = [
            t.centre for t in world.things if 1.1 < np.linalg.norm((t.centre - eye)[:2]) < 9 and t.size.max() > 0.5
        ]
        target = world.pick(*ahead, eye + (2, 1, -1)) + world.rng.normal(0, 0.25, 3)
        target[2] = min(target[2], eye[2] + 0.1)
    return depth_camera(world, look_at(eye, target), width, world.between(0.95, 1.4), colour)


def _station(world: World, place: Place) -> np.ndarray:
    middle = world.extent / 2
    if place == "tabletop":
        around, up, distance = world.around(np.pi), world.between(0.45, 1.3), world.between(0.5, 1.15)
        offset = distance * np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        return offset + (middle[0], middle[1], 0.78)
    if place == "street":
        return np.array([middle[0] + world.around(20), middle[1] + world.around(0.6), world.between(1.5, 2.1)])
    return world.free_spot(world.between(1.0, 1.8))
