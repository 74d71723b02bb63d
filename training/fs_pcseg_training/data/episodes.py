"""Episodes: which classes are taught, from which blocks or rooms, and which are then labelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, cycle, islice
from math import comb

import numpy as np

from fs_pcseg_ros.errors import InputError

_PER_COMBINATION = 100  # the papers test this many episodes for each combination of classes
_MOST_BY_DEFAULT = 12_000  # their largest test set, which is ScanNet's 3-way one


@dataclass(frozen=True)
class Episode:
    """One few-shot task. Its supports and queries are indices of blocks, or of rooms."""

    classes: tuple[int, ...]
    supports: tuple[tuple[int, ...], ...]  # for each way, its shots
    queries: tuple[int, ...]  # one that was drawn for each way, then any others
    seed: int  # for sampling the points

    @property
    def members(self) -> list[int]:
        return [*sum(self.supports, ()), *self.queries]

    @property
    def drawn_for(self) -> list[int]:
        """Each member's class."""
        return [c for c, shots in zip(self.classes, self.supports, strict=True) for _ in shots] + [*self.classes]


class Episodes:
    """Draws N-way K-shot episodes of the given classes."""

    def __init__(self, holding: np.ndarray, classes: Sequence[int], ways: int, shots: int) -> None:
        """`holding` is (blocks or rooms, all classes). Those of `classes` that too few of them hold are `scarce`."""
        if min(ways, shots) < 1:
            raise InputError(f"ways and shots must be at least 1, not {ways} and {shots}")
        self.ways = ways
        self.shots = shots
        self._members = len(holding)
        self._holders = {c: np.flatnonzero(holding[:, c]) for c in classes}
        self.classes = [c for c in classes if len(self._holders[c]) > shots]
        self.scarce = [c for c in classes if c not in self.classes]
        if len(self.classes) < ways:
            raise InputError(
                f"{ways}-way {shots}-shot episodes need {ways} classes that each occur {shots + 1} times, "
                f"and there are {len(self.classes)}"
            )

    def for_training(self, rng: np.random.Generator, absent: float = 0.0, balance: float = 1.0) -> Episode:
        """With the chance `absent`, a query is any block at all. At a `balance` of 0, classes keep their frequency."""
        chance = np.array([len(self._holders[c]) for c in self.classes], float) ** (1 - balance)
        for _ in range(100):
            classes = rng.choice(self.classes, self.ways, replace=False, p=chance / chance.sum()).tolist()
            if episode := self._draw(classes, rng, 0):
                queries = (int(rng.integers(self._members)) if rng.random() < absent else q for q in episode.queries)
                return Episode(episode.classes, episode.supports, tuple(queries), episode.seed)
        raise self._too_few()

    def for_testing(self, count: int | None, seed: int, others: int = 0) -> list[Episode]:
        """Every combination of classes in turn, each with `others` more queries that need not hold any of them."""
        kinds = comb(len(self.classes), self.ways)
        count = min(_PER_COMBINATION * kinds, _MOST_BY_DEFAULT) if count is None else count
        if count < 1:
            raise InputError(f"there must be at least 1 episode, not {count}")
        if seed < 0:
            raise InputError(f"the seed must be at least 0, not {seed}")
        rng = np.random.default_rng(seed)
        if kinds <= count:
            chosen = list(islice(cycle(combinations(self.classes, self.ways)), count))
        else:
            chosen = [tuple(rng.choice(self.classes, self.ways, replace=False).tolist()) for _ in range(count)]
        if episodes := [episode for classes in chosen if (episode := self._draw(classes, rng, others))]:
            return episodes
        raise self._too_few()

    def _draw(self, classes: Sequence[int], rng: np.random.Generator, others: int) -> Episode | None:
        """No block serves twice. The rarest class chooses first; None if one still finds too few."""
        picks: dict[int, list[int]] = {}
        used: list[int] = []
        for c in sorted(classes, key=lambda c: len(self._holders[c])):
            free = self._holders[c][~np.isin(self._holders[c], used)]
            if len(free) <= self.shots:
                return None
            picks[c] = rng.choice(free, self.shots + 1, replace=False).tolist()
            used += picks[c]
        spare = rng.permutation(np.setdiff1d(np.arange(self._members), used))[:others].tolist() if others else []
        supports, queries = tuple(tuple(picks[c][1:]) for c in classes), (*(picks[c][0] for c in classes), *spare)
        return Episode(tuple(classes), supports, queries, int(rng.integers(2**62)))

    def _too_few(self) -> InputError:
        return InputError(f"the classes share too few blocks or rooms for {self.ways}-way {self.shots}-shot episodes")
