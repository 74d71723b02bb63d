"""A head, conditioned on a support set.

The papers pool all unmarked points into one background. A robot's examples don't allow that: the table beside a marked
chair is no chair, but it may be the next class. So each class has a background of its own, and a point belongs to the
class that outscores its own background, its corrections and every other class.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..support import Support
from .features import Features
from .heads import Groups, Head

_MOST_ROWS = 4096  # the most support features in one group
_WHOLE_GROUPS = 20  # more than these share their prototypes, since a graph costs the square of its nodes
_NEVER = -1e4  # the score of an empty group


class Matcher:
    """Prepares the prototypes or keys of a support set once, and scores any number of clouds against them."""

    def __init__(self, head: Head, classes: Sequence[Sequence[Support]], coloured: bool) -> None:
        self._head = head
        self._coloured = coloured
        groups = [group for supports in classes for group in self._sides(supports)]
        filled = [(rows, share) for rows, share in groups if len(rows)]
        features = pad_sequence([rows for rows, _ in filled], batch_first=True)
        sizes, shares = torch.tensor([(len(rows), share) for rows, share in filled], device=features.device).T
        valid = torch.arange(features.shape[1], device=features.device) < sizes[:, None]
        thinning = -(-len(filled) // _WHOLE_GROUPS)
        self._prepared = head.prepare(Groups(features[None], valid[None], shares.clamp(0.05, 0.95)[None]), thinning)
        self._filled = torch.tensor([i for i, (rows, _) in enumerate(groups) if len(rows)], device=features.device)
        self._classes = len(classes)

    def __call__(self, features: Features) -> Tensor:
        """(V, classes) logits against the background's 0."""
        columns = features.columns
        values = features.values if self._coloured else features.plain()
        found = values.new_zeros(len(values), len(self._filled), dtype=torch.float32)
        for rows, blocks in columns.batches(bytes_per_block=partial(self._head.bytes_per_block, self._prepared)):
            prepared = tuple(tensor.expand(len(rows), *tensor.shape[1:]) for tensor in self._prepared)
            # Padding lands on the null voxel.
            found[rows * blocks.valid] = self._head.in_scene(prepared, values[rows], blocks)
        scores = found.new_full((len(found), 3 * self._classes), _NEVER).index_copy_(1, self._filled, found)
        marked, unmarked, corrected = scores.view(len(found), -1, 3).unbind(2)
        best, second = torch.nn.functional.pad(marked, (0, 1), value=_NEVER).topk(2).values[..., None].unbind(1)
        rival = torch.where(marked == best, second, best)
        # A correction comes from the scene in view, which draws all of that scene towards it. So it must win clearly.
        against = (
            (unmarked + self._head.BACKGROUND_MARGIN)
            .maximum(corrected - 2 * self._head.BACKGROUND_MARGIN)
            .maximum(rival)
        )
        return marked - against.clamp_min(found.amin(1, keepdim=True))

    def _sides(self, supports: Sequence[Support]) -> list[tuple[Tensor, float]]:
        """A class's marked, unmarked and corrected rows, each with its share of the blocks that it came from."""
        marked: list[tuple[Tensor, float]] = []
        unmarked, corrected = marked.copy(), marked.copy()
        for support in supports:
            (corrected if support.negative else marked).append((support.marked[self._coloured], support.share))
            unmarked += [] if support.negative else [(support.unmarked[self._coloured], 1 - support.share)]
        most = self._head.settings.most_keys or _MOST_ROWS
        return [_pooled(side, most) for side in (marked, unmarked, corrected)]


def _pooled(examples: list[tuple[Tensor, float]], most: int) -> tuple[Tensor, float]:
    if not examples:
        return torch.empty(0), 0
    rows = torch.cat([rows[: -(-most // len(examples))] for rows, _ in examples])
    return rows, sum(share for _, share in examples) / len(examples)
