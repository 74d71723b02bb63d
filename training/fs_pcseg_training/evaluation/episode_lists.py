"""Episodes as JSON, by the names of their classes and blocks, so that others can score the same ones."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.runtime.staging import write_json

from ..data.episodes import Episode
from ..documents import read_json


@dataclass(frozen=True)
class _Named:
    classes: list[str]
    supports: list[list[str]]
    queries: list[str]
    seed: NonNegativeInt


def save_episodes(path: Path, episodes: Sequence[Episode], classes: Sequence[str], members: Sequence[str]) -> None:
    def named(episode: Episode) -> _Named:
        *supports, queries = ([members[m] for m in group] for group in (*episode.supports, episode.queries))
        return _Named([classes[c] for c in episode.classes], supports, queries, episode.seed)

    write_json(path, [asdict(named(episode)) for episode in episodes])


def load_episodes(path: Path, classes: Sequence[str], members: Sequence[str], holding: np.ndarray) -> list[Episode]:
    """`members` are the names of the blocks, or of the rooms, and `holding` says which classes each one has."""
    class_of, member_of = ({name: i for i, name in enumerate(names)} for names in (classes, members))

    def numbered(named: _Named) -> Episode:
        *supports, queries = (tuple(member_of[m] for m in group) for group in (*named.supports, named.queries))
        return Episode(tuple(class_of[c] for c in named.classes), tuple(supports), queries, named.seed % 2**63)

    try:
        episodes = [numbered(named) for named in read_json(list[_Named], path)]
    except KeyError as error:
        raise InputError(
            f"{path} names {error}, which is not a class, block or room of this data and protocol"
        ) from None
    ways = {count for e in episodes for count in (len(e.classes), len(e.supports), min(len(e.queries), len(e.classes)))}
    shots = {len(shots) for episode in episodes for shots in episode.supports}
    if len(ways) != 1 or len(shots) != 1 or 0 in shots:
        raise InputError(f"{path} must hold episodes that all have the same ways and shots, and a query for each way")
    for episode in episodes:
        for member, taught in zip(episode.members, episode.drawn_for, strict=False):
            if not holding[member, taught]:
                raise InputError(f"{path} takes {classes[taught]} from {members[member]}, which has too little of it")
    return episodes
