"""Point clouds as lines of text: XYZ, CSV and PTS, as scanners, CloudCompare and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..cloud_file import Contents
from ..fields import NEEDED, PACKED_COLOUR, Columns, default_names, packed_from_text, split_channels, unused_name
from ..units import Scale, metres_per_degree, parse_unit, scale_in_comments, unit_name
from . import cells
from .cells import NUMBER, WHITE_SPACE, split_row
from .headings import Axis, find_axes
from .labelled import LabelledFile, as_numbers, flattened, is_text, split_array
from .text_table import BLANK, COMMENT, ROWS_AT_ONCE, TableReader, is_point

_SEPARATORS = (";", "\t", ",", "|", WHITE_SPACE)  # the first wins a tie
_SEPARATOR_OF_SUFFIX = {".csv": ",", ".tsv": "\t"}
_MOST_TITLE_LINES = 100
_LAYOUTS = {3: "x y z", 4: "x y z intensity", 6: "x y z r g b"}
_LAYOUTS_OF_SUFFIX = {".pts": {7: "x y z intensity r g b"}, ".xyzn": {6: "x y z nx ny nz"}}


@dataclass
class TextHeader:
    """How a text file is laid out, so that it can be written back in the same way."""

    suffix: str
    separator: str
    decimal_mark: str = "."
    titles: list[str] = field(default_factory=list)  # the lines above the heading
    spellings: dict[str, str] = field(default_factory=dict)  # the heading's name for each field


def read(path: Path) -> Contents:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = list(islice(file, _MOST_TITLE_LINES))
        first, separator = _find_first_point(lines)
        header = TextHeader(path.suffix.lower(), separator, titles=[line.rstrip("\n") for line in lines[:first]])
        first_row = split_row("".join(lines[first:]), separator)
        heading, axes = _take_heading(header, first_row)
        names = _field_names(heading, axes)
        table = TableReader(separator, names, width=len(heading) or _filled_width(first_row), first_line=first + 1)
        columns = table.read(chain(lines[first:], file), heading, has_counts=header.suffix == ".pts")

    header.decimal_mark = table.decimal_mark
    if not heading:
        names = _names_without_heading(columns, header.suffix)
    fields = dict(zip(names, columns, strict=True))
    for name in fields.keys() & set(PACKED_COLOUR):
        fields[name] = packed_from_text(fields[name])
    header.spellings = dict(zip(names, heading, strict=False))
    header.titles = [title for title in header.titles if title.strip(BLANK)]
    on_a_map = bool(axes) and axes["x"].on_a_map
    return Contents(fields, header, _scale(axes, fields, header.titles), pose=np.eye(4) if on_a_map else None)


def _find_first_point(lines: list[str]) -> tuple[int, str]:
    """The index of the first point's line, and the separator that finds the most numbers in it."""
    start = 0
    headed: list[str] = []  # the separators with which a heading has been found
    for number, line in enumerate(lines):
        separators = [separator for separator in _SEPARATORS if len(find_axes(_names(line, separator))) == 3]
        if separators:
            start, headed = number + 1, separators
        elif any(is_point(row) and NUMBER.fullmatch(row[0]) for row in _splits(line).values()):
            break

    for number in range(start, len(lines)):
        if COMMENT.match(lines[number]):
            continue
        rows = _splits("".join(lines[number:]))  # A quoted cell may run over several lines.
        numbers = {separator: sum(bool(NUMBER.fullmatch(cell)) for cell in row) for separator, row in rows.items()}
        # Below a heading, any row with a number in it is a point, if only a broken one.
        plausible = [separator for separator in headed if len(rows[separator]) >= 3 and numbers[separator]]
        separator = max(plausible or [s for s in rows if is_point(rows[s])], key=numbers.__getitem__, default=None)
        if separator:
            # Without a heading to match, several tabs in a row only line the columns up.
            return number, WHITE_SPACE if separator == "\t" and separator not in headed else separator
    raise InputError("no line holds the three or more numbers of a point, as UTF-8 text")


def _splits(text: str) -> dict[str, list[str]]:
    return {separator: split_row(text, separator) for separator in _SEPARATORS}


def _names(title: str, separator: str) -> list[str]:
    line = title.lstrip("#/% ")
    line = re.sub(r"^[A-Za-z]+: +", "", line)  # such as "Columns: x y z"
    if separator == WHITE_SPACE:
        line = re.sub(r" +(?=[(\[])", "", line)  # "x (mm)" is one name.
    return split_row(line, separator)


def _filled_width(row: list[str]) -> int:
    return max(number + 1 for number, cell in enumerate(row) if cell)


def _take_heading(header: TextHeader, first_row: list[str]) -> tuple[list[str], dict[str, Axis]]:
    """Moves the heading out of the titles, and returns its names and axes. Both are empty if there is no heading."""
    titles = header.titles
    width = _filled_width(first_row)
    for number in reversed(range(len(titles))):
        for separator in (header.separator, *_SEPARATORS):
            names = _names(titles[number], separator)
            if len(find_axes(names)) < 3:
                continue
            names = names[: max(_filled_width(names), width)]
            if not width <= len(names) <= len(first_row) and names[-1].lower() in NEEDED | {"label"}:
                raise InputError(f"the heading {titles[number]!r} must name each of the {width} columns once")
            names = _with_units(names, titles[number + 1 :], separator)
            header.titles = titles[:number]
            return names, find_axes(names)

    last = next((title for title in reversed(titles) if title.strip(BLANK)), "")
    if _names_columns(last, header.separator, width):
        raise InputError(f"the heading {last!r} does not say which columns are the coordinates; call them x, y and z")
    return [], {}


