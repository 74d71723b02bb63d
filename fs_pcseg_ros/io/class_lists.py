"""Reads a text file that names a class on each line."""

import re
from pathlib import Path

from ..errors import InputError
from .errors import reading

_LABEL = r'"?(?P<label>-?\d+)(\.0+)?"?'
_NUMBER_FIRST = re.compile(rf"{_LABEL}( *(?P<separator>[,;:=\t])\s*| +)(?P<name>.+)")
_NUMBER_LAST = re.compile(rf"(?P<name>.+?) *(?P<separator>[,;:=\t])\s*{_LABEL}")
_HEADING = re.compile(r"\D*\b(label|id|class|name)\D*", re.IGNORECASE)


def read_class_list(path: Path, needs_labels: bool = False) -> dict[int, str]:
    """The name for each label. Each line has both, in either order, perhaps under titles.

    Blank lines and those that start with # are skipped. Without `needs_labels`, bare names count from 0.
    """
    with reading(path):
        lines = (line.strip(" \t,;") for line in path.read_text("utf-8-sig").splitlines())
        rows = [line for line in lines if line and not line.startswith("#")]
        if not rows:
            raise InputError("it names no class")
        for layout in (_NUMBER_FIRST, _NUMBER_LAST):
            matches = [layout.fullmatch(row) for row in rows]
            titles = next((number for number, match in enumerate(matches) if match), len(rows))
            if any(matches) and all(matches[titles:]) and (titles < 2 or _HEADING.fullmatch(rows[titles - 1])):
                return _by_label([(int(match["label"]), _name(match)) for match in matches if match])
        if needs_labels:
            odd = next(row for row in reversed(rows) if not _NUMBER_FIRST.fullmatch(row))
            raise InputError(f"each line must be a whole number and a name, such as '7 table', and one is {odd!r}")
        if odd_rows := [row for row in rows if re.search(r"[,;\t]", row) or _NUMBER_FIRST.fullmatch(row)]:
            raise InputError(f"each line must be a name, or each a label and a name, and one is {odd_rows[0]!r}")
        return dict(enumerate(row.strip('"') for row in rows))


def _name(match: re.Match[str]) -> str:
    if match["separator"] in (",", ";", "\t") and match["separator"] in re.sub('"[^"]*"', "", match["name"]):
        raise InputError(f"it must have two columns, a label and a name, and {match[0]!r} has more")
    return match["name"].strip('"')


def _by_label(pairs: list[tuple[int, str]]) -> dict[int, str]:
    names: dict[int, str] = {}
    for label, name in pairs:
        if label in names:
            raise InputError(f"the label {label} is listed twice")
        names[label] = name
    return names
