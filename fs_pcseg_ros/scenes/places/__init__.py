"""Each kind of place, as a function from a random generator to a furnished world."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from ..world import World
from .rooms import home, office, warehouse
from .street import street
from .tabletop import tabletop

Place = Literal["office", "home", "warehouse", "tabletop", "street"]

PLACES: dict[Place, Callable[[np.random.Generator], World]] = {
    "office": office,
    "home": home,
    "warehouse": warehouse,
    "tabletop": tabletop,
    "street": street,
}
