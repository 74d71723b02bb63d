"""Shows a mesh to a simulated depth camera, among generated things."""

import numpy as np

from ..geometry.rigid import upright_pose
from ..io.meshes import Surface
from ..scenes.kit import turn
from ..scenes.places.rooms import SMALL
from ..scenes.raycast import Hits, RayCaster
from ..scenes.sensors import Scene, depth_camera, look_at
from ..scenes.world import Thing, World

MESH_INSTANCE = 1_000_000
_WIDTH, _FOV = 448, 1.0  # pixels, radians
LARGEST_ON_A_TABLE = 0.45  # m
_FURNITURE = ("chair", "table", "sofa", "cabinet", "person")
_OTHERS = 16
_PLACES = np.array([(-0.62, 0.35, 0), (0, -0.45, 0), (0.62, 0.35, 0)])  # of the copies, at least 1 apart
COPIES = len(_PLACES)
_LIGHT = np.array([0.45, 0.25, 0.86])


def stage(surface: Surface, ups: np.ndarray, yaws: np.ndarray, rng: np.random.Generator) -> Scene:
    """One view of three copies of the thing, each with one of `ups` upward. It has colour if the mesh has.

    Their points have the instance `MESH_INSTANCE`.
    """
    size = float(surface.size.max())
    on_a_table = size < LARGEST_ON_A_TABLE
    spacing = 2 * float(np.linalg.norm(surface.xyz, axis=1).max()) + (0.04 if on_a_table else 0.3)
    side = max(0.9 if on_a_table else 5.0, 2.5 * spacing)
    middle = np.array([side / 2, side / 2, 0])

    world = World(rng, (side, side, side))
    ground = world.kit()
    ground.paint("wood", "pale", "stone")
    ground.box((side, side, 0.03), (side / 2, side / 2, -0.03))
    world.add(Thing.of("table" if on_a_table else "floor", ground.solids))
    copies = []
    for up, yaw, place in zip(ups, yaws, _PLACES, strict=True):
        rotation = (turn(yaw) @ upright_pose(up)[:3, :3]).astype(np.float32)
        xyz = surface.xyz @ rotation.T
        xyz += middle + spacing * place - (0, 0, xyz[:, 2].min())
        low, high = xyz.min(0), xyz.max(0)
        world.reserve(low - (0, high[2] / 2, 0), high)  # and the way to the camera, which is toward -y
        copies.append(Surface(xyz, surface.normals @ rotation.T, surface.rgb))
    for _ in range(_OTHERS):
        world.scatter(world.make(*(SMALL if on_a_table else _FURNITURE)))

    distance = max(0.6, 2.4 * spacing) * world.between(1, 1.2)
    elevation = world.between(0.45, 1.05) if on_a_table else world.between(0.25, 0.6)
    target = middle + (0, 0, size / 4)
    pose = look_at(target + distance * np.array([0, -np.cos(elevation), np.sin(elevation)]), target)
    caster = _WithSurfaces(world, copies, pose)
    return depth_camera(world, pose, _WIDTH, _FOV, colour=surface.rgb is not None, caster=caster)


class _WithSurfaces(RayCaster):
    """Adds surfaces to what a camera at `pose` sees of a world: each pixel takes its nearest point."""

    def __init__(self, world: World, surfaces: list[Surface], pose: np.ndarray) -> None:
        super().__init__(world)
        self._surfaces = surfaces
        self._rotation = pose[:3, :3]

    def cast(self, origin: np.ndarray, directions: np.ndarray, colour: bool) -> Hits:
        hits = super().cast(origin, directions, colour)
        for surface in self._surfaces:
            self._draw(surface, hits, origin, directions)
        return hits

    def _draw(self, surface: Surface, hits: Hits, origin: np.ndarray, directions: np.ndarray) -> None:
        height, width = hits.distance.shape
        seen = (surface.xyz - origin) @ self._rotation
        uv = seen[:, :2] / seen[:, 2:] * width / (2 * np.tan(_FOV / 2)) + (width / 2, height / 2)
        shown = np.flatnonzero(((uv >= 0) & (uv < (width, height))).all(1))
        ranges = np.linalg.norm(seen[shown], axis=1)
        order = ranges.argsort()
        hit, first = np.unique(uv[shown[order]].astype(int) @ (1, width), return_index=True)
        in_front = ~(hits.distance.flat[hit] < ranges[order[first]])
        pixels, nearest = np.unravel_index(hit[in_front], (height, width)), order[first[in_front]]

        hits.distance[pixels], hits.instance[pixels] = ranges[nearest], MESH_INSTANCE
        if hits.rgb is not None and surface.rgb is not None:
            normals = surface.normals[shown[nearest]]
            facing = -np.sign((normals * directions[pixels]).sum(1))
            light = 0.8 + 0.22 * facing * (normals @ _LIGHT)
            hits.rgb[pixels] = (surface.rgb[shown[nearest]] * light[:, None]).clip(0, 255)
