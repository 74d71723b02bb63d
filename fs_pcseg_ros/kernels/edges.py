"""This is EdgeConv, from its first activation on.

The Triton kernel multiplies in float16. Its error is within 1% of the output's standard deviation.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu, max_pool2d

from .dispatch import WithKernel

SLOPE = 0.2

Layer = Callable[[Tensor], Tensor]


@WithKernel
def strongest_edges(theirs: Tensor, own: Tensor, neighbours: Tensor, norm: Layer, second: Layer) -> Tensor:
    """Apply the layers to the edges from each point to its (B, n, k) `neighbours`, and return the (B, n, C) maxima.

    An edge is the neighbour's row of `theirs` plus the point's row of `own`; both are (B * n, C). For the kernel,
    the norms must have been folded away, so that `second` is an `nn.Linear`.
    """
    blocks, points, count = neighbours.shape
    rows = neighbours + points * torch.arange(blocks, device=own.device)[:, None, None]
    dtype = torch.get_autocast_dtype(own.device.type) if torch.is_autocast_enabled(own.device.type) else own.dtype
    edges = theirs.index_select(0, rows.flatten()).view(-1, count, own.shape[1]).add_(own[:, None]).to(dtype)
    edges = second(leaky_relu(norm(edges), SLOPE, inplace=True))
    # Pooling is the one maximum whose backward pass is quick. The activation is monotonic, so it can come after it.
    strongest = max_pool2d(edges[None].permute(0, 3, 1, 2), (1, count)).permute(0, 2, 3, 1)
    return leaky_relu(strongest.reshape(blocks, points, -1), SLOPE)
