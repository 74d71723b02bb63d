"""Which generated scenes models learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fs_pcseg_ros.scenes import CATEGORIES, PLACES, Place, Sensor, observe
from fs_pcseg_ros.scenes.kit import Dice
from fs_pcseg_ros.scenes.places.tabletop import pile
from fs_pcseg_ros.scenes.world import World

from ..recipe import Generation
from . import artefacts
from .close_ups import close_up
from .roadsides import crowd_roadsides
from .roadways import vary_ground
from .shapes.extras import add_extras
from .shapes.stock import full_stock, label_of


class Kind(NamedTuple):
    place: Place
    sensor: Sensor
    share: float  # of the examples
    voxel_sizes: tuple[float, ...]  # one is drawn, so that a thing looks the same at neighbouring scales
    reuse: int  # examples made from each scene; scans are the slowest to generate


KINDS = (
    Kind("office", "scan", 0.28, (0.04,), 3),
    Kind("home", "scan", 0.12, (0.04,), 3),
    Kind("office", "camera", 0.10, (0.04, 0.04, 0.04, 0.02), 1),
    Kind("home", "camera", 0.21, (0.04, 0.04, 0.04, 0.02), 1),
    Kind("tabletop", "camera", 0.16, (0.01, 0.01, 0.02), 1),
    Kind("warehouse", "camera", 0.03, (0.04, 0.08), 1),
    Kind("warehouse", "lidar", 0.025, (0.04, 0.08, 0.16), 2),
    Kind("office", "lidar", 0.01, (0.04, 0.08), 1),
    Kind("street", "lidar", 0.06, (0.16, 0.16, 0.16, 0.08), 3),
    Kind("street", "camera", 0.005, (0.08, 0.16), 1),
)

# Lidars at the fine scale that low and thin things need.
SWEEPS = (
    Kind("warehouse", "lidar", 0.55, (0.04, 0.04, 0.04, 0.08), 2),
    Kind("warehouse", "rosette", 0.33, (0.04,), 2),
    Kind("street", "lidar", 0.12, (0.04, 0.08, 0.16), 2),
)
STREETS = (Kind("street", "lidar", 1.0, (0.16, 0.16, 0.08, 0.08, 0.04), 2),)


class Labelled(NamedTuple):
    xyz: np.ndarray  # z up
    category: np.ndarray
    instance: np.ndarray
    rgb: np.ndarray | None = None


def draw_kind(dice: Dice, how: Generation) -> Kind:
    kinds: Sequence[Kind] = KINDS
    if how.sweeps and dice.maybe(how.sweeps):
        kinds = SWEEPS
    elif how.streets and dice.maybe(how.streets):
        kinds = STREETS
    return kinds[dice.rng.choice(len(kinds), p=[kind.share for kind in kinds])]


def labels_of(how: Generation) -> Sequence[str]:
    """The names of the categories in such scenes. The generator's own come first."""
    return full_stock(how.shapes, how.relabel).labels if how.shapes else CATEGORIES


def new_scene(kind: Kind, dice: Dice, how: Generation, colour: bool = False) -> Labelled:
    width = 256 if kind.place == "tabletop" else dice.pick(192, 256)
    world = _new_world(kind.place, np.random.default_rng(dice.rng.integers(2**32, 2**62)), how)
    if kind.sensor == "camera" and kind.place in ("office", "home") and how.close_ups and dice.maybe(how.close_ups):
        scene = close_up(world, width, colour)
    else:
        scene = observe(world, kind.place, kind.sensor, colour=colour, width=width)
    if kind.sensor == "lidar" and how.windows and dice.maybe(how.windows):
        scene = artefacts.through_windows(scene, dice)
    if kind.sensor == "lidar" and how.roadsides:
        scene = artefacts.miscalibrated(artefacts.into_foliage(scene, dice), dice)
    flawed = bool(how.artefacts) and dice.maybe(how.artefacts)
    if flawed and kind.sensor == "camera":
        scene = artefacts.with_mixed_pixels(scene, dice)
    if flawed and kind.sensor == "lidar" and dice.maybe(0.5):
        scene = artefacts.with_fewer_beams(scene)

    labels = labels_of(how)
    category = np.array([0, *(labels.index(label_of(thing)) for thing in world.things)])[scene.instance]
    valid = scene.cloud.valid & ~np.isin(category, [labels.index(name) for name in how.without])
    if flawed and kind.sensor == "scan" and dice.maybe(0.6):
        valid &= artefacts.covered_part(scene.cloud.xyz, dice)
    pose, rgb = scene.cloud.pose, scene.cloud.rgb
    xyz = scene.cloud.xyz[valid] if pose is None else scene.cloud.xyz[valid] @ pose[:3, :3].T.astype(np.float32)
    if flawed and kind.sensor == "scan":
        xyz = artefacts.reconstructed(xyz, kind.voxel_sizes[0] * dice.between(0.8, 1.6), dice)
    return Labelled(xyz, category[valid], scene.instance[valid], None if rgb is None else rgb[valid])


def _new_world(place: Place, rng: np.random.Generator, how: Generation) -> World:
    build = pile if place == "tabletop" and how.piles and rng.random() < how.piles else PLACES[place]
    stock = full_stock(how.shapes, how.relabel) if how.shapes else None
    world = build(rng, stock) if stock else build(rng)
    if stock:
        add_extras(world, place, stock)
    if place == "street" and how.roadsides and world.maybe(how.roadsides):
        vary_ground(world)
        crowd_roadsides(world)
    return world
