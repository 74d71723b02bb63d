"""What stands in offices and living rooms."""

import numpy as np

from ..kit import Kit


def chair(k: Kit) -> None:
    w, d, seat = k.size((0.4, 0.4, 0.4), (0.58, 0.55, 0.52))
    office = k.maybe(0.55)
    part = k.cushion if office or k.maybe(0.4) else k.box
    thick, gap = k.between(0.03, 0.1), k.pick(0, k.between(0.05, 0.2))
    k.paint("fabric", "dark")
    part((w, d, thick), (0, 0, seat - thick))
    back = k.between(0.36, 0.68 if office else 0.5) - gap
    part((w * k.between(0.85, 1), thick, back), (0, d / 2, seat + gap), pitch=-k.between(0, 0.25))
    k.paint("dark", "metal")
    if office:
        k.drum((0.06, 0.06, seat - 0.1), (0, 0, 0.06))
        k.box((0.07, 0.03, gap + 0.1), (0, d / 2, seat - 0.05))
        for angle in np.arange(5) * 2 * np.pi / 5:
            k.rod((0, 0, 0.11), (0.3 * np.cos(angle), 0.3 * np.sin(angle), 0.05), 0.045)
    else:
        k.legs((w, d, seat - thick), k.between(0.02, 0.045))
        for x in (-0.45 * w, 0.45 * w):
            k.box((0.03, 0.03, gap + 0.05), (x, d / 2, seat - 0.02))
    if k.maybe(0.55):
        for x in (-w / 2 - 0.02, w / 2 + 0.02):
            k.box((0.055, d * 0.7, 0.035), (x, 0.03, seat + 0.19))
            k.box((0.03, 0.04, 0.22), (x, -0.1, seat - 0.03))


def stool(k: Kit) -> None:
    w, h = k.between(0.28, 0.42), k.between(0.35, 0.78)
    k.paint("wood", "dark", "bright")
    k.drum((w, w, 0.05), (0, 0, h))
    k.legs((w * 0.75, w * 0.75, h), 0.03)


def sofa(k: Kit) -> None:
    seats = k.pick(1, 1, 2, 2, 3)
    each, d, seat = k.size((0.5, 0.7, 0.38), (0.7, 0.98, 0.48))
    w, arm, feet, back = seats * each, k.between(0.1, 0.25), k.pick(0.02, 0.12), k.between(0.3, 0.52)
    part = k.pick(k.cushion, k.box)
    k.paint("fabric", "bright")
    k.box((w, d, seat - 0.1 - feet), (0, 0, feet))
    k.box((w, 0.12, seat + back - 0.08 - feet), (0, d / 2 - 0.06, feet))
    for x in (np.arange(seats) + 0.5) * each - w / 2:
        k.cushion((each * 1.05, d * 0.9, 0.2), (x, -0.05 * d, seat - 0.18))
        k.cushion((each * 1.05, 0.22, back), (x, d / 2 - 0.24, seat), pitch=-0.2)
    if k.maybe(0.85):
        height = seat + k.between(0.1, 0.28) - feet
        for side in (-w - arm, w + arm):
            part((arm, d, height), (side / 2, 0, feet))


def table(k: Kit) -> None:
    w, d, h = k.size((0.7, 0.6, 0.68), (2.2, 1.1, 0.78))
    if k.maybe(0.22):
        w, d, h = k.size((0.45, 0.45, 0.35), (1.2, 0.7, 0.55))
    thick = k.between(0.02, 0.06)
    k.paint("wood", "wood", "pale")
    if k.maybe(0.25):
        k.drum((d * 1.1, d * 1.1, thick), (0, 0, h - thick))
        k.drum((0.09, 0.09, h - thick))
        k.drum((d / 2, d / 2, 0.03))
    else:
        k.box((w, d, thick), (0, 0, h - thick))
        k.legs((w - 0.08, d - 0.08, h - thick), k.between(0.03, 0.08))
        if h < 0.6 and k.maybe(0.5):
            k.box((w - 0.1, d - 0.1, 0.03), (0, 0, 0.1))


