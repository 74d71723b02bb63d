"""Clouds as lines of numbers: XYZ, CSV and PTS, as scanners, CloudCompare and spreadsheets save them."""

import re
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ..cloud import MAX_POINTS
from ..errors import InputError
from .fields import NEEDED

_MOST_TITLE_LINES = 100
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")  # a spreadsheet's #VALUE! is a broken point
_UNIT = re.compile(r"\s*[(\[]m[)\]]", re.IGNORECASE)
_LAYOUTS = {3: "x y z", 4: "x y z intensity", 6: "x y z r g b"}


def read_text(path: Path) -> dict[str, np.ndarray]:
    """Columns take their names from the last line above the numbers that has an x, or else from their count."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = (row for line in file if (row := line.replace('"', "").strip()).strip(",;\t "))
        titles: list[str] = []
        for first in islice(lines, _MOST_TITLE_LINES):
            if _is_point(first):
                break
            titles.append(first)
        else:
            raise InputError("no line holds the three or more numbers of a point")
        separator, cells = _separator(first), _cells(first)
        names = _heading(titles, cells)
        # Under a heading, a column of words or of nothing is passed over.
        used = [i for i, name in enumerate(names) if name.lower() in NEEDED or _NUMBER.fullmatch(cells[i])]
        if empty := [names[i] for i in used if not cells[i]]:
            raise InputError(f"the first point has no value for {empty[0]}")
        rows = islice((row for row in chain([first], lines) if not _COMMENT.match(row)), MAX_POINTS + 1)
        plain = (row.rstrip(",") if separator == "," else row.rstrip(";").replace(",", ".") for row in rows)
        chosen = used if len(used) < len(names) else None  # with none chosen, a row of another length is refused
        values = np.loadtxt(plain, comments=None, delimiter=separator, usecols=chosen, ndmin=2)
    names = [names[i] or "index" for i in used] or _layout(values, path.suffix.lower())
    return dict(zip(names, values.T, strict=True))


def _separator(line: str) -> str | None:
    """None is white space. A comma between digits is a decimal one, if something else separates the numbers."""
    if ";" in line:
        return ";"
    words = line.split()
    return "," if "," in line and not (len(words) >= 3 and all(map(_NUMBER.fullmatch, words[:3]))) else None


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split(_separator(line))]


def _is_point(line: str) -> bool:
    """Or a broken one, which must not pass for a title."""
    numeric = [bool(_NUMBER.fullmatch(cell)) for cell in _cells(line)]
    return not _COMMENT.match(line) and len(numeric) >= 3 and (sum(numeric[:3]) >= 2 or sum(numeric) > len(numeric) / 2)


def _heading(titles: list[str], cells: list[str]) -> list[str]:
    """The columns' names; none, if there is no heading."""
    for title in reversed(titles):
        line = _UNIT.sub("", title.lstrip("#/% "))
        names = _cells(line) if _separator(line) or "\t" not in line else line.split("\t")
        if "x" in map(str.lower, names):
            named = [name for name in names if name]
            if len(names) > len(cells) or any(cells[len(names) :]) or len(set(named)) < len(named):
                raise InputError(f"the heading {title!r} must name each of the {len(cells)} columns once")
            return names
        if re.search(r"\bx\b.*\by\b.*\bz\b", line, re.IGNORECASE) and len(names) == len(cells):
            raise InputError(f"the heading {title!r} must call the coordinates x, y and z, and they must be in metres")
    return []


def _layout(values: np.ndarray, suffix: str) -> list[str]:
    count = values.shape[1]
    if count == 7 and suffix == ".pts":
        return ["x", "y", "z", "intensity", "r", "g", "b"]
    if count == 6 and np.allclose(np.linalg.norm(values[:, 3:], axis=1), 1, atol=0.01):
        return ["x", "y", "z", "nx", "ny", "nz"]
    if count not in _LAYOUTS:
        raise InputError(
            f"{count} columns can mean several things; name them in a first line, such as x y z r g b label"
        )
    return _LAYOUTS[count].split()
