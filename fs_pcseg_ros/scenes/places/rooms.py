"""Offices, homes and warehouses."""

from dataclasses import replace

import numpy as np

from ..things import MACHINES, TRINKETS
from ..world import Maker, Thing, World, from_primitives
from .shell import build_shell

SMALL = ("packet", "packet", "packet", "book", "can", "can", "tin", "tin", "mug", "bowl", "bottle", "fruit", "tool")
ON_DESKS = ("monitor", "monitor", "laptop", "keyboard", "appliance", "book", "book", "bag", "carton", "lamp", "plant")
ON_FLOORS = ("bin", "bin", "carton", "carton", "bag", "plant", "appliance", "lamp", "stool", "person")


def office(rng: np.random.Generator, maker: Maker = from_primitives) -> World:
    """A study, a meeting room, a corridor or a store room."""
    use = rng.choice(["study", "meeting", "corridor", "store"], p=[0.58, 0.14, 0.16, 0.12])
    low, high = {
        "study": ((2.6, 3.2), (4.6, 6.2)),
        "meeting": ((3.6, 4), (6, 7)),
        "corridor": ((1.4, 3), (2.8, 10)),
        "store": ((1.6, 2), (3.4, 4.5)),
    }[use]
    world = World(rng, (*rng.uniform(low, high), rng.uniform(2.45, 3.5)), maker)
    build_shell(world, "stone", "fabric", windows=0.55 if use in ("study", "meeting") else 0.1)
    _hang(world, world.pick(0, 1, 1, 2) if use != "store" else 0, (0.75, 1.1), "board")
    if use == "study":
        for _ in range(world.count(1, 3)):
            desk = world.make("desk", "desk", "table")
            _seat(world, world.against_wall(desk) if world.maybe(0.75) else world.scatter(desk, yaw=0), 2)
    if use == "meeting":
        for _ in range(world.count(1, 2)):
            _seat(world, world.scatter(world.make("table"), yaw=world.pick(0, np.pi / 2)), 6)
    if use != "corridor":
        _line_walls(world, world.count(1, 4), "bookcase", "bookcase", "cabinet")
        _hang(world, world.pick(0, 0, 1, 2), (1.1, 1.6), "wall_shelf", "wall_shelf", "wall_cabinet")
    _line_walls(world, world.count(0, 2), "sofa", "chair", "chair", "table", "cabinet", "radiator")
    _finish(world)
    return world


def home(rng: np.random.Generator, maker: Maker = from_primitives) -> World:
    """A living room, bedroom, kitchen or bathroom, or a flat that is several of them."""
    uses = set(rng.choice(["living", "bedroom", "kitchen", "bathroom"], rng.integers(1, 4), p=[0.35, 0.2, 0.3, 0.15]))
    world = World(rng, (*rng.uniform(2.2, 4, 2) + 0.9 * len(uses), rng.uniform(2.35, 3)), maker)
    build_shell(world, "wood", "stone", windows=0.8, columns=0.1)
    if "kitchen" in uses:
        _line_walls(world, 1, "fridge")
        for _ in range(world.count(1, 3)):
            if unit := world.against_wall(world.make("kitchen_unit")):
                _worktop(world, unit)
    if "bedroom" in uses:
        _line_walls(world, 1, "bed")
        _line_walls(world, world.count(1, 3), "cabinet")
        _seat(world, world.against_wall(world.make("desk")), 1)
    if "living" in uses:
        _line_walls(world, world.count(1, 3), "sofa")
        _line_walls(world, world.count(1, 2), "bookcase", "cabinet", "radiator")
        for _ in range(world.count(1, 2)):
            _seat(world, world.scatter(world.make("table"), yaw=0), 4)
    if "bathroom" in uses:
        for category in ("toilet", "basin", "bathtub"):
            _line_walls(world, 1, category)
    _hang(world, world.count(0, 2), (0.05, 0.9), "curtain")
    _line_walls(world, world.count(0, 2), "cabinet", "chair", "bookcase")
    _finish(world)
    return world


