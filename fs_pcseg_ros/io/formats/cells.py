"""Between the cells of a text table and arrays."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import StringIO

import numpy as np

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
WHITE_SPACE = " "  # as a separator, it stands for any run of spaces and tabs

_EXACT_INTEGERS = 2**53  # A float64 holds every integer below this.
_GROUPED = re.compile(r"[-+]?\d{1,3}([.,'\s])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")
_ZERO_PADDED = re.compile(r"(^|\n)0\d+($|\n)")  # an identifier such as 007, which a number would not keep


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Each row's cells, with quoting as spreadsheets do it."""
    if separator == WHITE_SPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split_row(text: str, separator: str) -> list[str]:
    """The cells of the text's first row."""
    return [cell.strip() for cell in next(split_rows(StringIO(text), separator), [])]


def without_grouping(cell: str) -> str:
    """A number without its thousands separators, where they cannot be decimal marks: 1,200.5, 1.200,5 or 1 200."""
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    match = _GROUPED.fullmatch(cell)
    ambiguous = match and match[1] in ".," and not match[2]
    return cell.replace(match[1], "") if match and not ambiguous else cell


def parse_floats(cells: Sequence[str]) -> np.ndarray:
    """Raises ValueError if a cell is not a number. A comma is a decimal mark."""
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([cell.replace(",", ".") for cell in cells], float)


def parse_column(cells: Sequence[str]) -> np.ndarray:
    """Integers if every cell is one, else floats with NaN for blanks, else the text as it is."""
    joined = "\n".join(cells)
    if "_" not in joined and not _ZERO_PADDED.search(joined):  # Python would read 1_2 as 12.
        for dtype in (np.int64, np.uint64):
            with suppress(ValueError, OverflowError):
                return np.array(list(map(int, cells)), dtype)
        with suppress(ValueError):
            return parse_floats([cell if cell.strip() else "nan" for cell in cells])
    return np.array(cells, object)


def parse_plain(lines: list[str], separator: str, like: list[np.ndarray]) -> list[np.ndarray] | None:
    """Columns of the same types as `like`. None unless the lines hold nothing but numbers that fit those exactly."""
    if not any(map(str.strip, lines)) or any(column.dtype == object for column in like):
        return None
    try:
        table = np.loadtxt(lines, comments=None, delimiter=None if separator == WHITE_SPACE else separator, ndmin=2)
    except ValueError:
        return None
    if table.shape[1] != len(like):
        return None
    integers = table[:, [column.dtype.kind != "f" for column in like]]
    if not ((np.abs(integers) < _EXACT_INTEGERS) & (integers == np.trunc(integers))).all():
        return None
    return [
        values if column.dtype.kind == "f" else values.astype(np.int64)
        for values, column in zip(table.T, like, strict=True)
    ]


def join_parts(parts: list[np.ndarray]) -> np.ndarray:
    """One column from its parts. If any part is text, all are."""
    if any(part.dtype == object for part in parts):
        parts = [part if part.dtype == object else np.array(format_column(part, blank=""), object) for part in parts]
    return np.concatenate(parts)


def format_column(values: np.ndarray, blank: str = "nan", decimal_mark: str = ".") -> list[str]:
    """The shortest text that reads back as the same values. NaN becomes `blank`."""
    cells = values.astype(str).tolist()
    if values.dtype.kind != "f":
        return cells
    return [blank if cell == "nan" else cell.removesuffix(".0").replace(".", decimal_mark) for cell in cells]
