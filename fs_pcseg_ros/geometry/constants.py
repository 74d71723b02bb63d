"""Small tables that are kept on each device, so that no frame has to wait for their upload."""

from collections.abc import Callable
from functools import cache, wraps

import torch
from torch import Tensor


def per_device(build: Callable[[], Tensor]) -> Callable[[torch.device], Tensor]:
    """Decorate a function that builds a table, so that it takes a device and builds it once for each."""

    @cache
    @wraps(build)
    def on(device: torch.device) -> Tensor:
        with torch.inference_mode(False):  # training uses the same tables
            return build().to(device)

    return on


@per_device
def axes() -> Tensor:
    """(3, 3): the unit vectors along x, y and z."""
    return torch.eye(3)


@per_device
def around() -> Tensor:
    """(27, 3): the steps to a cell's neighbours and to itself. Reversing their order negates them."""
    return torch.cartesian_prod(*[torch.arange(-1, 2)] * 3)


@per_device
def octants() -> Tensor:
    """(8, 3): a child's position in its parent, in Morton order."""
    return torch.cartesian_prod(*[torch.arange(2)] * 3)
