"""Depth cameras, lidars and room scanners, with their noise and their blind spots."""

from dataclasses import dataclass

import numpy as np

from ..cloud import Cloud
from ..geometry.cells import cell_keys
from .kit import turn
from .raycast import Hits, RayCaster
from .things import CATEGORIES
from .world import World


@dataclass(frozen=True)
class Scene:
    """A cloud and the truth about each of its points."""

    cloud: Cloud
    category: np.ndarray  # positions in CATEGORIES; 0 where there is no return
    instance: np.ndarray

    def mask(self, category: str) -> np.ndarray:
        return self.category == CATEGORIES.index(category)


def look_at(eye: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The pose of an upright optical frame: x right, y down, z forward."""
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(forward, (0, 0, 1))
    right /= np.linalg.norm(right)
    return _pose(np.stack([right, np.cross(forward, right), forward], 1), eye)


def depth_camera(
    world: World,
    pose: np.ndarray,
    width: int = 640,
    fov: float = 1.05,
    colour: bool = True,
    caster: RayCaster | None = None,
) -> Scene:
    """An organised 4:3 frame in the optical frame `pose`. `width` is a multiple of 32, `fov` in radians."""
    height, rng = width * 3 // 4, world.rng
    v, u = (np.indices((height, width)) - np.array([height - 1, width - 1])[:, None, None] / 2) / width
    rays = np.stack([2 * np.tan(fov / 2) * u, 2 * np.tan(fov / 2) * v, np.ones_like(u)], -1)
    length = np.linalg.norm(rays, axis=-1)
    hits = (caster or RayCaster(world)).cast(pose[:3, 3], rays / length[..., None] @ pose[:3, :3].T, colour)

    # Triangulation: error grows with the square of depth, and edges and grazing surfaces return nothing.
    depth = hits.distance / length
    step = np.hypot(*np.gradient(depth)) / depth * width
    grade = world.between(0.0006, 0.003)
    blotches = np.kron(rng.normal(size=(height // 4, width // 4)), np.ones((4, 4)))
    depth += grade * depth**2 * (0.6 * rng.normal(size=depth.shape) + 0.6 * blotches)
    lost = ~(depth < world.between(5, 10) + world.extent[2]) | (step > world.between(8, 40)) | (blotches > 2.7)
    return _scene(rays * depth[..., None], hits, lost, pose)


def lidar(world: World, at: np.ndarray, beams: int = 64, columns: int = 1024, colour: bool = False) -> Scene:
    """An organised sweep of a spinning lidar in its body frame. `beams` and `columns` are multiples of 8."""
    top, bottom = world.pick((3, -25), (3, -25), (15, -15), (22, -22))
    rays = _panorama(np.radians(np.linspace(top, bottom, beams)), columns)
    pose = _pose(turn(world.around(np.pi), world.around(0.02)), at)
    hits = RayCaster(world).cast(at, rays @ pose[:3, :3].T, colour)
    distance = hits.distance + world.rng.normal(0, world.between(0.005, 0.025), hits.distance.shape)
    lost = ~(distance < 80) | (world.rng.random(distance.shape) < world.between(0.01, 0.12))
    return _scene(rays * distance[..., None], hits, lost, pose)


def rosette_lidar(world: World, pose: np.ndarray, sweeps: int = 1, points: int = 24_000) -> list[Scene]:
    """Unorganised sweeps of a lidar like Livox's, whose beam draws a rosette 70 degrees wide that never repeats."""
    side, half = 480, np.tan(np.radians(35))
    z, y = np.meshgrid(*[np.linspace(half, -half, side)] * 2, indexing="ij")
    rays = np.stack([np.ones_like(y), y, z], -1) / np.sqrt(1 + y**2 + z**2)[..., None]
    hits = RayCaster(world).cast(pose[:3, 3], rays @ pose[:3, :3].T, False)
    # Two prisms turn at unrelated speeds, and six beams lie a little apart.
    time = world.between(0, 100) + np.arange(sweeps * points) // 6 / 40_000  # s
    aim = 0.485 * (np.exp(2j * np.pi * 121.6 * time) + np.exp(-2j * np.pi * 77.7 * time))
    aim = (side - 1) / 2 * (aim + 1 + 1j + 0.008j * (np.arange(len(aim)) % 6 - 2.5))
    pixel = np.rint(aim.imag).astype(int).reshape(sweeps, -1), np.rint(aim.real).astype(int).reshape(sweeps, -1)
    distance = hits.distance[pixel] + world.rng.normal(0, 0.015, (sweeps, points))
    columns = rays[pixel] * distance[..., None], distance, hits.instance[pixel], hits.category[pixel]
    return [_scene(xyz, Hits(d, i, c, None), ~(d < 80), pose) for xyz, d, i, c in zip(*columns, strict=True)]


def scanner(world: World, stations: list[np.ndarray], spacing: float, colour: bool = True) -> Scene:
    """Panoramas from several stations, merged in the world's frame and thinned to about one point per `spacing`."""
    caster, rng = RayCaster(world), world.rng
    handheld = world.maybe(0.25)  # people rarely point a handheld scanner at the ceiling
    rays = _panorama(np.linspace(world.between(0.1, 0.6) if handheld else 1.56, -1.45, 208), 416)
    parts = []
    for station in stations:
        turned = rays @ turn(world.around(np.pi)).T
        hits = caster.cast(station, turned, colour)
        seen = hits.instance > 0
        misregistered = station + rng.normal(0, spacing / 16, 3)
        xyz = misregistered + turned[seen] * hits.distance[seen, None]
        parts.append((xyz, hits.category[seen], hits.instance[seen], *([] if hits.rgb is None else [hits.rgb[seen]])))
    xyz, category, instance, *rgb = (np.concatenate(column) for column in zip(*parts, strict=True))
    cells = cell_keys(xyz, spacing)
    order = rng.permutation(len(xyz))
    kept = order[np.unique(cells[order], return_index=True)[1]]
    xyz = xyz[kept] + rng.normal(0, spacing * world.between(0.02, 0.15), (len(kept), 3))
    return Scene(Cloud(xyz.astype(np.float32), rgb[0][kept] if rgb else None), category[kept], instance[kept])


def _panorama(elevations: np.ndarray, columns: int) -> np.ndarray:
    up, around = np.meshgrid(elevations, np.linspace(np.pi, -np.pi, columns, endpoint=False), indexing="ij")
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)


def _pose(rotation: np.ndarray, position: np.ndarray) -> np.ndarray:
    return np.block([[rotation, position[:, None]], [np.array([0, 0, 0, 1])]])


def _scene(xyz: np.ndarray, hits: Hits, lost: np.ndarray, pose: np.ndarray) -> Scene:
    xyz = np.where(lost[..., None], np.nan, xyz).astype(np.float32)
    return Scene(Cloud(xyz, hits.rgb, pose=pose), hits.category * ~lost, hits.instance * ~lost)