def desk(k: Kit) -> None:
    w, d, h = k.size((1.1, 0.55, 0.68), (2.4, 0.9, 0.78))
    k.paint("wood", "wood", "pale")
    k.box((w, d, 0.035), (0, 0, h - 0.035))
    if k.maybe(0.4):
        wing, side = k.between(0.6, 1.3), k.pick(-1, 1)
        k.box((0.62, wing, 0.035), (side * (w / 2 - 0.31), -(d + wing) / 2, h - 0.035))
        k.box((0.55, 0.04, h - 0.035), (side * (w / 2 - 0.31), -d / 2 - wing + 0.05, 0))
    if k.maybe(0.5):
        k.legs((w - 0.06, d - 0.06, h - 0.035), 0.05)
    else:
        for x in (0.02 - w / 2, w / 2 - 0.02):
            k.box((0.03, d - 0.04, h - 0.035), (x, 0, 0))
    if k.maybe(0.35):
        k.box((w - 0.06, 0.02, h - 0.3), (0, d / 2 - 0.05, 0.26))
    if k.maybe(0.45):
        k.box((0.4, d - 0.08, h - 0.1), (k.pick(-1, 1) * (w / 2 - 0.25), 0, 0.04))


def _shelves(k: Kit, w: float, d: float, h: float) -> None:
    rows, filled = max(1, round(h / k.between(0.3, 0.42))), k.between(0.2, 1)
    k.paint("wood", "pale", "metal")
    for z in np.linspace(0, h, rows + 1):
        k.box((w, d, 0.025), (0, 0, z))
    if k.maybe(0.8):
        k.box((w, 0.015, h), (0, d / 2, 0))
        for upright in np.linspace(-w / 2, w / 2, max(2, round(w / 0.9) + 1)):
            k.box((0.025, d, h), (upright, 0, 0))
    for z in np.arange(rows) * h / rows:
        x = -w / 2
        while (run := k.between(0.08, 0.45)) < w / 2 - x:
            if k.maybe(filled):
                k.paint("print")
                deep, high = d * k.between(0.55, 0.95), h / rows * k.between(0.3, 0.88)
                k.box((run, deep, high), (x + run / 2, (d - deep) / 2 - 0.01, z + 0.025))
            x += run


def bookcase(k: Kit) -> None:
    _shelves(k, *k.size((0.6, 0.25, 0.8), (2.4, 0.45, 2.3)))


def wall_shelf(k: Kit) -> None:
    _shelves(k, *k.size((0.8, 0.22, 0.35), (2.6, 0.38, 1.2)))


def _cupboard(k: Kit, w: float, d: float, h: float) -> None:
    k.box((w, d, h))
    if k.maybe(0.3):  # flush fronts, or a scanner that smooths them away
        k.box((w, 0.02, h), (0, -d / 2 - 0.01, 0))
        return
    rows, columns = (k.count(2, 4), 1) if k.maybe(0.5) else (1, max(1, round(w / 0.45)))
    for z in np.arange(rows) * h / rows:
        for x in (np.arange(columns) + 0.5) * w / columns - w / 2:
            k.box((w / columns - 0.02, 0.02, h / rows - 0.025), (x, -d / 2 - 0.01, z + 0.015))
            k.box((0.12, 0.03, 0.02), (x, -d / 2 - 0.03, z + 0.7 * h / rows))


def cabinet(k: Kit) -> None:
    k.paint("wood", "metal", "pale")
    _cupboard(k, *k.size((0.38, 0.38, 0.55), (1.8, 0.65, k.pick(0.9, 1.5, 2.3))))


def wall_cabinet(k: Kit) -> None:
    k.paint("wood", "pale")
    _cupboard(k, *k.size((0.6, 0.3, 0.4), (2.4, 0.4, 0.9)))


def kitchen_unit(k: Kit) -> None:
    k.paint("wood", "pale")
    _cupboard(k, *k.size((0.8, 0.55, 0.82), (2.8, 0.62, 0.9)))


def bed(k: Kit) -> None:
    w, d, h = k.size((0.9, 1.9, 0.4), (1.9, 2.1, 0.7))
    k.paint("wood", "dark")
    k.box((w, d, h - 0.25), (0, 0, 0.06))
    k.box((w, 0.06, h + k.between(0, 0.6)), (0, d / 2, 0))
    k.paint("fabric", "pale", "bright")
    k.cushion((w * 1.05, d * 1.02, 0.34), (0, 0, h - 0.32))
    for _ in range(k.count(1, 4)):
        k.ball(k.size((0.5, 0.4, 0.15), (0.9, 1, 0.3)), (k.around(w / 5), k.around(d / 4), h - 0.12))
    k.paint("pale")
    for x in (0,) if w < 1.3 else (-w / 4, w / 4):
        k.cushion((0.62, 0.42, 0.15), (x, d / 2 - 0.3, h), pitch=0.2)


