"""Connected components and agglomerative clustering of a graph."""

from collections.abc import Sequence

import torch
from torch import Tensor


def components(neighbours: Tensor, linked: Tensor) -> Tensor:
    """(n,): for each cell, the lowest row of its component. `linked` says which of the (n, k) `neighbours` count."""
    cell, tap = linked.nonzero().T
    return components_of_edges(len(neighbours), cell, neighbours[cell, tap].long())


def components_of_edges(nodes: int, a: Tensor, b: Tensor) -> Tensor:
    """(nodes,): for each node, the lowest node that the edges from `a` to `b` connect it with.

    Roots hook onto lower roots, and paths are then halved, so the rounds grow with the logarithm of the size.
    """
    root = torch.arange(nodes, device=a.device)
    while len(a):
        root.scatter_reduce_(0, a.maximum(b), a.minimum(b), "amin")
        while not torch.equal(higher := root[root], root):
            root = higher
        a, b = root[a], root[b]
        apart = (a != b).nonzero()[:, 0]
        a, b = a[apart], b[apart]
    return root


def average_linkage(nodes: int, a: Tensor, b: Tensor, affinity: Tensor, thresholds: Sequence[float]) -> list[Tensor]:
    """Nested clusterings, one for each of the descending `thresholds`. Each numbers its clusters from 0.

    In every round, each cluster joins the neighbour with which it has the highest mean affinity, if that neighbour is
    no smaller and the mean is above the threshold. A mean is not swayed by the few strong edges that cross any seam.
    """
    cluster = torch.arange(nodes, device=a.device)
    sizes = torch.ones_like(cluster)
    edges = torch.ones_like(affinity)  # that each remaining one stands for
    levels = []
    for threshold in thresholds:
        while True:
            mean = affinity / edges
            best = mean.new_zeros(len(sizes)).scatter_reduce_(0, a, mean, "amax").scatter_reduce_(0, b, mean, "amax")
            growth = sizes[b] - sizes[a]
            chosen = ((mean == best[a]) & (growth >= 0)) | ((mean == best[b]) & (growth <= 0))
            joining = (chosen & (mean > threshold)).nonzero()[:, 0]
            if not len(joining):
                break
            roots, merged = components_of_edges(len(sizes), a[joining], b[joining]).unique(return_inverse=True)
            cluster = merged[cluster]
            sizes = torch.zeros_like(roots).index_add_(0, merged, sizes)
            a, b = merged[a], merged[b]
            apart = (a != b).nonzero()[:, 0]
            pairs, pair = (a.minimum(b) * len(roots) + a.maximum(b))[apart].unique(return_inverse=True)
            affinity = affinity.new_zeros(len(pairs)).index_add_(0, pair, affinity[apart])
            edges = edges.new_zeros(len(pairs)).index_add_(0, pair, edges[apart])
            a, b = pairs // len(roots), pairs % len(roots)
        levels.append(cluster)
    return levels
