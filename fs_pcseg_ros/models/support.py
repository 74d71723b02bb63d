"""What a model keeps of an example: a sample of the features on either side of its selection."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..geometry.sampling import spread

Rows = tuple[Tensor, ...]  # the features of some voxels. The first part needs no colour or intensity


class Support(NamedTuple):
    """One example's features. Any leading part of either side is an even sample of that side."""

    marked: Rows
    unmarked: Rows  # those that are known not to be the class
    negative: bool  # the marked ones are not the class either
    share: float = 0.0  # that is marked, of the papers' blocks that the selection reaches into
    one_view: bool = False  # it is from a camera
    exhaustive: bool = False  # every instance in its cloud is marked
    shapeless: bool = False  # it is from a photo, so the first part of its rows is zero
    from_lidar: bool = False  # what follows the first part of its rows is intensity, and not colour

    @property
    def coloured(self) -> bool:
        return len(self.marked) > 1 and not self.from_lidar

    @property
    def has_intensity(self) -> bool:
        return len(self.marked) > 1 and self.from_lidar

    def thinned(self, factor: int) -> "Support":
        """The same example with one in `factor` of its rows."""
        return self._replace(marked=_leading(self.marked, 1 / factor), unmarked=_leading(self.unmarked, 1 / factor))

    def with_marked_of(self, other: "Support", share: float, repeats: int = 1) -> "Support":
        """Add up to `share` times as many marked rows as it has, from another look at the same example.

        Where that look has too few rows, each may be taken so many `repeats`.
        """
        pairs = zip(self.marked, other.marked, strict=False)
        parts = [torch.cat([own, extra.repeat(repeats, 1)[: math.ceil(share * len(own))]]) for own, extra in pairs]
        marked = tuple(spread(part, len(part)) for part in parts)
        return self._replace(marked=marked, unmarked=self.unmarked[: len(marked)])

    @staticmethod
    def merged(pieces: Sequence["Support"], weights: Sequence[int]) -> "Support":
        """One example from its pieces, each of which contributes rows in proportion to its weight."""

        def merge(sides: list[Rows]) -> Rows:
            kept = [_leading(side, weight / sum(weights)) for side, weight in zip(sides, weights, strict=True)]
            parts = [torch.cat(part) for part in zip(*kept, strict=False)]  # a piece without colour has fewer parts
            return tuple(spread(part, len(part)) for part in parts)

        largest = pieces[weights.index(max(weights))]
        return largest._replace(marked=merge([p.marked for p in pieces]), unmarked=merge([p.unmarked for p in pieces]))

    def parts(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """The tensors by name, and the other fields. `of` puts them together again."""
        tensors = {f"{side}.{i}": part for side in _SIDES for i, part in enumerate(getattr(self, side))}
        return tensors, {name: value for name, value in self._asdict().items() if name not in _SIDES}

    @classmethod
    def of(cls, tensors: Mapping[str, Tensor], others: Mapping[str, Any]) -> "Support":
        names = sorted(tensors)
        sides: dict[str, Any] = {side: tuple(tensors[n] for n in names if n.startswith(side)) for side in _SIDES}
        return cls(**sides, **others)


_SIDES = ("marked", "unmarked")


def _leading(rows: Rows, share: float) -> Rows:
    return tuple(part[: math.ceil(share * len(part))].clone() for part in rows)
