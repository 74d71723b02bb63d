"""DGCNN (Wang et al., 2019) as AttMPTI sizes it, and its densely linked form (Zhang et al., 2019)."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.utils.fusion import fuse_linear_bn_eval

from ...geometry.columns import CHANNELS, Blocks
from ...kernels.edges import SLOPE, strongest_edges
from ...kernels.nearest import nearest

EDGE_WIDTH = 64  # channels of each EdgeConv's output
WIDTH = 256  # channels of the encoder's output


class Normed(nn.Module):
    """A 1x1 convolution and its batch norm, on channels that come last."""

    def __init__(self, inputs: int, outputs: int, bias: bool = False) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias)
        self.norm: nn.Module = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.normalise(self.linear(x))

    def normalise(self, x: Tensor) -> Tensor:
        return self.norm(x.flatten(0, -2)).view_as(x)

    def fold(self) -> None:
        """Fold the batch norm into the weights, for inference."""
        assert isinstance(self.norm, nn.BatchNorm1d)
        self.linear, self.norm = fuse_linear_bn_eval(self.linear, self.norm), nn.Identity()


class EdgeConv(nn.Module):
    """Two shared layers on the edges to each point's neighbours, and the maximum over those edges."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first = Normed(2 * inputs, EDGE_WIDTH)
        self.second = Normed(EDGE_WIDTH, EDGE_WIDTH)

    def forward(self, x: Tensor, neighbours: Tensor) -> Tensor:
        """Returns (B, n, 64), from (B, n, inputs) features and the (B, n, k) indices of their neighbours."""
        # W (neighbour - centre, centre) = A neighbour + (B - A) centre: a product for each point, not for each edge.
        # Neighbours nearly cancel, so this product is taken in full precision.
        with torch.autocast(x.device.type, enabled=False):
            by_offset, by_centre = self.first.linear.weight.chunk(2, 1)
            x = x.flatten(0, 1).to(by_offset.dtype)
            theirs, own = linear(x, by_offset), linear(x, by_centre - by_offset, self.first.linear.bias)
        if isinstance(self.second.norm, nn.Identity):
            return strongest_edges(theirs, own, neighbours, self.first.norm, self.second.linear)
        return strongest_edges.plain(theirs, own, neighbours, self.first.normalise, self.second)


class Dgcnn(nn.Module):
    """The encoder: three EdgeConvs, each on the nearest neighbours in its own input, and two layers that mix them."""

    def __init__(self, neighbours: int, dense: bool) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.dense = dense
        widths = [CHANNELS + depth * EDGE_WIDTH for depth in range(4)]
        self.edges = nn.ModuleList(map(EdgeConv, widths[:3] if dense else (CHANNELS, EDGE_WIDTH, EDGE_WIDTH)))
        self.mix = nn.Sequential(
            Normed(widths[3] if dense else 3 * EDGE_WIDTH, 2 * WIDTH),
            nn.LeakyReLU(SLOPE, inplace=True),
            Normed(2 * WIDTH, WIDTH),
            nn.LeakyReLU(SLOPE, inplace=True),
        )

    @torch.no_grad()
    def normalise_first_level(self) -> None:
        """Rescale the first EdgeConv's output so that its batch norm has gains of about 1. No other output changes.

        That output is a third of AttMPTI's embedding. Pretraining with weight decay shrinks it, and a new metric
        learner, whose gains are 1, then outweighs it in every distance.
        """
        first, *later = cast(list[EdgeConv], list(self.edges))
        norm = cast(nn.BatchNorm1d, first.second.norm)
        scale = norm.weight.square().mean().sqrt()
        norm.weight.div_(scale)
        norm.bias.div_(scale)
        start = CHANNELS if self.dense else 0
        readers = [
            half for layer in (later if self.dense else later[:1]) for half in layer.first.linear.weight.chunk(2, 1)
        ]
        for weight in (*readers, cast(Normed, self.mix[0]).linear.weight):
            weight[:, start : start + EDGE_WIDTH] *= scale

    def forward(self, blocks: Blocks) -> tuple[list[Tensor], Tensor]:
        """The three EdgeConvs' outputs, and the (B, n, 256) mixture of them."""
        count = 1 + -(-(self.neighbours - 1) // blocks.thinning)
        levels = [blocks.inputs]
        for layer in self.edges:
            x = torch.cat(levels, 2) if self.dense else levels[-1]
            with torch.no_grad():
                neighbours = nearest(levels[-1], blocks.valid, count)
            levels.append(layer(x, neighbours))
        return levels[1:], self.mix(torch.cat(levels if self.dense else levels[1:], 2))