def warehouse(rng: np.random.Generator, maker: Maker = from_primitives) -> World:
    world = World(rng, (*rng.uniform(9, 26, 2), rng.uniform(5, 8)), maker)
    build_shell(world, "stone", windows=0.2, columns=1)
    for x in np.arange(1, world.extent[0], world.between(4, 7)):
        for y in np.arange(2, world.extent[1] * world.between(0.3, 1), 3.3):
            if rack := world.place(world.make("rack"), (x, y, 0), np.pi / 2):
                shelves = [s.centre[2] + 0.01 for s in rack.solids if np.isclose(s.axes[2, 2], 0.01)]
                for z in (0, *shelves):
                    for offset in (-0.65, 0.65):
                        if world.maybe(0.6):
                            world.add(world.make("load", "load", "carton").moved((x, y + offset, z), np.pi / 2))
    for _ in range(world.count(4, 14)):
        if (pallet := world.scatter(world.make("pallet"))) and world.maybe(0.4):
            world.add(world.make("load", "carton", "barrel").moved((*pallet.centre[:2], pallet.high[2])))
    for _ in range(world.count(8, 22)):
        loose = ("person", "person", "person", "forklift", "barrel", "cone", "trolley", "carton", world.pick(*MACHINES))
        world.scatter(world.make(*loose))
    return world


def _line_walls(world: World, count: int, *categories: str) -> None:
    for _ in range(count):
        world.against_wall(world.make(*categories))


def _hang(world: World, count: int, heights: tuple[float, float], *categories: str) -> None:
    for _ in range(count):
        world.against_wall(world.make(*categories), world.between(*heights))


def _seat(world: World, table: Thing | None, most: int) -> None:
    """Chairs around a table, some pushed under it."""
    if table is None or table.high[2] < 0.6:
        return
    chair = world.make("chair")
    for _ in range(world.count(most // 2, 2 * most)):
        side = world.count(0, 3)
        outward = np.array([np.cos(side * np.pi / 2), np.sin(side * np.pi / 2)])
        along = outward[::-1] * table.size[:2] * world.around(0.35)
        at = table.centre[:2] + outward * (table.size[:2] / 2 + world.between(-0.05, 0.5)) + along
        seat = chair.moved((*at, 0), (side - 1) * np.pi / 2 + world.rng.normal(0, 0.5))
        # Only the strip behind the table's edge has to be free.
        back = np.array([*(at + outward * 0.25), 0.5])
        within = (seat.low[:2] > 0).all() and (seat.high < world.extent).all()
        if within and world.is_free(back - 0.18, back + 0.18):
            world.reserve(back - (0.3, 0.3, 0.5), back + (0.3, 0.3, 0.2))
            world.add(seat)


def _worktop(world: World, unit: Thing) -> None:
    kit = world.kit()
    kit.paint("stone", "pale")
    kit.box((*unit.size[:2], 0.04), (*unit.centre[:2], unit.high[2]))
    world.add(Thing.of("counter", kit.solids))
    if world.maybe(0.75):
        # The wall is the side towards which the unit's body lies from its doors.
        inward = np.sign(np.round(unit.solids[0].centre - unit.centre, 3)) * (1, 1, 0)
        size = np.where(inward, 0.33, unit.size)
        kit = world.kit()
        kit.paint("wood", "pale")
        at = unit.centre + inward * (unit.size - size) / 2
        kit.box((*size[:2], world.between(0.55, 0.85)), (*at[:2], world.between(1.35, 1.5)))
        world.add(Thing.of("wall_cabinet", kit.solids))


def _finish(world: World) -> None:
    """Lights, and the clutter that makes a room lived in."""
    mess = world.between(0.2, 1.8)
    for thing in list(world.things):
        if thing.category in ("desk", "table", "counter", "cabinet", "bookcase", "wall_cabinet", "fridge"):
            # An L-shaped desk's bounds include the air in its corner; its first solid is its main top.
            top = Thing.of(thing.category, thing.solids[:1]) if thing.category == "desk" else thing
            top = replace(top, high=np.array([*top.high[:2], thing.high[2]]))
            for _ in range(world.rng.poisson(5 * mess * top.size[0] * top.size[1])):
                choices = world.pick(ON_DESKS, ON_DESKS, ON_DESKS, SMALL, SMALL, TRINKETS)
                world.scatter(world.make(*choices), on=top)
    for _ in range(world.rng.poisson(4 * mess)):
        thing = world.make(*(MACHINES if world.maybe(0.2) else ON_FLOORS))
        (world.against_wall if world.maybe(0.6) and thing.category != "person" else world.scatter)(thing)
    _hang(world, world.rng.poisson(3 * mess), (0.9, 1.8), "picture", "picture", "wall_box", "wall_box", "screen")
    fixture, drop, yaw = world.make("light"), world.pick(0, 0, world.between(0.2, 0.6)), world.pick(0, np.pi / 2)
    for _ in range(world.count(0, 3)):
        world.scatter(fixture, world.extent[2] - fixture.size[2] - drop, yaw=yaw)
    if world.maybe(0.12):
        world.scatter(world.make("duct"), world.extent[2] - 0.45, yaw=yaw)
