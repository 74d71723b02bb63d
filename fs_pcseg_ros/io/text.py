"""Clouds as lines of numbers: XYZ, CSV and PTS, as scanners, CloudCompare and spreadsheets save them."""

import re
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ..cloud import MAX_POINTS

_MOST_TITLE_LINES = 100
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_UNIT = re.compile(r"\s*[(\[]m[)\]]", re.IGNORECASE)
_LAYOUTS = {3: "x y z", 4: "x y z intensity", 6: "x y z r g b"}


def read_text(path: Path) -> dict[str, np.ndarray]:
    """Columns take their names from the last line above the numbers that has an x, or else from their count."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = (row for line in file if (row := line.replace('"', "").strip()).strip(",;\t "))
        titles: list[str] = []
        for first in lines:
            if _is_point(first) or len(titles) == _MOST_TITLE_LINES:
                break
            titles.append(first)
        else:
            raise ValueError("no line holds the three or more numbers of a point")
        separator, rows = _separator(first), islice(chain([first], lines), MAX_POINTS + 1)
        plain = (row.rstrip(",") if separator == "," else row.rstrip(";").replace(",", ".") for row in rows)
        values = np.loadtxt(plain, delimiter=separator, ndmin=2)
    return dict(zip(_names(titles, values, path.suffix.lower()), values.T, strict=True))


def _separator(line: str) -> str | None:
    """None is white space. A comma between digits is a decimal one, if something else separates the numbers."""
    if ";" in line:
        return ";"
    return "," if "," in line and not all(map(_NUMBER.fullmatch, line.split())) else None


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.rstrip(",;").split(_separator(line))]


def _is_point(line: str) -> bool:
    """Or a broken one, which must not pass for a title."""
    return len(cells := _cells(line)) >= 3 and sum(bool(_NUMBER.fullmatch(cell)) for cell in cells[:3]) >= 2


def _names(titles: list[str], values: np.ndarray, suffix: str) -> list[str]:
    count = values.shape[1]
    for title in reversed(titles):
        line = _UNIT.sub("", title.lstrip("#/% "))
        names = _cells(line) if _separator(line) or "\t" not in line else line.split("\t")
        if "x" in map(str.lower, names):
            if len(names) != count or len(set(names)) != count:
                raise ValueError(f"the heading {title!r} must name each of the {count} columns once")
            return [name or "index" for name in names]
        if re.search(r"\bx\b.*\by\b.*\bz\b", line, re.IGNORECASE) and len(names) == count:
            raise ValueError(f"the heading {title!r} must call the coordinates x, y and z, and they must be in metres")
    if count == 7 and suffix == ".pts":
        return ["x", "y", "z", "intensity", "r", "g", "b"]
    if count == 6 and values[:, 3:].min() < 0:
        return ["x", "y", "z", "nx", "ny", "nz"]
    if count not in _LAYOUTS:
        raise ValueError(
            f"{count} columns can mean several things; add a first line that names them, such as x y z r g b label"
        )
    return _LAYOUTS[count].split()
