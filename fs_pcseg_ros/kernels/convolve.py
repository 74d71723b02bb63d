"""This is the default model's sparse convolution.

The Triton kernel sums in float32. Its error is within 1% of the output's standard deviation.
"""

from torch import Tensor
from torch.nn.functional import linear, pad

from ..geometry.chunks import in_batches
from ..geometry.pyramid import gather
from .dispatch import WithKernel


@WithKernel
def gather_linear(values: Tensor, table: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Apply a linear layer to the rows of `values` that each row of the (n, taps) `table` names.

    Row 0 counts as zeros. The result is (n, outputs).
    """
    values = without_null(values)
    return in_batches(lambda rows: linear(gather(values, rows), weight, bias), table)


def without_null(values: Tensor) -> Tensor:
    """Return a copy of the rows in which the null row is zero."""
    return pad(values[1:], (0, 0, 1, 0))
