"""Runs float32 linear layers in oneDNN. Torch gives them to MKL, which is up to twice as slow on AMD's CPUs."""

import torch
from torch import Tensor
from torch.nn.functional import linear

from ..runtime.device import has_onednn
from ..runtime.switches import is_enabled


def dense(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute the same as `torch.nn.functional.linear`."""
    is_plain = values.dtype == torch.float32 and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
    if is_plain and has_onednn(values.device) and is_enabled("onednn"):
        return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    return linear(values, weight, bias)
