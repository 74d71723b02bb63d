"""Each kind of place, as a function from a random generator, and perhaps a `Maker`, to a furnished world."""

from collections.abc import Callable
from typing import Literal

from ..world import World
from .rooms import home, office, warehouse
from .street import street
from .tabletop import tabletop

Place = Literal["office", "home", "warehouse", "tabletop", "street"]

PLACES: dict[Place, Callable[..., World]] = {
    "office": office,
    "home": home,
    "warehouse": warehouse,
    "tabletop": tabletop,
    "street": street,
}
