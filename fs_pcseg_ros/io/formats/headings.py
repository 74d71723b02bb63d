"""Which columns of a table are the coordinates, and in which units, from the names in its heading."""

import re
from dataclasses import dataclass

from ...errors import InputError
from ..units import parse_unit

_AXES = {
    "x": ("x", "px", "easting", "east", "e", "longitude", "lon", "long", "lng"),
    "y": ("y", "py", "northing", "north", "n", "latitude", "lat"),
    "z": ("z", "pz", "elevation", "elev", "el", "height", "h", "altitude", "alt"),
}
_CARTESIAN = ("x", "y", "z", "px", "py", "pz")
_IN_DEGREES = ("longitude", "lon", "long", "lng", "latitude", "lat")
_FILLERS = frozenset(["pos", "position", "point", "points", "pt", "coord", "coords", "coordinate", "field", "vertex"])
_PARAVIEW = re.compile(r"points[:_]([012])", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[](.*)[)\]]")


@dataclass(frozen=True)
class Axis:
    """The column that holds one coordinate."""

    column: int
    word: str  # the entry of _AXES that its name has
    unit: str  # as the heading spells it; empty if it has none

    @property
    def in_degrees(self) -> bool:
        return self.word in _IN_DEGREES

    @property
    def on_a_map(self) -> bool:
        return self.word not in _CARTESIAN


def find_axes(names: list[str]) -> dict[str, Axis]:
    """Those of x, y and z that the names hold, as in "X (mm)", "pos_x" or "Easting". The plainest name wins."""
    ranked: dict[str, list[tuple[tuple[int, int], Axis]]] = {}
    for column, name in enumerate(names):
        words, unit = _split(name)
        meaningful = [word for word in words if word not in _FILLERS]
        for axis, known in _AXES.items():
            if len(meaningful) == 1 and meaningful[0] in known:
                rank = (known.index(meaningful[0]), len(words))
                ranked.setdefault(axis, []).append((rank, Axis(column, meaningful[0], unit)))
    axes = {}
    for axis, candidates in ranked.items():
        best = min(rank for rank, _ in candidates)
        axes[axis], *rivals = [candidate for rank, candidate in candidates if rank == best]
        if rivals and len(ranked) == 3:
            raise InputError(f"the heading has several columns for {axis}: {', '.join(names)}")
    return axes


def _split(name: str) -> tuple[list[str], str]:
    """A name's words in lower case, and the unit that it ends in."""
    paraview = _PARAVIEW.fullmatch(name)
    if paraview:
        return ["xyz"[int(paraview[1])]], ""
    bracketed = _BRACKETED.search(name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _BRACKETED.sub("", name))
    words = re.findall(r"us-ft|[^\W_]+", spaced.lower())
    if bracketed:
        note = bracketed[1].strip()
        return words, "" if any(note.lower() in known for known in _AXES.values()) else note  # as in "X (East)"
    if len(words) > 1 and (parse_unit(words[-1]) or words[-1] in ("deg", "degrees")):
        return [word for word in words[:-1] if word != "in"], words[-1]
    return words, ""
