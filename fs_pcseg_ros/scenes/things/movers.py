"""People and vehicles."""

from ..kit import Kit


def person(k: Kit) -> None:
    s, girth, stride = k.between(0.85, 1.1), k.between(0.9, 1.25), k.around(0.3)
    hip, shoulder = 0.92 * s, 1.44 * s
    k.paint("dark", "fabric")
    for side in (-1, 1):
        knee, foot = (side * 0.11, side * stride * 0.6 - 0.03, hip * 0.53), (side * 0.13, side * stride, 0.04)
        k.rod((side * 0.09, 0, hip), knee, 0.16 * girth)
        k.rod(knee, foot, 0.115 * girth)
        k.cushion((0.1, 0.26, 0.08), (foot[0], foot[1] - 0.05, 0))
    k.paint("bright", "fabric")
    k.cushion((0.39 * girth, 0.25 * girth, shoulder - hip + 0.16), (0, 0, hip - 0.1))
    for side in (-1, 1):
        elbow = (side * 0.26 * girth, -side * stride * 0.4, shoulder - 0.3)
        k.rod((side * 0.2 * girth, 0, shoulder), elbow, 0.1)
        k.rod(elbow, (elbow[0], elbow[1] - k.between(0, 0.28), elbow[2] - k.between(0.05, 0.32)), 0.08)
    k.paint("skin")
    k.drum((0.1, 0.1, 0.12), (0, 0, shoulder))
    k.ball((0.17, 0.2, 0.24), (0, -0.01, shoulder + 0.08))


def _wheels(k: Kit, track: float, base: float, diameter: float, width: float = 0.22) -> None:
    k.paint("dark")
    for x in {-track / 2, track / 2}:
        for y in (-base / 2, base / 2):
            k.rod((x - width / 2, y, diameter / 2), (x + width / 2, y, diameter / 2), diameter)


def car(k: Kit) -> None:
    w, d, h = k.size((1.65, 3.6, 1.35), (1.95, 4.9, 1.8))
    k.paint("bright", "metal", "dark", "pale")
    k.cushion((w, d, h * 0.52), (0, 0, 0.18))
    k.cushion((w * 0.9, d * k.between(0.55, 0.75), h * 0.65), (0, d * k.between(0.03, 0.12), h * 0.35))
    _wheels(k, w - 0.25, d * 0.6, 0.63)


def truck(k: Kit) -> None:
    w, d, h = k.size((2, 4, 2.2), (2.55, 9, 3.6))
    k.paint("pale", "bright")
    k.box((w, d, h - 0.7), (0, 0.8, 0.7))
    k.cushion((w, 1.9, h * 0.7), (0, -d / 2 - 0.1, 0.4))
    _wheels(k, w - 0.3, d * 0.85, 0.9)


def bicycle(k: Kit) -> None:
    _wheels(k, 0, 1.08, 0.68, 0.05)
    k.paint("bright", "metal")
    k.rod((0, 0.5, 0.35), (0, -0.4, 0.85), 0.05)
    k.rod((0, 0.1, 0.3), (0, 0.25, 0.95), 0.05)
    k.rod((-0.28, -0.42, 1), (0.28, -0.42, 1), 0.04)


def forklift(k: Kit) -> None:
    w, d, h = k.size((1, 1.7, 2), (1.25, 2.3, 2.3))
    k.paint("bright")
    k.cushion((w, d, 1), (0, 0, 0.15))
    k.paint("dark")
    k.legs((w * 0.85, d * 0.55, h), 0.07)
    k.box((w * 0.9, d * 0.6, 0.05), (0, 0, h))
    for x in (-0.3, 0.3):
        k.box((0.1, 0.14, h + 0.2), (x, -d / 2 - 0.07, 0.05))
        k.box((0.11, 1.1, 0.04), (x, -d / 2 - 0.65, 0.08))
    _wheels(k, w - 0.15, d * 0.62, 0.52)