def fridge(k: Kit) -> None:
    w, d, h = k.size((0.55, 0.6, 1.4), (0.9, 0.78, 1.9))
    split = h * k.pick(0.35, 0.68)
    k.paint("pale", "metal")
    k.box((w, d, split - 0.01), (0, 0, 0.03))
    k.box((w, d, h - split), (0, 0, split + 0.03))
    k.rod((w * 0.4, -d / 2 - 0.04, split - 0.35), (w * 0.4, -d / 2 - 0.04, split + 0.35), 0.03)


def toilet(k: Kit) -> None:
    w, d, h = k.size((0.36, 0.46, 0.38), (0.42, 0.56, 0.45))
    k.paint("pale")
    k.drum((w, d, h), ends=(0.55, 1), body=k.pick("solid", "hollow"))
    k.cushion((0.46, 0.2, k.between(0.3, 0.42)), (0, d / 2 + 0.08, h - 0.02))


def basin(k: Kit) -> None:
    w, d, h = k.size((0.45, 0.38, 0.78), (0.7, 0.52, 0.9))
    k.paint("pale")
    k.drum((w, d, 0.18), (0, 0, h - 0.18), ends=(0.6, 1), body="hollow")
    k.drum((0.15, 0.15, h - 0.18), (0, d / 5, 0))
    k.rod((0, d / 2, h), (0, d / 4, h + 0.15), 0.03)


def bathtub(k: Kit) -> None:
    w, d, h = k.size((1.4, 0.68, 0.42), (1.8, 0.8, 0.6))
    k.paint("pale")
    k.box((w - 0.14, d - 0.14, h - 0.08), (0, 0, 0.08), body="hollow")
    for y in (0.07 - d, d - 0.07):
        k.box((w, 0.07, h), (0, y / 2, 0))


def bin(k: Kit) -> None:
    w, d, h = k.size((0.22, 0.22, 0.28), (0.45, 0.42, 0.75))
    k.paint("dark", "pale", "bright")
    if k.maybe(0.5):
        k.drum((w, w, h), ends=(0.8, 1), body=k.pick("solid", "hollow"))
    else:
        k.box((w, d, h), body=k.pick("solid", "hollow"))


def lamp(k: Kit) -> None:
    w, h = k.between(0.2, 0.42), k.pick(k.between(0.25, 0.45), k.between(1.2, 1.6))
    k.paint("metal", "dark")
    k.drum((w * 0.7, w * 0.7, 0.03))
    k.drum((0.03, 0.03, h))
    k.paint("pale")
    k.drum((w, w, w * 0.7), (0, 0, h), ends=(1, k.between(0.4, 1)))


def plant(k: Kit) -> None:
    pot = k.between(0.15, 0.42)
    k.paint("stone", "card")
    k.drum((pot, pot, pot), ends=(0.7, 1))
    k.paint("leaf")
    for _ in range(k.count(2, 4)):
        w = pot * k.between(1.2, 2)
        k.ball((w, w, w * 1.4), (k.around(pot / 2), k.around(pot / 2), pot * k.between(0.9, 2)), body="porous")


def monitor(k: Kit) -> None:
    w, foot = k.between(0.38, 0.7), k.between(0.06, 0.16)
    k.paint("dark")
    k.box((0.22, 0.18, 0.015))
    k.box((0.06, 0.04, foot + 0.15), (0, 0.04, 0))
    k.box((w, k.between(0.025, 0.06), w * 0.6), (0, 0, foot), pitch=-k.between(0, 0.15))


def appliance(k: Kit) -> None:
    w, d, h = k.size((0.2, 0.3, 0.2), (0.55, 0.5, 0.48))
    k.paint("dark", "pale", "metal")
    k.box((w, d, h))
    k.box((w * 0.7, d * 0.5, 0.03), (0, k.around(d / 2), h * k.pick(0.3, 1)))


def bag(k: Kit) -> None:
    k.paint("fabric", "bright", "dark")
    for _ in range(k.count(1, 3)):
        at = (k.around(0.08), k.around(0.08), 0)
        k.cushion(k.size((0.25, 0.15, 0.12), (0.5, 0.35, 0.5)), at, k.around(1), k.around(0.3))
