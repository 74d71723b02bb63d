"""Varies the ground of a generated street, as real ones vary: with side roads, low kerbs, verges and mown grass."""

from dataclasses import replace

import numpy as np

from fs_pcseg_ros.scenes.kit import Solid
from fs_pcseg_ros.scenes.world import Thing, World

_GROUND = ("road", "sidewalk", "terrain")
_THICKNESS = 1.0  # m, of a slab of ground


def vary_ground(world: World) -> None:
    """Call it before the roadsides are crowded, since it keeps the side roads free."""
    if world.maybe(0.5):
        _lower_kerbs(world)
    if world.maybe(0.2):
        _clear_to_fields(world)
    for side in (-1, 1):
        if world.maybe(0.45):
            _add_side_road(world, side)
        for _ in range(world.count(0, 3)):
            _add_forecourt(world, side)


def half_road(world: World) -> float:
    return next(thing for thing in world.things if thing.category == "road").size[1] / 2


def _lower_kerbs(world: World) -> None:
    """The grass is shortened too."""
    drop, mown = np.array([0, 0, world.between(0, 0.05)]), world.between(0.2, 1)

    def lowered(solid: Solid) -> Solid:
        shorter = (1 - mown) * solid.axes[:, 2] * (solid.body == "porous")
        return replace(solid, centre=solid.centre - drop - shorter, axes=solid.axes - np.outer(shorter, (0, 0, 1)))

    for number, thing in enumerate(world.things):
        if thing.category in ("sidewalk", "terrain"):
            world.things[number] = Thing.of(thing.category, [*map(lowered, thing.solids)])


def _clear_to_fields(world: World) -> None:
    """A country road has grass in place of pavements, and little stands beside it."""
    kept = [thing for thing in world.things if thing.category in (*_GROUND, "car", "truck") or world.maybe(0.15)]
    world.things[:] = [thing for thing in kept if thing.category != "sidewalk"]
    for pavement in (thing for thing in kept if thing.category == "sidewalk"):
        kit, (length, width, _), height = world.kit(), pavement.size, world.between(0.03, 0.15)
        kit.box((length, width, _THICKNESS), (*pavement.centre[:2], -_THICKNESS))
        kit.box((length, width, height), (*pavement.centre[:2], 0), body="porous")
        world.add(Thing.of("terrain", kit.solids))


def _add_side_road(world: World, side: int) -> None:
    length, width, height = world.extent
    middle, across, pavement = length / 2 + world.around(22), world.between(5, 11), world.pick(0, world.between(1, 3))
    start, end = middle - across / 2, middle + across / 2
    near, far = width / 2 + side * half_road(world), width / 2 * (1 + side)

    def is_on_that_side(thing: Thing) -> bool:
        return thing.category != "road" and side * (thing.centre[1] - near) > 0

    things = []
    for thing in world.things:
        if not is_on_that_side(thing) or thing.high[0] < start - pavement or thing.low[0] > end + pavement:
            things.append(thing)
        elif thing.category in _GROUND:
            pieces = [piece for solid in thing.solids for piece in _without(solid, start - pavement, end + pavement)]
            things += [Thing.of(thing.category, pieces)] if pieces else []
    world.things[:] = things

    y, depth, kerb = (near + far) / 2, abs(far - near), world.between(0.04, 0.15)
    _add_slab(world, "road", (across, depth), (middle, y), top=0)
    for x in (start - pavement / 2, end + pavement / 2) if pavement else ():
        _add_slab(world, "sidewalk", (pavement, depth), (x, y), top=kerb)
    world.reserve(np.array([start, min(near, far), 0]), np.array([end, max(near, far), height]))


def _add_forecourt(world: World, side: int) -> None:
    """A paved patch that lies on the grass."""
    length, width, _ = world.extent
    across, depth = world.between(2, 9), world.between(3, 9)
    at = length / 2 + world.around(30), width / 2 + side * (half_road(world) + depth / 2)
    corner = np.array([across / 2, depth / 2 - 0.1, 0.1])
    if world.is_free((*at, 0.3) - corner, (*at, 0.3) + corner):
        _add_slab(world, "sidewalk", (across, depth), at, top=world.between(0.1, 0.22))


def _add_slab(world: World, category: str, size: tuple[float, float], at: tuple[float, float], top: float) -> None:
    kit = world.kit()
    kit.box((*size, _THICKNESS), (*at, top - _THICKNESS))
    world.add(Thing.of(category, kit.solids))


def _without(solid: Solid, start: float, end: float) -> list[Solid]:
    """What is left of a slab or a mound that lies along the axes, outside of this range of x."""
    low, high = solid.centre[0] - solid.axes[0, 0], solid.centre[0] + solid.axes[0, 0]
    return [
        replace(
            solid, centre=np.array([(a + b) / 2, *solid.centre[1:]]), axes=solid.axes * ((b - a) / (high - low), 1, 1)
        )
        for a, b in ((low, min(high, start)), (max(low, end), high))
        if b - a > 0.1
    ]
