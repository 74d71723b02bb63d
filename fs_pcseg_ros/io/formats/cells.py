"""Between the cells of a text table and arrays."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
WHITE_SPACE = " "  # as a separator, it stands for any run of spaces and tabs

_ZERO_PADDED = re.compile(r"(^|\n)0\d+($|\n)")  # an identifier such as 007, which a number would not keep


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Each row's cells, with quoting as spreadsheets do it."""
    if separator == WHITE_SPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split_row(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(split_rows([line], separator), [])]


def parse_floats(cells: Sequence[str]) -> np.ndarray:
    """Raises ValueError if a cell is not a number. A comma is a decimal mark."""
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") for cell in cells], float)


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
