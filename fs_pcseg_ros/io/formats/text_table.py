"""The rows of a text file's points, below its titles and heading."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from ...errors import InputError
from ..errors import check_size
from ..fields import NEEDED
from . import cells
from .cells import NUMBER, split_row

ROWS_AT_ONCE = 8192
COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|//)")  # A spreadsheet's #VALUE! is a broken point, not a comment.
BLANK = ' \t\r\n,;|"\x1a'  # the characters of a row with nothing in it

_SUMMARIES = frozenset(["total", "totals", "subtotal", "grand total", "sum", "average", "mean"])


def is_point(row: list[str]) -> bool:
    """A broken point counts too, because it must not pass for a title."""
    numeric = [bool(NUMBER.fullmatch(cell)) for cell in row]
    three_in_a_row = any(all(numeric[start : start + 3]) for start in range(len(row) - 2))
    return len(row) >= 3 and (three_in_a_row or all(numeric[:2]) or sum(numeric) > len(row) / 2)


class TableReader:
    """Reads the rows of points into one array for each column, and names the line of whatever is wrong."""

    def __init__(self, separator: str, names: list[str], width: int, first_line: int) -> None:
        """With no `names`, every column must hold numbers. Otherwise only the coordinates and the colour must."""
        self._separator = separator
        self._names = names or [f"column {number + 1}" for number in range(width)]
        self._numeric = [not names or name.lower() in NEEDED for name in self._names]
        self._line = first_line - 1
        self._decimal_marks: set[str] = set()

    @property
    def decimal_mark(self) -> str:
        return next(iter(self._decimal_marks), ".")

    def read(self, lines: Iterator[str], heading: list[str], has_counts: bool) -> list[np.ndarray]:
        """The columns, without the rows that are no points.

        Args:
            lines: from the first point on.
            heading: its cells. It comes again wherever two files were joined.
            has_counts: each scan begins with a line that gives its number of points, as in a PTS file.
        """
        parts: list[list[np.ndarray]] = []
        for part in self._parts(lines, heading, has_counts):
            check_size(len(parts) * ROWS_AT_ONCE + len(part[0]))
            parts.append(part)
        if not parts:
            raise InputError("no row is a point")
        return [cells.join_parts(list(column)) for column in zip(*parts, strict=True)]

    def _parts(self, lines: Iterator[str], heading: list[str], has_counts: bool) -> Iterator[list[np.ndarray]]:
        """The columns of some rows at a time. Plain numbers go through NumPy's parser, which is three times as fast."""
        unread: Iterator[str] = lines
        while batch := list(islice(self._rows(unread, heading, has_counts), ROWS_AT_ONCE)):
            *columns, line_numbers = zip(*batch, strict=True)
            part = [
                (self._numbers if numeric else self._anything)(column, texts, line_numbers)
                for column, (numeric, texts) in enumerate(zip(self._numeric, columns, strict=True))
            ]
            yield part
            while unread is lines:
                ahead = list(islice(lines, ROWS_AT_ONCE))
                plain = cells.parse_plain(ahead, self._separator, like=part) if self.decimal_mark == "." else None
                if plain is None:
                    unread = chain(ahead, lines)
                else:
                    self._line += len(ahead)
                    yield plain

    def _rows(self, lines: Iterator[str], heading: list[str], has_counts: bool) -> Iterator[list]:
        """Rows of the table's width, each with its line number added."""
        width = len(self._names)
        for row in cells.split_rows(self._data_lines(lines), self._separator):
            if row == heading or (has_counts and len(row) == 1) or row[0].rstrip(": ").lower() in _SUMMARIES:
                continue
            if len(row) != width:
                if any(map(str.strip, row[width:])) or any(self._numeric[len(row) :]):
                    raise InputError(f"the number of columns is {len(row)} in line {self._line}, and should be {width}")
                row = (row + [""] * width)[:width]
            yield [*row, self._line]

    def _data_lines(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self._line += 1
            if line[0].isdigit() or (line.strip(BLANK) and not COMMENT.match(line)):
                yield line

    def _numbers(self, column: int, texts: Sequence[str], line_numbers: Sequence[int]) -> np.ndarray:
        try:
            values = cells.parse_floats(texts)
        except ValueError:
            texts = [cells.without_grouping(text) for text in texts]
            for text, line in zip(texts, line_numbers, strict=True):
                if not NUMBER.fullmatch(text):
                    problem = f"{text!r}, which is not a number," if text else "no value"
                    raise InputError(f"line {line} has {problem} for {self._names[column]}") from None
            values = cells.parse_floats(texts)
        joined = "".join(texts)
        self._decimal_marks |= {mark for mark in ".," if mark in joined}
        if len(self._decimal_marks) > 1:
            raise InputError("some numbers have a point and some a comma; save them with no thousands separator")
        return values

    def _anything(self, column: int, texts: Sequence[str], line_numbers: Sequence[int]) -> np.ndarray:
        """A quote that is never closed takes the rows below it into its cell, and those points would be lost."""
        values = cells.parse_column(texts)
        for text, line in zip(texts, line_numbers, strict=True) if values.dtype == object else ():
            if "\n" in text and any(is_point(split_row(part, self._separator)) for part in text.splitlines()[1:]):
                raise InputError(f"a quote in {self._names[column]} is not closed, at or above line {line}")
        return values
