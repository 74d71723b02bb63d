"""Each class against the rest, by ridge regression in closed form.

The regression has no intercept, so whatever resembles nothing in the supports scores near 0 and stays background.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from ...runtime.transfers import download, to_host
from ..support import Rows, Support
from .config import Blend, MatcherConfig
from .features import unit_weights

_KEPT_MOMENTS = 48  # matrices of a megabyte each
MOST_GAIN = 3.0  # by which a map is scaled up

_Key = tuple[int, ...]  # the identities of a class's supports


class _Class(NamedTuple):
    key: _Key
    supports: Sequence[Support]  # held, so that no other support can take their identities
    mean: Tensor  # of its marked rows, unweighted


class Regression:
    """The linear maps that take each class's marked rows to 1, and its negatives to 0, under several blends.

    A class's negatives include the marked rows of its rivals: the few other classes that are most like it. So a change
    of the support set is solved again only for the classes that it concerns, and the rest is taken from `previous`.

    A class has two maps, and a voxel gets the higher of their scores. They differ only where `is_amended`: then one is
    solved from all examples, and held to a stricter standard, and the other from the first example and the corrections.
    So a further example cannot lose what the first one found, and does not let in all that lies between the two.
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
        entries = [self._entry(supports, previous) for supports in classes]
        firsts = [self._entry(_first_example(supports), previous) for supports in classes]
        if previous:
            self._moments.update((key, kept) for key, kept in previous._moments.items() if key[0] in self._classes)

        maps = []
        for entry, first, rivals in zip(entries, firsts, self._rivals(entries), strict=True):
            gain = 1 if first is entry else config.added_gain
            maps.append(torch.stack([gain * self._map(entry, rivals, previous), self._map(first, rivals, previous)], 2))
        self.weights = torch.stack(maps, 3)  # (blends, channels, 2 maps, classes)

    def _entry(self, supports: Sequence[Support], previous: "Regression | None") -> _Class:
        key = tuple(map(id, supports))
        if key not in self._classes:
            known = previous._classes.get(key) if previous else None
            self._classes[key] = known or _Class(key, supports, self._mean(supports))
        return self._classes[key]

    def _map(self, entry: _Class, rivals: list[_Class], previous: "Regression | None") -> Tensor:
        problem = (entry.key, tuple(rival.key for rival in rivals))
        if problem not in self._columns:
            solved = previous._columns.get(problem) if previous else None
            self._columns[problem] = self._solve(entry, rivals) if solved is None else solved
        return self._columns[problem]

    def _mean(self, supports: Sequence[Support]) -> Tensor:
        """Examples count the same once they fill their quota of rows, so a scrap counts for little."""
        rows = torch.cat([self._rows(s.marked)[: 0 if s.negative else None] for s in supports])
        return rows.sum(0) / max(1, len(rows))

    def _rivals(self, entries: list[_Class]) -> list[list[_Class]]:
        """For each class, the other classes whose means are the most like its own."""
        means = normalize(torch.stack([entry.mean for entry in entries]), dim=1)
        (similarity,) = download((means @ means.T).fill_diagonal_(-2))
        count = min(self._config.rivals, len(entries) - 1)
        return [[entries[i] for i in sorted(np.argsort(-row, kind="stable")[:count])] for row in similarity]

    def _solve(self, entry: _Class, rivals: list[_Class]) -> Tensor:
        """(blends, channels), to be applied to the unweighted features.

        Rivals and corrections may turn a class's map away from themselves, but not weaken it: the map is scaled up
        until the class's own examples score as they would alone. Two names for one thing would otherwise push each
        other below the threshold, and a correction would take the true objects with it.
        """
        config, positive = self._config, self._config.positive_weight
        own = self._moment(entry, marked=False) + positive * self._moment(entry, marked=True)
        against = [config.rival_weight * self._moment(rival, marked=True) for rival in rivals]
        against += [self._correction(entry, support) for support in entry.supports if support.negative]
        columns = []
        for blend in self._blends:
            scale = _by_channel(entry.supports[0], unit_weights(blend.weights))
            system = own * scale[:, None] * scale
            system.diagonal().add_(_ridges(entry.supports, blend))
            mean = scale * entry.mean
            column = solve(system, positive * mean)
            wanted = (config.kept_score * column @ mean).clamp_min(blend.least_score)
            if against:
                column = solve(system + sum(against) * scale[:, None] * scale, positive * mean)
            columns.append(scale * column * (wanted / (column @ mean + 1e-9)).clamp(1, MOST_GAIN))
        return torch.stack(columns)

    def _correction(self, entry: _Class, correction: Support) -> Tensor:
        """Its weighted moment. One that cannot be told from the class's examples would only distort the map."""
        config, rows = self._config, self._rows(correction.marked)
        similarity = cosine_similarity(rows.mean(0), entry.mean, dim=0)
        distinctness = ((config.same_similarity - similarity) / config.similarity_fade).clamp(0, 1)
        return config.correction_weight * distinctness * _mean_outer_product([rows], like=entry.mean)

    def _moment(self, entry: _Class, marked: bool) -> Tensor:
        """The mean outer product of a class's marked or unmarked rows. The latest ones are remembered."""
        moment = self._moments.pop((entry.key, marked), None)
        if moment is None:
            examples = [support for support in entry.supports if not support.negative]
            rows = [self._rows(example.marked if marked else example.unmarked) for example in examples]
            moment = _mean_outer_product(rows, like=entry.mean)
        self._moments[entry.key, marked] = moment
        while len(self._moments) > _KEPT_MOMENTS:
            self._moments.popitem(last=False)
        return moment

    def _rows(self, side: Rows) -> Tensor:
        return torch.cat(side[: self._parts], 1).float()


def _ridges(supports: Sequence[Support], blend: Blend) -> Tensor:
    """Each channel's ridge. One room's fine details of appearance are its own, but those of several are the class's."""
    examples = max(1, sum(support.exhaustive and not support.negative for support in supports))
    shape, appearance, colour = blend.ridge, blend.ridge / examples**blend.ridge_decay, blend.ridge
    return _by_channel(supports[0], (shape, appearance, colour)[: len(blend.weights)])


def _by_channel(example: Support, by_part: Sequence[float]) -> Tensor:
    parts = zip(example.marked, by_part, strict=False)
    return torch.cat([part.new_full(part.shape[1:], value, dtype=torch.float32) for part, value in parts])


def is_amended(supports: Sequence[Support]) -> bool:
    """Whether a class has several examples, none of which says where the class ends by marking all of its instances."""
    examples = [support for support in supports if not support.negative]
    return len(examples) > 1 and not any(example.exhaustive for example in examples)


def _first_example(supports: Sequence[Support]) -> Sequence[Support]:
    """The supports that an amended class's second map is solved from."""
    if not is_amended(supports):
        return supports
    first = next(support for support in supports if not support.negative)
    return [support for support in supports if support.negative or support is first]


def _mean_outer_product(examples: list[Tensor], like: Tensor) -> Tensor:
    """Over the rows of all of the examples. `like` is a row."""
    moment = like.new_zeros(len(like), len(like))
    for rows in examples:
        moment.addmm_(rows.T, rows)
    return moment / max(1, sum(map(len, examples)))


def solve(system: Tensor, target: Tensor) -> Tensor:
    """Solve on the host. CUDA's solvers are a library of their own, which some Jetson builds of torch cannot load."""
    on_host, wanted = to_host((system, target))
    solution = torch.cholesky_solve(wanted.reshape(len(system), -1), torch.linalg.cholesky(on_host))
    return solution.reshape(target.shape).to(system.device)
