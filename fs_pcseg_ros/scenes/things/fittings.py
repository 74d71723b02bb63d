"""What hangs on walls and ceilings."""

import numpy as np

from ..kit import Kit


def board(k: Kit) -> None:
    w, d, h = k.size((0.9, 0.008, 0.85), (2.8, 0.035, 1.3))
    k.paint("pale")
    k.box((w, d, h))
    k.paint("metal")
    if k.maybe(0.6):
        k.box((w * k.between(0.5, 1), k.between(0.03, 0.07), 0.025), (0, -0.02, 0))


def picture(k: Kit) -> None:
    k.paint("print")
    k.box(k.size((0.2, 0.01, 0.25), (0.8, 0.04, 0.75)))


def screen(k: Kit) -> None:
    w = k.between(0.7, 1.5)
    k.paint("dark")
    k.box((w, k.between(0.06, 0.14), w * 0.58))


def wall_box(k: Kit) -> None:
    k.paint("pale", "metal", "bright")
    k.box(k.size((0.08, 0.04, 0.1), (0.45, 0.2, 0.5)))


def radiator(k: Kit) -> None:
    k.paint("pale")
    k.box(k.size((0.6, 0.08, 0.35), (1.8, 0.22, 0.7)))


def curtain(k: Kit) -> None:
    w, fold, h = k.size((0.8, 0.09, 1.1), (2.6, 0.25, 2.2))
    k.paint("fabric", "pale", "card")
    k.box((w, 0.02, h))
    depth = k.between(0.03, 0.14)
    for x in np.arange(-w / 2, w / 2, fold):
        k.drum((fold * 1.35, depth * k.between(0.6, 1), h), (x, k.around(depth / 5), 0))


def light(k: Kit) -> None:
    k.paint("pale")
    if k.maybe(0.2):
        w = k.between(0.2, 0.5)
        k.ball((w, w, w / 2))
    else:
        k.box(k.size((0.6, 0.12, 0.02), (3, k.pick(0.3, 0.62), 0.12)))


def duct(k: Kit) -> None:
    length, thick = k.between(1.5, 4), k.between(0.05, 0.35)
    k.paint("metal")
    k.rod((-length / 2, 0, thick / 2), (length / 2, 0, thick / 2), thick)