def _names_columns(title: str, separator: str, width: int) -> bool:
    """Whether a line is a heading rather than prose. Columns that are taken in the wrong order would go unnoticed."""
    names = _names(title, separator)
    if separator == WHITE_SPACE and "\t" in title:
        names = _names(title, "\t")
    if len(names) < width or not all(names[1:width]) or any(map(NUMBER.fullmatch, names)):
        return False
    if separator != WHITE_SPACE:
        return True
    like_axes = sum(name.lower().endswith(("x", "y", "z")) for name in names) >= 2
    return len(names) == width and (like_axes or (width > 3 and not COMMENT.match(title)))


def _with_units(names: list[str], below: list[str], separator: str) -> list[str]:
    """The names, joined with the units that some instruments put in a row of their own."""
    axes = find_axes(names).values()
    for line in below:
        units = [cell.strip("()[]") for cell in _names(line, separator)]
        if len(units) > max(axis.column for axis in axes) and all(parse_unit(units[axis.column]) for axis in axes):
            for axis in axes:
                names[axis.column] += f"({units[axis.column]})"
    return names


def _field_names(heading: list[str], axes: dict[str, Axis]) -> list[str]:
    """The heading's names, made unique and without units, with the coordinates called x, y and z."""
    renamed = {axis.column: name for name, axis in axes.items() if heading[axis.column].lower() != name}
    names: list[str] = []
    for column, name in enumerate(heading):
        name = re.sub(r" *[(\[].*[)\]]$", "", name)  # "R (0-255)" is R.
        name = name.lower() if name.lower() in PACKED_COLOUR else name
        names.append(unused_name(renamed.get(column, name or "index"), names))
    return names


def _names_without_heading(columns: list[np.ndarray], suffix: str) -> list[str]:
    own_layouts = _LAYOUTS_OF_SUFFIX.get(suffix, {})
    if suffix == ".xyzrgb" and len(columns) == 6:
        return _LAYOUTS[6].split()
    numbered = len(columns) > 3 and len(columns[0]) > 2 and (np.diff(columns[0]) == 1).all() and columns[0][0] % 1 == 0
    names = None if numbered else default_names(columns, _LAYOUTS | own_layouts)
    if names is None:
        raise InputError(
            f"{len(columns)} columns can mean several things; name them in a first line, such as id x y z r g b label"
        )
    return names


def _scale(axes: dict[str, Axis], fields: Columns, titles: list[str]) -> Scale | InputError:
    """An axis with no unit of its own has that of the others, or that of a title such as "Units: mm"."""
    lengths = {name: axis.unit for name, axis in axes.items() if axis.unit and not axis.in_degrees}
    metres = {name: parse_unit(unit) for name, unit in lengths.items()}
    for name, unit in lengths.items():
        if metres[name] is None:
            return InputError(f"the heading gives {name} the unknown unit {unit!r}; --unit names the right one")
    shared = next(iter(metres.values()), None) or scale_in_comments(titles)[0]
    x, y, z = (metres.get(name) or shared for name in "xyz")
    if axes and axes["x"].in_degrees:
        x, y = metres_per_degree(fields["y"])
    return (x, y, z)


def write(path: Path, labelled: LabelledFile) -> None:
    source = labelled.file.header
    from_text = isinstance(source, TextHeader)
    suffix = path.suffix.lower()
    header = source
    if not (from_text and source.suffix == suffix):
        header = TextHeader(suffix, _SEPARATOR_OF_SUFFIX.get(suffix, WHITE_SPACE))

    columns: Columns = {}
    for name, values in labelled.columns(lambda rgb: split_channels("r g b", rgb), from_text).items():
        if not is_text(values):
            values = as_numbers(values)
        elif not from_text:
            values = _defused(values)
        columns |= split_array(name, flattened(values, labelled.shape))
    spellings = source.spellings if from_text else {}
    unit = unit_name(labelled.file.scale)
    if unit not in (None, "m") and not spellings:
        spellings = {axis: f"{axis}_{unit}" for axis in "xyz"}
    # A cell that was blank stays blank, where the separator allows that.
    blank = "" if from_text and header.separator != WHITE_SPACE else "nan"

    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
        stream.writelines(title + "\n" for title in header.titles)
        writer = csv.writer(stream, delimiter=header.separator, lineterminator="\n")
        writer.writerow(spellings.get(name, name) for name in columns)
        for start in range(0, labelled.file.cloud.size, ROWS_AT_ONCE):
            batch = [
                cells.format_column(
                    values[start : start + ROWS_AT_ONCE],
                    blank="nan" if name.lower() in NEEDED else blank,
                    decimal_mark=header.decimal_mark,
                )
                for name, values in columns.items()
            ]
            if header.separator == WHITE_SPACE:
                batch = [[cell or "nan" for cell in column] for column in batch]
            writer.writerows(zip(*batch, strict=True))


def _defused(values: np.ndarray) -> np.ndarray:
    """Text that is new to a table, with an apostrophe before whatever a spreadsheet would run as a formula."""
    texts = values.astype(str)
    return np.where(np.isin(texts.astype("U1"), list("=+-@\t\r")), np.char.add("'", texts), texts)
