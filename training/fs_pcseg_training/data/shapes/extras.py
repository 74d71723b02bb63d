"""What a place gets besides its usual things, when there are models to fill it with."""

import numpy as np

from fs_pcseg_ros.scenes import Place
from fs_pcseg_ros.scenes.things import MACHINES
from fs_pcseg_ros.scenes.world import Thing, World

from .stock import Stock

_SADDLE = 0.45  # m; a rider's feet are this far above the road
_LANE = 7.0  # m from a street's middle, within which people and cyclists move


def add_extras(world: World, place: Place, stock: Stock) -> None:
    if place in ("office", "home"):
        for _ in range(world.rng.poisson(1.5)):
            world.against_wall(world.make(*MACHINES))
    if place == "street":
        for _ in range(world.count(0, 6)):
            kit = world.kit()
            stock.add("bicycle", kit)
            stock.add("sitter", kit, at=(0, 0.1, _SADDLE))
            world.place(Thing.of("bicycle", kit.solids), _on_the_street(world), world.around(np.pi))
    if place in ("street", "warehouse"):
        for _ in range(world.count(1, 5)):
            group = _on_the_street(world) if place == "street" else world.free_spot(0)
            for _ in range(world.count(1, 4)):
                world.place(world.make("person"), group + (world.around(1), world.around(1), 0), world.around(np.pi))


def _on_the_street(world: World) -> np.ndarray:
    length, width, _ = world.extent
    return np.array([length / 2 + world.around(length / 3), width / 2 + world.around(_LANE), 0.03])
