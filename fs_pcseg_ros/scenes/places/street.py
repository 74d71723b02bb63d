"""A street along x, with what lines it on both sides."""

import numpy as np

from ..kit import Material
from ..world import Maker, Thing, World, from_primitives

LENGTH, WIDTH = 110.0, 70.0


def street(rng: np.random.Generator, maker: Maker = from_primitives) -> World:
    world = World(rng, (LENGTH, WIDTH, 30), maker)
    half_road, urban = world.between(2.5, 6), world.between(0.1, 1)
    _strip(world, "road", -half_road, half_road, 0, "dark")
    for side in (-1, 1):
        kerb = half_road + (world.between(1.2, 3.5) if world.maybe(0.3 + urban) else 0.01)
        height = world.between(0.06, 0.18)
        _strip(world, "sidewalk", side * half_road, side * kerb, height, "stone")
        _strip(world, "terrain", side * kerb, side * WIDTH / 2, height + world.around(0.06), "leaf")
        for count, near, far, categories in (
            (12 * urban, kerb + 6, kerb + 15, ("building",)),
            (world.between(0, 14), half_road - 1.2, half_road - 0.6, ("car",) * 8 + ("truck",)),
            (world.between(0, 8), kerb + 0.1, kerb + 0.8, ("fence",)),
            (world.between(2, 16), kerb + 1.2, kerb + 8, ("bush",)),
            (world.between(2, 8), half_road + 0.3, kerb + 0.5, ("pole",)),
            (world.between(0, 8), half_road + 0.4, kerb, ("person", "person", "bicycle", "bench", "bin", "cone")),
            (world.between(0, 4), kerb + 2, kerb + 10, ("car",)),
        ):
            for _ in range(round(count)):
                thing = world.make(*categories)
                lengthwise = thing.category in ("car", "truck", "bicycle")
                at = (
                    world.between(5, LENGTH - 5),
                    WIDTH / 2 + side * world.between(near, far),
                    height * (near > half_road),
                )
                world.place(thing, at, (1 - side) * np.pi / 2 + lengthwise * np.pi / 2 + world.around(0.05))
        for _ in range(world.count(2, 22)):  # crowns overhang everything else
            at = (world.between(0, LENGTH), WIDTH / 2 + side * world.between(kerb + 0.5, kerb + 18), 0)
            world.add(world.make("tree").moved(at))
    return world


def _strip(world: World, category: str, start: float, end: float, top: float, material: Material) -> None:
    kit = world.kit()
    kit.paint(material)
    y, width = WIDTH / 2 + (start + end) / 2, abs(end - start)
    kit.box((LENGTH, width, 1), (LENGTH / 2, y, top - 1))
    if category == "terrain":
        kit.box((LENGTH, width, world.between(0.03, 0.2)), (LENGTH / 2, y, top), body="porous")  # grass
        for _ in range(world.count(0, 8)):
            size = world.size((6, 4, 1), (25, 12, 2.5))
            across = np.sign(end) * (abs(start) + size[1] / 2 + world.between(0, 10))
            kit.ball(size, (world.between(0, LENGTH), WIDTH / 2 + across, -0.6 * size[2]))
    world.add(Thing.of(category, kit.solids))
