"""An empty room: floor, ceiling and walls, with their doors, windows, columns and beams."""

import numpy as np

from ..kit import Kit, Material, Triple, turn
from ..world import Thing, World

Opening = tuple[float, float, float, float]  # left, right, bottom, top


def build_shell(world: World, *floors: Material, windows: float = 0.5, columns: float = 0.45) -> None:
    w, d, h = world.extent
    _slab(world, "floor", (w + 0.5, d + 0.5, 0.2), (w / 2, d / 2, -0.2), *floors)
    _slab(world, "ceiling", (w + 0.5, d + 0.5, 0.2), (w / 2, d / 2, h), "pale")
    plaster = int(world.rng.integers(2**32))
    door_side = world.count(0, 3)
    window_side = (door_side + world.pick(1, 2, 2, 2, 3)) % 4 if world.maybe(windows) else None
    for side in range(4):
        _wall(world, side, plaster, side == door_side or world.maybe(0.15), side == window_side)
    for _ in range(world.count(1, 2) * world.maybe(columns)):
        kit = Kit(np.random.default_rng(plaster))
        kit.paint("pale")
        kit.box(world.size((0.25, 0.1, h), (0.8, 0.55, h)))
        (world.against_wall if world.maybe(0.9) else world.scatter)(Thing.of("column", kit.solids))
    for _ in range(world.count(1, 2) * world.maybe(0.4)):
        _beam(world)
    if world.maybe(0.25):  # a step in the outline of the room
        kit = Kit(np.random.default_rng(plaster))
        kit.paint("pale")
        kit.box(world.size((0.9, 0.15, h), (max(1, w / 2), max(0.3, d / 3), h)))
        world.against_wall(Thing.of("wall", kit.solids))


def _slab(world: World, category: str, size: Triple, at: Triple, *materials: Material) -> None:
    kit = world.kit()
    kit.paint(*materials)
    kit.box(size, at)
    world.add(Thing.of(category, kit.solids))


def _beam(world: World) -> None:
    start, yaw, length = world.wall_frame(world.count(0, 3))
    width, drop = world.between(0.15, 0.7), world.between(0.18, min(1, world.extent[2] - 2.1))
    out = 0 if world.maybe(0.65) else world.between(0.2, world.extent[:2].min() * 0.6)
    kit = world.kit()
    kit.paint("pale")
    kit.box((length, width, drop), (length / 2, -width / 2 - out, world.extent[2] - drop))
    world.add(Thing.of("beam", kit.solids).moved(start, yaw))


def _wall(world: World, side: int, plaster: int, has_door: bool, has_window: bool) -> None:
    start, yaw, length = world.wall_frame(side)
    height, thick = world.extent[2], world.between(0.1, 0.3)
    openings: list[Opening] = []
    for category, wanted in (("door", has_door), ("window", has_window), ("door", has_door and length > 5)):
        if category == "door":
            width, bottom, top = world.pick(1, 1, 1, 1, 1.8) * world.between(0.78, 1.05), 0.0, world.between(2, 2.25)
            top = min(2.9, height - 0.05) if world.maybe(0.12) else top
        else:
            width, bottom = world.between(0.7, min(3.5, length - 0.3)), world.between(0.5, 1.15)
            top = world.pick(world.between(2, height - 0.1), height - world.between(0.02, 0.25))
        left = world.pick(0.12, length - width - 0.12, world.between(0.12, length - width - 0.12))
        opening = (left, left + width, bottom, top)
        fits = width < length - 0.2 and all(left > o[1] + 0.2 or left + width < o[0] - 0.2 for o in openings)
        if not (wanted and fits):
            continue
        openings.append(opening)
        kit = world.kit()
        (_door if category == "door" else _window)(kit, opening, thick)
        thing = world.add(Thing.of(category, kit.solids).moved(start, yaw))
        approach = turn(yaw) @ (0, -0.5 if category == "door" else 0, 0)
        world.reserve(np.minimum(thing.low, thing.low + approach), np.maximum(thing.high, thing.high + approach))

    kit = Kit(np.random.default_rng(plaster))
    kit.paint("pale")
    x = -0.3
    for left, right, bottom, top in [*sorted(openings), (length + 0.3, length + 0.3, 0, height)]:
        kit.box((left - x, thick, height), ((left + x) / 2, thick / 2, 0))
        for low, high in ((0, bottom), (top, height)):
            if high > low:
                kit.box((right - left, thick, high - low), ((left + right) / 2, thick / 2, low))
        x = right
    world.add(Thing.of("wall", kit.solids).moved(start, yaw))


def _frame(k: Kit, opening: Opening, depth: float, proud: float, mullions: int = 0) -> None:
    left, right, bottom, top = opening
    width = k.between(0.05, 0.13)
    for x in (left, right):
        k.box((width, depth + proud, top - bottom), (x, (depth - proud) / 2, bottom))
    for z in (top, bottom) if bottom else (top,):
        k.box((right - left + width, depth + proud, width), ((left + right) / 2, (depth - proud) / 2, z - width / 2))
    for x in np.linspace(left, right, mullions + 2)[1:-1]:
        k.box((0.06, 0.06, top - bottom), (x, depth - 0.01, bottom))


def _door(k: Kit, opening: Opening, wall: float) -> None:
    left, right, _, top = opening
    k.paint("wood", "wood", "pale")
    _frame(k, opening, wall, k.pick(0.003, k.between(0.005, 0.03)))
    if k.maybe(0.2):  # the leaf opens into the next room
        return
    swing = k.between(1.2, 1.65) if k.maybe(0.5) and right - left < 1.1 else 0.0
    hinge, yaw = k.pick((left, -swing), (right, np.pi + swing))
    y = 0.0 if swing else k.between(0.03, k.pick(0.06, wall))
    width, (dx, dy) = right - left, (np.cos(yaw), np.sin(yaw))
    k.box((width, 0.045, top), (hinge + dx * width / 2, y + dy * width / 2, 0), yaw)
    k.paint("metal")
    k.box((0.12, 0.16, 0.03), (hinge + dx * width * 0.88, y + dy * width * 0.88, 1), yaw)


def _window(k: Kit, opening: Opening, wall: float) -> None:
    left, right, bottom, top = opening
    depth, middle = k.between(0.03, k.pick(0.1, wall)), (left + right) / 2
    k.paint("pale", "metal", "wood")
    _frame(k, opening, depth, k.pick(-0.02, -0.02, k.between(0.003, 0.03)), k.pick(0, 0, 1, 2))
    if k.maybe(0.4):
        k.box((right - left, 0.06, 0.06), (middle, depth - 0.01, k.between(bottom + 0.3, top - 0.3)))
    if k.maybe(0.35):  # a blind
        low = k.between(bottom, top - 0.2)
        k.box((right - left, 0.03, top - low), (middle, depth * k.between(0, 0.7), low), body=k.pick("solid", "porous"))
    if k.maybe(0.85):  # glass returns nothing to some sensors, and noise to others
        k.box(
            (right - left, 0.05, top - bottom), (middle, depth + 0.025, bottom), body=k.pick("solid", "solid", "porous")
        )
