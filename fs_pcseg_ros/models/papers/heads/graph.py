"""Label propagation on a nearest-neighbour graph: Z = (I - alpha S)^-1 Y, without the inverse.

S is symmetric and its eigenvalues lie within 1, so conjugate gradients solve for Z in a few dozen sparse products.
The gradient is one more such solve.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ....geometry.neighbours import search_dtype, smallest, squared_distances

_TOLERANCE = 1e-3  # of the residual, relative to the right-hand side
_CHECK_EVERY = 4  # iterations between tests for convergence, each of which makes a GPU wait
_MOST_ITERATIONS = 200
_WEAKEST = -50.0  # the exponent at which a link stops weakening; far below it lie denormals, which are slow
_EPSILON = 2.2e-16  # added to each degree, as AttMPTI does


def propagate(nodes: Tensor, valid: Tensor, labels: Tensor, neighbours: int, sigma: float, alpha: float) -> Tensor:
    """Returns (B, V, G) scores, from (B, V, D) nodes and their (B, V, G) labels. The B graphs are independent."""
    dtype = search_dtype(nodes.device)
    with torch.autocast(nodes.device.type, enabled=False):
        targets, distances = _Links.apply(nodes, valid, neighbours, dtype)
        linked = valid[..., None] & (distances < 1e29)
        weights = (distances / (-2 * sigma**2)).clamp(_WEAKEST, 0).exp() * linked
        # W = A + A^T, and each link is scaled by the degrees at both of its ends.
        degree = _degrees(weights, targets)
        scale = ((degree + _EPSILON).log() / -2).exp()  # the gradient of rsqrt would overflow
        weights = alpha * weights * scale[..., None] * scale.gather(1, targets.flatten(1)).view_as(weights)
        return _Solve.apply(weights, targets, labels)


def _degrees(weights: Tensor, targets: Tensor) -> Tensor:
    """Sum the links at both ends of each node. A GPU scatters floats in no fixed order, so in inference it gathers."""
    if weights.is_cuda and not weights.requires_grad:
        return _symmetric_product(weights, targets)(torch.ones_like(weights[..., :1]))[..., 0]
    return weights.sum(2).scatter_add(1, targets.flatten(1), weights.flatten(1))


class _Links(torch.autograd.Function):
    """Each node's nearest others, and its squared distances to them. The backward pass touches those pairs alone."""

    @staticmethod
    def forward(ctx: Any, nodes: Tensor, valid: Tensor, count: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        distances = squared_distances(nodes, valid, dtype)
        distances.diagonal(dim1=1, dim2=2).fill_(torch.inf)
        targets = smallest(distances, min(count, nodes.shape[1] - 1))
        ctx.save_for_backward(nodes, targets)
        ctx.mark_non_differentiable(targets)
        return targets, distances.gather(2, targets).float()

    @staticmethod
    def backward(ctx: Any, _: Tensor, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        nodes, targets = ctx.saved_tensors
        total = gradient.sum(2).scatter_add(1, targets.flatten(1), gradient.flatten(1))
        return 2 * (total[..., None] * nodes - _symmetric_product(gradient, targets)(nodes)), None, None, None


class _Solve(torch.autograd.Function):
    """(I - A - A^T)^-1 labels, where row i of A holds `weights[i]` in the columns `targets[i]`."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, targets: Tensor, labels: Tensor) -> Tensor:
        ctx.product = _symmetric_product(weights, targets)
        solution = _conjugate_gradients(ctx.product, labels)
        ctx.save_for_backward(targets, solution)
        return solution

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        targets, solution = ctx.saved_tensors
        adjoint = _conjugate_gradients(ctx.product, gradient)
        both_ways = torch.cat([adjoint, solution], 2) @ torch.cat([solution, adjoint], 2).mT
        return both_ways.gather(2, targets), None, None


def _symmetric_product(weights: Tensor, targets: Tensor) -> Callable[[Tensor], Tensor]:
    """The function x -> (A + A^T) x. With the links also sorted by target, both halves are gathers."""
    graphs, nodes, count = targets.shape
    starts = torch.arange(graphs * nodes, device=targets.device, dtype=torch.int32)
    columns, weights = (targets.int() + starts[::nodes, None, None]).flatten(), weights.flatten()
    ordered, order = columns.sort(stable=True)
    halves = (
        (columns, starts * count, weights),
        (order.int() // count, torch.searchsorted(ordered, starts, out_int32=True), weights.index_select(0, order)),
    )

    def product(x: Tensor) -> Tensor:
        flat = x.flatten(0, 1).contiguous()
        out, back = (embedding_bag(i, flat, offsets, mode="sum", per_sample_weights=w) for i, offsets, w in halves)
        return (out + back).view_as(x)

    return product


def _conjugate_gradients(product: Callable[[Tensor], Tensor], target: Tensor) -> Tensor:
    """Solves x - product(x) = target, for each graph and column at once. One that is done stops moving."""
    size = target.abs().amax(1, keepdim=True).clamp_min(1e-30)
    solution, residual = torch.zeros_like(target), target / size
    direction, error = residual, residual.square().sum(1, keepdim=True)
    enough = _TOLERANCE**2 * error
    for iteration in range(1, _MOST_ITERATIONS + 1):
        moved = direction - product(direction)
        step = torch.where(error > enough, error / (direction * moved).sum(1, keepdim=True), 0)
        solution, residual = solution.addcmul(step, direction), residual.addcmul(step, moved, value=-1)
        error, before = residual.square().sum(1, keepdim=True), error
        direction = residual.addcmul(torch.where(error > enough, error / before, 0), direction)
        if iteration % _CHECK_EVERY == 0 and not (error > enough).any():
            break
    return solution * size
