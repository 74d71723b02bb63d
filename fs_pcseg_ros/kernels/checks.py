"""Compares each Triton kernel with its plain twin, for the tests, the benchmark and the doctor."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .convolve import gather_linear
from .dispatch import WithKernel
from .edges import strongest_edges
from .nearest import nearest


class Case(NamedTuple):
    """One kernel's inputs, with the measure of its error and the limit on that."""

    function: WithKernel
    arguments: tuple[Any, ...]
    measure: Callable[[Tensor, Tensor], float]
    tolerance: float

    @torch.no_grad()
    def error(self) -> float:
        return self.measure(self.function.kernel(*self.arguments), self.function.plain(*self.arguments))


def cases(device: torch.device, blocks: int, points: int) -> dict[str, Case]:
    """Make random inputs for every kernel, as large as so many blocks of so many points."""
    torch.manual_seed(0)
    rows = blocks * points
    found = {}
    with device:
        valid = (torch.arange(points) < points - 17).expand(blocks, -1)
        for width in (9, 64):
            found[f"nearest {width}"] = Case(
                nearest, (torch.rand(blocks, points, width) + 3, valid, 20), _missed_share, 0.03
            )
        layers = nn.Identity(), nn.Linear(64, 64)
        edges = *torch.randn(2, rows, 64), torch.randint(points, (blocks, points, 20), dtype=torch.int32), *layers
        found["edges"] = Case(strongest_edges, edges, _worst_error, 0.01)
        for taps, inputs, outputs in ((27, 40, 40), (8, 48, 80), (27, 4, 4)):
            table = torch.randint(rows, (rows, taps), dtype=torch.int32) * (torch.rand(rows, taps) < 0.4)
            tensors = torch.randn(rows, inputs), torch.randn(outputs, taps * inputs) / 8, torch.randn(outputs)
            values, weight, bias = (tensor.half() for tensor in tensors)
            found[f"convolve {taps}x{inputs}"] = Case(gather_linear, (values, table, weight, bias), _worst_error, 0.01)
    return found


def _missed_share(found: Tensor, expected: Tensor) -> float:
    return 1 - float((found[..., None] == expected[..., None, :]).any(-2).float().mean())


def _worst_error(found: Tensor, expected: Tensor) -> float:
    return float((found.float() - expected.float()).abs().max() / expected.float().std())
