"""PCL's PCD files.

They are parsed here because pypcd4 refuses headers that PCL accepts, and scrambles compressed array fields.
"""

import re
import struct
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..cloud_file import Contents
from ..errors import check_complete, check_size
from ..fields import PACKED_COLOUR, Columns, columns_of, packed_from_text, unused_name
from ..units import scale_in_comments, unit_comments
from .ascii_body import tidy_lines
from .labelled import LabelledFile, as_numbers, flattened, to_records

_PADDING = "_"
_LONGEST_HEADER = 1 << 20  # bytes
_DATA_LINE = re.compile(rb"(?<![^\r\n])[ \t]*DATA[ \t]+(\w+)[ \t]*(\r\n|\n|\r|$)", re.IGNORECASE)
_TYPES = ("f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
_NO_ROTATION = (1.0, 0.0, 0.0, 0.0)
_SINGLE_PRECISION_TOLERANCE = 1e-4  # m


@dataclass(frozen=True)
class PcdHeader:
    """What a PCD file holds besides its points."""

    comments: list[str]
    orientation: tuple[float, ...]  # the sensor's, as the quaternion w, x, y, z


@dataclass(frozen=True)
class _Field:
    """One entry of the header's FIELDS, SIZE, TYPE and COUNT."""

    name: str
    dtype: np.dtype
    count: int

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.count


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
        data_line = _DATA_LINE.search(start)
        if data_line is None:
            raise InputError("it has no PCD header that ends in a DATA line; rename a file of plain numbers to .xyz")
        lines = start[: data_line.start()].removeprefix(BOM_UTF8).decode(errors="surrogateescape").splitlines()
        entries = {words[0].upper(): words[1:] for words in map(str.split, lines) if len(words) > 1}
        height, width, points = _dimensions(entries)
        encoding = data_line[1].decode().lower()
        if encoding not in _DECODERS:
            raise InputError(f"the header's DATA is {encoding}, and not one of {', '.join(_DECODERS)}")
        file.seek(data_line.end())
        body = file.read()

    fields = _fields(entries)
    columns = _DECODERS[encoding](body, fields, points) if points else columns_of(np.empty(0, _record_type(fields)))
    if height > 1 and height * width == points:
        columns = {name: values.reshape(height, width, *values.shape[1:]) for name, values in columns.items()}
    viewpoint = [float(word.replace(",", ".")) for word in entries.get("VIEWPOINT", [])] or [0, 0, 0, *_NO_ROTATION]
    if len(viewpoint) != 7:
        raise InputError("the header's VIEWPOINT must be seven numbers: a position and a quaternion")
    comments = [line.strip()[1:].strip() for line in lines if line.strip().startswith("#")]
    header = PcdHeader(comments, orientation=tuple(viewpoint[3:]))
    return Contents(columns, header, scale_in_comments(comments), viewpoint=np.array(viewpoint[:3], float))


def _dimensions(entries: dict[str, list[str]]) -> tuple[int, int, int]:
    """The height, the width and the number of points. Old headers have only some of them."""
    if not {"WIDTH", "POINTS"} & entries.keys():
        raise InputError("the header has neither WIDTH nor POINTS")
    height = int(entries.get("HEIGHT", [1])[0])
    width = int(entries.get("WIDTH", [0])[0])
    points = int(entries.get("POINTS", [height * width])[0])
    check_size(points)
    return height, width, points


def _fields(entries: dict[str, list[str]]) -> list[_Field]:
    names = entries.get("FIELDS") or entries.get("COLUMNS")  # COLUMNS is the keyword before version 0.5.
    if not names:
        raise InputError("the header has no FIELDS line")
    kinds, sizes, counts = (
        entries.get(key, [default] * len(names)) for key, default in (("TYPE", "F"), ("SIZE", "4"), ("COUNT", "1"))
    )
    if not len(names) == len(kinds) == len(sizes) == len(counts):
        raise InputError(f"the header's SIZE, TYPE and COUNT must have an entry for each of its {len(names)} FIELDS")
    fields: list[_Field] = []
    for name, kind, size, count in zip(names, kinds, sizes, counts, strict=True):
        if kind.lower() + size not in _TYPES:
            raise InputError(f"the header gives {name} the unknown TYPE {kind} of SIZE {size}")
        name = name if name == _PADDING else unused_name(name, [field.name for field in fields])
        fields.append(_Field(name, np.dtype(f"<{kind.lower()}{size}"), int(count)))
    return fields


def _layouts(fields: list[_Field]) -> list[list[_Field]]:
    """The fields that the data may hold. Writers disagree on whether COUNT 0 means 1, and on storing padding."""
    counted = [replace(field, count=field.count or int(field.name != _PADDING)) for field in fields]
    return [counted, fields, [field for field in counted if field.name != _PADDING]]


def _record_type(fields: list[_Field]) -> np.dtype:
    """A record that steps over the padding."""
    offsets = np.cumsum([0] + [field.size for field in fields]).tolist()
    named = {
        field.name: (np.dtype((field.dtype, (field.count,) if field.count > 1 else ())), offset)
        for field, offset in zip(fields, offsets, strict=False)
        if field.name != _PADDING and field.count
    }
    formats = [dtype for dtype, _ in named.values()]
    starts = [offset for _, offset in named.values()]
    return np.dtype({"names": list(named), "formats": formats, "offsets": starts, "itemsize": offsets[-1]})


def _decode_binary(body: bytes, fields: list[_Field], points: int) -> Columns:
    record, smaller = map(_record_type, _layouts(fields)[:2])
    if len(body) == points * smaller.itemsize:
        record = smaller
    check_complete(points, min(points, len(body) // record.itemsize))  # PCL pads a file to a whole page.
    return columns_of(np.frombuffer(body, record, points))


def _decode_compressed(body: bytes, fields: list[_Field], points: int) -> Columns:
    """The data is LZF-compressed, and holds all of one field before any of the next."""
    import lzf

    compressed_size, size = struct.unpack("<II", body[:8].ljust(8, b"\xff"))
    if len(body) < 8 + compressed_size:
        raise InputError("the compressed data is cut short")
    layout = next((each for each in _layouts(fields) if sum(field.size for field in each) * points == size), None)
    data = lzf.decompress(body[8 : 8 + compressed_size], size) if layout else None
    if not layout or data is None or len(data) != size:
        raise InputError(f"the compressed data does not hold the {points} points that the header declares")
    columns = {}
    offset = 0
    for field in layout:
        if field.name != _PADDING and field.count:
            values = np.frombuffer(data, field.dtype, points * field.count, offset)
            columns[field.name] = values.reshape(points, field.count) if field.count > 1 else values
        offset += field.size * points
    return columns


def _decode_ascii(body: bytes, fields: list[_Field], points: int) -> Columns:
    lines = tidy_lines(body)
    check_complete(points, len(lines))
    found = len(lines[0].split())
    layout = next((each for each in _layouts(fields) if sum(field.count for field in each) == found), None)
    if layout is None:
        raise InputError(
            f"the header declares {sum(f.count for f in fields)} values a point, but the first has {found}"
        )
    # Small integers may be printed as "1.0" and packed colour as an integer, so only 64-bit integers are read as such.
    parsed = [field if field.dtype.itemsize == 8 else replace(field, dtype=np.dtype("f8")) for field in layout]
    record = [(f"f{number}", field.dtype, (field.count,)) for number, field in enumerate(parsed) if field.count]
    table = np.loadtxt(lines, np.dtype(record), ndmin=1).view(_record_type(parsed))
    columns = {}
    for field in layout:
        if field.name.lower() in PACKED_COLOUR and field.count == 1:
            columns[field.name] = packed_from_text(table[field.name])
            if field.size == 4 and columns[field.name].dtype.kind == "u":
                columns[field.name] = columns[field.name].view(field.dtype)
        elif field.name != _PADDING and field.count:
            columns[field.name] = _narrowed(table[field.name], field.dtype)
    return columns


def _narrowed(values: np.ndarray, declared: np.dtype) -> np.ndarray:
    """The values in their declared type, unless that is an integer type that cannot hold them."""
    with np.errstate(invalid="ignore", over="ignore"):
        narrow = values.astype(declared)
    return narrow if declared.kind == "f" or np.array_equal(narrow, values) else values


_DECODERS: dict[str, Callable[[bytes, list[_Field], int], Columns]] = {
    "ascii": _decode_ascii,
    "binary": _decode_binary,
    "binary_compressed": _decode_compressed,
}


def write(path: Path, labelled: LabelledFile) -> None:
    file = labelled.file
    same_format = isinstance(file.header, PcdHeader)
    header = file.header if same_format else PcdHeader([], _NO_ROTATION)
    columns = labelled.columns(_pack, same_format)
    if not same_format:
        columns |= _single_precision({axis: columns[axis] for axis in "xyz"}, max(file.scale))
    columns = {name: flattened(as_numbers(values), labelled.shape) for name, values in columns.items()}
    height, width = (1, *labelled.shape)[-2:]
    position = np.zeros(3) if file.cloud.viewpoint is None else file.cloud.viewpoint / file.scale
    entries: dict[str, list] = {
        "VERSION": ["0.7"],
        "FIELDS": list(columns),
        "SIZE": [values.itemsize for values in columns.values()],
        "TYPE": [values.dtype.kind.upper() for values in columns.values()],
        "COUNT": [values.shape[1] if values.ndim > 1 else 1 for values in columns.values()],
        "WIDTH": [width],
        "HEIGHT": [height],
        "VIEWPOINT": [f"{value:.15g}" for value in (*position, *header.orientation)],
        "POINTS": [height * width],
        "DATA": ["binary"],
    }
    lines = [f"# {comment}" for comment in header.comments + unit_comments(file.scale, header.comments)]
    lines += [" ".join(map(str, [key, *values])) for key, values in entries.items()]
    with path.open("wb") as stream:
        stream.write("\n".join([*lines, ""]).encode(errors="surrogateescape"))
        to_records(columns, (height * width,)).tofile(stream)


def _pack(rgb: np.ndarray) -> Columns:
    """PCL and RViz expect packed colour to be declared a float."""
    return {"rgb": (rgb @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32)}


def _single_precision(coordinates: Columns, metres_per_unit: float) -> Columns:
    """PCL's point types load float32 alone, so coordinates take that type unless it is too coarse, as for a map."""
    with np.errstate(invalid="ignore", over="ignore"):
        single = {axis: values.astype(np.float32) for axis, values in coordinates.items()}
        errors = (np.abs(single[axis] - values) * metres_per_unit for axis, values in coordinates.items())
        return coordinates if any((error > _SINGLE_PRECISION_TOLERANCE).any() for error in errors) else single
