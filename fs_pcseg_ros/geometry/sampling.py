"""Even samples that need no random numbers."""

import torch
from torch import Tensor

_GOLDEN = (5**0.5 - 1) / 2


def golden(count: int, device: torch.device) -> Tensor:
    """Numbers from 0 to 1, any leading part of which is spread evenly."""
    return torch.arange(count, device=device, dtype=torch.float64) * _GOLDEN % 1


def spread(items: Tensor, most: int) -> Tensor:
    """At most `most` of the items, ordered so that any leading part covers all of them evenly.

    Golden-ratio steps, unlike a stride, never fall into step with a sensor's rows.
    """
    count = len(items)
    steps = golden(min(count, most), items.device)
    return items[(steps * count).long() if count > most else steps.argsort()]
