"""The catalogue: each category's name, and the function that builds a random instance of it."""

from collections.abc import Callable
from inspect import getmembers, isfunction

from ..kit import Kit
from . import fittings, furniture, goods, movers, outdoors
from .invented import invent

TRINKETS = tuple(f"trinket_{kind}" for kind in range(12))
MACHINES = tuple(f"machine_{kind}" for kind in range(12))

BUILDERS: dict[str, Callable[[Kit], None]] = {
    **{
        name: build
        for module in (furniture, fittings, goods, movers, outdoors)
        for name, build in getmembers(module, isfunction)
        if not name.startswith("_")
    },
    **{name: invent(kind, 0.14) for kind, name in enumerate(TRINKETS)},
    **{name: invent(100 + kind, 0.75) for kind, name in enumerate(MACHINES)},
}

# These are cut to fit by the places that use them.
STRUCTURE = ("floor", "ceiling", "wall", "beam", "column", "door", "window", "counter", "road", "sidewalk", "terrain")

# A category's id is its position here.
CATEGORIES = ("nothing", *STRUCTURE, *BUILDERS)
