"""Nearest and farthest points within blocks, in any number of dimensions. Padding is never chosen over a real point."""

import torch
from torch import Tensor

_FAR = 1e30  # the squared distance to padding
_FAN = 4  # values in each of the groups that `smallest` forms


def squared_distances(points: Tensor, valid: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """(B, n, n) from (B, n, D), as one product. Padding is very far as a column, and ordinary as a row.

    With bfloat16 they are the distances between the rounded points: a length takes two terms, and so still cancels.
    """
    with torch.autocast(points.device.type, enabled=False):
        points = points.float()
        points = (points - points[:, :1].detach()).to(dtype)  # near the origin, fewer digits are lost
        exact = points.float().square().sum(2, keepdim=True)
        length = torch.cat([exact.to(dtype), (exact - exact.to(dtype)).to(dtype)], 2)
        one = torch.ones_like(length)
        rows = torch.cat([-2 * points, length, one], 2)
        return rows @ torch.cat([points, one, length.masked_fill(~valid[..., None], _FAR)], 2).mT


def search_dtype(device: torch.device) -> torch.dtype:
    """For `squared_distances`: bfloat16 in mixed-precision inference on a CPU, where it is three times as fast."""
    quick = device.type == "cpu" and torch.is_autocast_enabled("cpu") and torch.is_inference_mode_enabled()
    return torch.bfloat16 if quick else torch.float32


@torch.no_grad()
def smallest(values: Tensor, count: int) -> Tensor:
    """The indices of the `count` smallest values of each row, in no order.

    They all lie in the `count` groups with the smallest minima, and a minimum costs far less than a selection.
    """
    length = values.shape[-1]
    if values.dtype == torch.bfloat16:  # distances sort as their bits do, and integers are compared faster
        values = values.view(torch.int16)
    if length < 2 * _FAN * count or length % _FAN:
        return values.topk(min(count, length), largest=False, sorted=False).indices
    groups = smallest(values.unflatten(-1, (_FAN, -1)).amin(-2), count)
    members = (groups[..., None, :] + torch.arange(0, length, length // _FAN, device=values.device)[:, None]).flatten(
        -2
    )
    return members.gather(-1, values.gather(-1, members).topk(count, largest=False, sorted=False).indices)


@torch.no_grad()
def farthest_point_clusters(points: Tensor, valid: Tensor, count: int) -> Tensor:
    """(B, n): which of `count` seeds each point is nearest to.

    The first seed is the point farthest from the mean, so the order of the points has no effect. Where the points run
    out before the seeds do, the last seeds get no members.
    """
    points = points - (points * valid[..., None]).sum(1, keepdim=True) / valid.sum(1).clamp_min(1)[:, None, None]
    length = points.square().sum(2)
    gap = torch.full_like(length, _FAR).masked_fill_(~valid, -_FAR)
    cluster = torch.zeros_like(valid, dtype=torch.long)
    seed = length.masked_fill(~valid, -1).argmax(1, keepdim=True)
    for number in range(count):
        position = points.take_along_dim(seed[..., None], 1)
        distance = torch.baddbmm((length + length.gather(1, seed))[:, None], position, points.mT, alpha=-2)[:, 0]
        # Rounding leaves a tiny distance between a point and its copy, which must not start another cluster.
        distance.masked_fill_(distance < 1e-5 * length, 0)
        cluster.masked_fill_(distance < gap, number)
        gap = gap.minimum(distance)
        seed = gap.argmax(1, keepdim=True)
    return cluster
