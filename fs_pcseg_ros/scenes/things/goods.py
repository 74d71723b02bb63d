"""What lies on tables, and what fills warehouses."""

import numpy as np

from ..kit import Kit


def packet(k: Kit) -> None:
    sides = k.rng.permutation(k.size((0.025, 0.06, 0.1), (0.09, 0.18, 0.28)))
    k.paint("print")
    k.box((sides[0], sides[1], sides[2]), pitch=k.between(0.2, 0.9) if k.maybe(0.2) else 0)


def book(k: Kit) -> None:
    z = 0.0
    for _ in range(k.count(1, 4)):
        size = k.size((0.13, 0.19, 0.01), (0.23, 0.31, 0.05))
        k.paint("print", "pale")
        k.box(size, (0, 0, z), k.around(0.3))
        z += size[2]


def can(k: Kit) -> None:
    w, h = k.between(0.05, 0.11), k.between(0.07, 0.24)
    k.paint("print", "metal")
    if k.maybe(0.2):
        k.rod((-h / 2, 0, w / 2), (h / 2, 0, w / 2), w)
    else:
        k.drum((w, w, h))


def tin(k: Kit) -> None:
    w = k.between(0.11, 0.24)
    k.paint("print", "metal", "pale")
    k.drum((w, w, k.between(0.04, 0.11)), ends=(1, k.between(0.88, 1)))


def mug(k: Kit) -> None:
    w, h = k.between(0.07, 0.1), k.between(0.075, 0.13)
    k.paint("pale", "bright")
    k.drum((w, w, h), ends=(k.between(0.7, 1), 1), body="hollow")
    if k.maybe(0.75):
        for z in (0.2 * h, 0.85 * h):
            k.rod((w * 0.45, 0, z), (w / 2 + 0.033, 0, 0.55 * h), 0.013)


def bowl(k: Kit) -> None:
    w = k.between(0.12, 0.26)
    k.paint("pale", "bright")
    k.drum((w, w, w * k.between(0.15, 0.5)), ends=(k.between(0.3, 0.6), 1), body="hollow")


def bottle(k: Kit) -> None:
    w, h = k.between(0.055, 0.095), k.between(0.1, 0.22)
    k.paint("bright", "leaf", "pale")
    k.drum((w, w, h))
    k.drum((w, w, 0.04), (0, 0, h), ends=(1, 0.35))
    k.drum((0.028, 0.028, k.between(0.02, 0.07)), (0, 0, h + 0.04))


def fruit(k: Kit) -> None:
    w = k.between(0.05, 0.11)
    k.paint("bright")
    k.ball((w * k.pick(1, 1, 1.8), w, w * k.between(0.85, 1.1)))


def tool(k: Kit) -> None:
    length = k.between(0.15, 0.3)
    k.paint("bright", "dark")
    k.rod((-length / 2, 0, 0.015), (length / 2, 0, 0.015), k.between(0.018, 0.035))
    k.paint("metal")
    k.cushion(k.size((0.03, 0.04, 0.02), (0.06, 0.15, 0.05)), (length / 2, 0, 0))


def laptop(k: Kit) -> None:
    w = k.between(0.28, 0.38)
    k.paint("metal", "dark")
    k.box((w, w * 0.68, 0.018))
    k.box((w, 0.008, w * 0.66), (0, w * 0.34, 0.015), pitch=-k.between(0.1, 0.6))


def keyboard(k: Kit) -> None:
    k.paint("dark", "pale")
    k.box(k.size((0.3, 0.11, 0.015), (0.46, 0.18, 0.035)))


def carton(k: Kit) -> None:
    k.paint("card")
    z = 0.0
    for _ in range(k.pick(1, 1, 2, 3)):
        size = k.size((0.25, 0.22, 0.15), (0.65, 0.5, 0.45))
        k.box(size, (0, 0, z), k.around(0.25))
        z += size[2]


def pallet(k: Kit) -> None:
    d = k.pick(0.8, 1.0, 1.2)
    k.paint("wood")
    for z in np.arange(k.pick(1, 1, 1, 2, 5)) * 0.144:
        for x in (-0.53, 0, 0.53):
            k.box((0.13, d, 0.12), (x, 0, z))
        for y in np.linspace(0.06 - d / 2, d / 2 - 0.06, 5):
            k.box((1.2, 0.13, 0.024), (0, y, z + 0.12))


def load(k: Kit) -> None:
    k.paint("card", "pale")
    for x in (-0.29, 0.29):
        k.box((0.56, k.between(0.7, 0.8), k.between(0.4, 1.2)), (x, 0, 0))


def barrel(k: Kit) -> None:
    w = k.between(0.4, 0.62)
    k.paint("bright", "metal")
    k.drum((w, w, w * k.between(1.3, 1.6)))


def cone(k: Kit) -> None:
    w = k.between(0.25, 0.4)
    k.paint("bright")
    k.box((w, w, 0.03))
    k.drum((w * 0.7, w * 0.7, w * 2), ends=(1, 0.1))


def rack(k: Kit) -> None:
    w, d, h = k.size((2.2, 0.9, 2.5), (3.2, 1.15, 4.8))
    k.paint("bright", "metal")
    k.legs((w, d, h), 0.09)
    for z in np.arange(k.between(1.2, 1.7), h, 1.4):
        for y in (-d / 2, d / 2):
            k.box((w, 0.05, 0.12), (0, y, z))
        k.box((w, d, 0.02), (0, 0, z + 0.1))
        for x in (-w / 2, w / 2):
            k.rod((x, -d / 2, z - 1.1), (x, d / 2, z), 0.04)


def trolley(k: Kit) -> None:
    w, d, h = k.size((0.45, 0.7, 0.8), (0.75, 1.2, 1.1))
    k.paint("metal", "bright")
    k.legs((w, d, h), 0.03)
    for z in (0.15, h * k.between(0.6, 1)):
        k.box((w, d, 0.04), (0, 0, z))
