"""Runs float32 linear layers in oneDNN. Torch gives them to MKL, which is up to twice as slow on AMD's CPUs."""

import torch
from torch import Tensor
from torch.nn.functional import linear

from .device import exact_product, has_onednn
from .switches import is_enabled


def dense(
    values: Tensor, weight: Tensor, bias: Tensor | None, *, relu: bool = False, onto: Tensor | None = None
) -> Tensor:
    """Compute `torch.nn.functional.linear`. Then either apply a ReLU, or add the result `onto` other rows."""
    if _takes_onednn(values):
        if onto is None:
            return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "relu" if relu else "none", [], "")
        return torch.ops.mkldnn._linear_pointwise.binary(values, onto, weight, bias, "add")
    result = linear(values, weight, bias)
    if onto is None:
        return result.relu_() if relu else result
    return onto + result


def exact_dense(values: Tensor, weight: Tensor) -> Tensor:
    """`values @ weight.T` at full precision, for shapes that repeat."""
    return dense(values, weight, None) if values.is_cpu else exact_product(values, weight.T)


def _takes_onednn(values: Tensor) -> bool:
    is_plain = values.dtype == torch.float32 and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
    return is_plain and has_onednn(values.device) and is_enabled("onednn")
