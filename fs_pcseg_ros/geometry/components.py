"""Connected components of a grid's cells."""

import torch
from torch import Tensor


def components(neighbours: Tensor, linked: Tensor) -> Tensor:
    """(n,): for each cell, the lowest row of its component. `linked` says which of the (n, k) `neighbours` count.

    Roots hook onto lower roots, and paths are then halved, so the rounds grow with the logarithm of the size.
    """
    cell, tap = linked.nonzero().T
    a = cell  # a and b are the two ends of each link
    b = neighbours[cell, tap].long()
    root = torch.arange(len(neighbours), device=neighbours.device)
    while len(a):
        root.scatter_reduce_(0, a.maximum(b), a.minimum(b), "amin")
        while not torch.equal(higher := root[root], root):
            root = higher
        a, b = root[a], root[b]
        apart = (a != b).nonzero()[:, 0]
        a, b = a[apart], b[apart]
    return root
