"""Kinds of thing with no name. They keep the features general, for things that nobody thought of modelling."""

from collections.abc import Callable

import numpy as np

from ..kit import Kit


def invent(kind: int, extent: float) -> Callable[[Kit], None]:
    """A builder whose parts are fixed by `kind`, and whose proportions vary from one instance to the next."""

    def build(k: Kit) -> None:
        plan = Kit(np.random.default_rng(kind))
        scale, z = extent * k.between(0.8, 1.25), 0.0
        parts: list[Callable[..., None]] = [k.box, k.cushion, k.ball, k.drum]
        k.paint("bright", "metal", "print")
        for _ in range(plan.count(2, 5)):
            w, d, h = np.multiply(plan.size((0.1, 0.1, 0.08), (1, 0.8, 0.6)), scale * k.rng.uniform(0.88, 1.12, 3))
            x, y = plan.around(0.3) * scale, plan.around(0.15) * scale
            part = plan.pick(*parts)
            for mirrored in (x, -x) if plan.maybe(0.4) else (x / 3,):
                part((w, d, h), (mirrored, y, z))
            z += h * plan.between(0.3, 1)

    return build
