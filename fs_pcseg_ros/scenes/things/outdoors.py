"""What lines a street."""

import numpy as np

from ..kit import Kit


def building(k: Kit) -> None:
    w, d, h = k.size((7, 7, 3), (22, 13, 12))
    k.paint("stone", "pale", "card")
    k.box((w, d, h))
    for _ in range(k.count(0, 5)):
        size = k.size((0.8, 0.2, 0.3), (4, 2.4, h * 0.6))
        k.box(size, (k.around(w / 2), -d / 2, k.pick(0, h * 0.35)))


def tree(k: Kit) -> None:
    crown, trunk, thick = k.size((2, 1.2, 0.15), (6.5, 3.2, 0.6))
    k.paint("wood")
    k.rod((0, 0, 0), (k.around(0.3), k.around(0.3), trunk + 1), thick)
    k.paint("leaf")
    for _ in range(k.count(2, 5)):
        w = crown * k.between(0.5, 1)
        k.ball((w, w, w), (k.around(crown / 4), k.around(crown / 4), trunk + k.between(-0.3, 1.2)), body="porous")


def bush(k: Kit) -> None:
    length, d, h = k.size((0.5, 0.7, 0.6), (9, 2.2, 2.6))
    k.paint("leaf")
    if k.maybe(0.35):
        k.box((length, d * 0.7, h), body="porous")
    for x in np.arange(-length / 2, length / 2, d * 0.7):
        k.ball((d * 1.3, d, h * k.between(0.9, 1.5)), (x, k.around(0.2), -0.25 * h), body="porous")


def fence(k: Kit) -> None:
    length, h = k.between(4, 18), k.between(0.7, 2)
    k.paint("wood", "metal", "stone")
    low = k.pick(0, 0, h * 0.55)
    k.box((length, k.between(0.04, 0.2), h - low), (0, 0, low), body=k.pick("solid", "porous"))
    for x in np.arange(-length / 2, length / 2, 2.2):
        k.box((0.1, 0.1, h + 0.05), (x, 0.05, 0))


def pole(k: Kit) -> None:
    thick, h = k.between(0.08, 0.25), k.between(2.5, 8)
    k.paint("metal")
    k.drum((thick, thick, h))
    if h > 5:
        k.rod((0, 0, h), (0, -k.between(0.5, 2), h + 0.2), 0.12)
    elif k.maybe(0.6):
        k.paint("print")
        k.box((0.04, 0.65, 0.65), (0.06, 0, h - 0.65))


def bench(k: Kit) -> None:
    w = k.between(1.3, 2)
    k.paint("wood", "metal")
    k.legs((w, 0.42, 0.42), 0.06)
    k.box((w, 0.45, 0.04), (0, 0, 0.42))
    k.box((w, 0.04, 0.32), (0, 0.22, 0.52), pitch=-0.2)
