"""The two sides of an example's selection."""

from torch import Tensor


def sides(share: Tensor) -> tuple[Tensor, Tensor]:
    """The marked voxels and the unmarked ones. `share` is how much of each is marked."""
    inside = share >= share.max() / 2  # not a plain half: a thing smaller than a voxel still gets one
    return inside.nonzero()[:, 0], (~inside).nonzero()[1:, 0]  # row 0 is null


def unlike(candidates: Tensor, marked: Tensor, alike: float) -> Tensor:
    """Which unit vectors resemble no marked one. To mark one of five chairs is not to call four of them background."""
    return (candidates @ marked.T).topk(min(3, len(marked))).values.mean(1) < alike
