"""Each class against the rest, by ridge regression in closed form.

The regression has no intercept, so whatever resembles nothing in the supports scores near 0 and stays background.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ...runtime.device import download
from ..support import Rows, Support
from .config import Blend, MatcherConfig
from .features import joined, unit_weights

_KEPT_MOMENTS = 48  # matrices of a megabyte each
_CORRECTED_SHARE = 0.97

_Key = tuple[int, ...]  # the identities of a class's supports


class _Class(NamedTuple):
    key: _Key
    supports: Sequence[Support]  # held, so that no other support can take their identities
    mean: Tensor  # of its marked rows, unweighted


class Regression:
    """The linear maps that take each class's marked rows to 1, and its negatives to 0, under several blends.

    A class's negatives include the marked rows of its rivals: the few other classes that are most like it. So a change
    of the support set is solved again only for the classes that it concerns, and the rest is taken from `previous`.
    """

    def __init__(
        self,
        classes: Sequence[Sequence[Support]],
        blends: Sequence[Blend],
        config: MatcherConfig,
        previous: "Regression | None",
    ) -> None:
        self._config = config
        self._blends = blends
        self._parts = len(blends[0].weights)
        self._classes: dict[_Key, _Class] = {}
        self._columns: dict[object, Tensor] = {}
        self._moments: OrderedDict[tuple[_Key, bool], Tensor] = OrderedDict()
        for supports in classes:
            key = tuple(map(id, supports))
            known = previous._classes.get(key) if previous else None
            self._classes[key] = known or _Class(key, supports, self._mean(supports))
        if previous:
            self._moments.update((key, kept) for key, kept in previous._moments.items() if key[0] in self._classes)

        entries = list(self._classes.values())
        for entry, rivals in zip(entries, self._rivals(entries), strict=True):
            problem = (entry.key, tuple(rival.key for rival in rivals))
            solved = previous._columns.get(problem) if previous else None
            self._columns[problem] = self._solve(entry, rivals) if solved is None else solved
        self.weights = torch.stack(list(self._columns.values()), 2)  # (blends, channels, classes)

    def _mean(self, supports: Sequence[Support]) -> Tensor:
        """Each example counts the same, whatever its size."""
        means = [self._rows(s.marked).mean(0) * (not s.negative) for s in supports]
        return torch.stack(means).sum(0) / max(1, sum(not s.negative for s in supports))

    def _rivals(self, entries: list[_Class]) -> list[list[_Class]]:
        """For each class, the other classes whose means are the most like its own."""
        means = normalize(torch.stack([entry.mean for entry in entries]), dim=1)
        (similarity,) = download((means @ means.T).fill_diagonal_(-2))
        count = min(self._config.rivals, len(entries) - 1)
        return [[entries[i] for i in sorted(np.argsort(-row, kind="stable")[:count])] for row in similarity]

    def _solve(self, entry: _Class, rivals: list[_Class]) -> Tensor:
        """(blends, channels), to be applied to the unweighted features."""
        config = self._config
        own = self._moment(entry, marked=False) + config.positive_weight * self._moment(entry, marked=True)
        against = config.rival_weight * sum(self._moment(rival, marked=True) for rival in rivals)
        columns = []
        for blend in self._blends:
            parts = zip(entry.supports[0].marked, unit_weights(blend.weights), strict=False)
            scale = torch.cat([own.new_full(part.shape[1:], weight) for part, weight in parts])
            scales = scale[:, None] * scale
            system = own * scales
            system.diagonal().add_(blend.ridge)
            target = config.positive_weight * scale * entry.mean
            if rivals:
                # Rivals may turn a class's map away from themselves, but hardly lower its score on its own examples.
                # Two names for one thing would otherwise push each other below the threshold.
                alone = _solve(system, target) @ target
                system = system + against * scales
                target = target * (config.kept_score * alone / (_solve(system, target) @ target + 1e-12)).clamp_min(1)
            corrections = [joined(s.marked, blend.weights) for s in entry.supports if s.negative]
            columns.append(scale * self._corrected(system, target, corrections, blend))
        return torch.stack(columns)

    def _corrected(self, system: Tensor, target: Tensor, corrections: list[Tensor], blend: Blend) -> Tensor:
        """A false positive resembles the true ones, so a correction gets the least weight that is enough."""
        against = sum((rows.T @ rows / len(rows) for rows in corrections), system.new_zeros(()))
        limit = blend.threshold - self._config.correction_margin
        for weight in self._config.correction_weights:
            column = _solve(system + weight * against, target)
            if all((rows @ column).quantile(_CORRECTED_SHARE) < limit for rows in corrections):
                break
        return column

    def _moment(self, entry: _Class, marked: bool) -> Tensor:
        """The mean outer product of a class's marked or unmarked rows. The latest ones are remembered."""
        moment = self._moments.pop((entry.key, marked), None)
        if moment is None:
            sides = [s.marked if marked else s.unmarked for s in entry.supports if not s.negative]
            examples = [self._rows(side) for side in sides if len(side[0])]
            moment = entry.mean.new_zeros(len(entry.mean), len(entry.mean))
            for rows in examples:
                moment.addmm_(rows.T, rows, alpha=1 / (len(rows) * len(examples)))
        self._moments[entry.key, marked] = moment
        while len(self._moments) > _KEPT_MOMENTS:
            self._moments.popitem(last=False)
        return moment

    def _rows(self, side: Rows) -> Tensor:
        return torch.cat(side[: self._parts], 1).float()


def _solve(system: Tensor, target: Tensor) -> Tensor:
    return torch.cholesky_solve(target[:, None], torch.linalg.cholesky(system))[:, 0]
