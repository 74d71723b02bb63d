"""Reads a text file that names a class on each line."""

import re
from pathlib import Path

from ..errors import InputError
from .errors import reading

_NUMBER_FIRST = re.compile(r"(?P<label>-?\d+)(\s*[,;:=]\s*|\s+)(?P<name>.+)")
_NUMBER_LAST = re.compile(r"(?P<name>.+?)\s*[,;:=\t]\s*(?P<label>-?\d+)")


def read_class_list(path: Path, needs_labels: bool = False) -> dict[int, str]:
    """The name for each label. Each line has both, in either order, perhaps under a title line.

    Blank lines and those that start with # are skipped. Without `needs_labels`, bare names count from 0.
    """
    with reading(path):
        lines = (line.replace('"', "").strip(" \t,;") for line in path.read_text("utf-8-sig").splitlines())
        rows = [line for line in lines if line and not line.startswith("#")]
        if not rows:
            raise InputError("it names no class")
        for layout in (_NUMBER_FIRST, _NUMBER_LAST):
            matches = [layout.fullmatch(row) for row in rows]
            if any(matches) and all(matches[1:]):
                return _by_label([(int(match["label"]), match["name"]) for match in matches if match])
        if needs_labels:
            odd = next(row for row in reversed(rows) if not _NUMBER_FIRST.fullmatch(row))
            raise InputError(f"each line must be a whole number and a name, such as '7 table', and one is {odd!r}")
        if odd_rows := [row for row in rows if re.search(r"[,;\t]", row) or _NUMBER_FIRST.fullmatch(row)]:
            raise InputError(f"each line must be a name, or each a label and a name, and one is {odd_rows[0]!r}")
        return dict(enumerate(rows))


def _by_label(pairs: list[tuple[int, str]]) -> dict[int, str]:
    names: dict[int, str] = {}
    for label, name in pairs:
        if label in names:
            raise InputError(f"the label {label} is listed twice")
        names[label] = name
    return names
