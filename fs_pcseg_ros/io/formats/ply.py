"""PLY files, through plyfile: point clouds, meshes and Gaussian splats."""

import re
import shutil
import tempfile
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..cloud_file import Contents
from ..errors import check_size
from ..fields import Columns, columns_of, split_channels
from ..units import scale_in_comments, unit_comments
from .ascii_body import tidy_lines
from .labelled import LabelledFile, as_numbers, flattened, is_text, to_records

_LONGEST_HEADER = 1 << 20  # bytes
_END_OF_HEADER = re.compile(rb"(?<=[\r\n])[ \t]*end_header[ \t]*(\r\n|\n|\r|$)")
_REMARKS = (b"comment", b"obj_info")
# PLY has no 64-bit integers, so one is stored as two properties whose names end in these.
_HIGH, _LOW = "_high32", "_low32"


@dataclass(frozen=True)
class PlyHeader:
    """What a PLY file holds besides its vertices."""

    remarks: list[bytes]  # whole `comment` and `obj_info` lines, in whatever encoding they have
    elements: list[Any]  # plyfile's, such as faces, in order; None stands for the vertices


def read(path: Path) -> Contents:
    data, remarks = _parse(path)
    vertices = next((element for element in data if element.name.lower() in ("vertex", "vertices")), None)
    if vertices is None:
        names = ", ".join(element.name for element in data) or "none"
        raise InputError(f"it has no vertex element; its elements are: {names}")
    columns = {name: _stacked(values) for name, values in columns_of(np.array(vertices.data)).items()}
    columns = _join_halves(columns)

    # PCL records an organised cloud's size and viewpoint in a camera element, or its size in obj_info lines.
    comments = [remark.decode(errors="replace") for remark in remarks]
    camera = columns_of(data["camera"].data[0]) if "camera" in data and len(data["camera"]) == 1 else {}
    sizes = dict(re.findall(r"num_(rows|cols) +(\d+)", " ".join(comments)))
    height = int(sizes.get("rows", camera.get("viewporty", 1)))
    width = int(sizes.get("cols", camera.get("viewportx", 0)))
    if height > 1 and height * width == len(vertices):
        columns = {name: values.reshape(height, width, *values.shape[1:]) for name, values in columns.items()}
    position = [camera[name] for name in ("view_px", "view_py", "view_pz") if name in camera]

    header = PlyHeader(remarks, [None if element is vertices else element for element in data])
    viewpoint = np.array(position, float) if len(position) == 3 else None
    return Contents(columns, header, scale_in_comments(comments), viewpoint=viewpoint)


def _parse(path: Path) -> tuple[Any, list[bytes]]:
    """plyfile's data, and the header's remarks.

    plyfile refuses stray white space and any remark that is not ASCII, so it reads a tidied copy. The copy is a real
    file, because plyfile is quick only on what it can map into memory.
    """
    from plyfile import PlyData

    with path.open("rb") as file, tempfile.TemporaryFile() as tidied:
        start = file.read(_LONGEST_HEADER)
        end = _END_OF_HEADER.search(start)
        lines = [line.strip() for line in start[: end.end() if end else 0].removeprefix(BOM_UTF8).splitlines()]
        lines = [line for line in lines if line and not line.startswith(b"#")]
        if end is None or lines[0].lower() != b"ply":
            raise InputError('it has no PLY header, from "ply" to "end_header"')
        remarks = [line for line in lines if line.startswith(_REMARKS)]
        structure = b"\n".join([b"ply", *(b" ".join(line.split()) for line in lines[1:] if line not in remarks), b""])
        for count in re.findall(rb"element vertex (\d+)", structure):
            check_size(int(count))

        tidied.write(re.sub(rb"[\x80-\xff]", b"_", structure))
        file.seek(end.end())
        if b"format ascii" in structure:
            tidied.writelines(line + b"\n" for line in tidy_lines(file.read()))
        else:
            shutil.copyfileobj(file, tidied)
        tidied.seek(0)
        return PlyData.read(tidied), remarks


def _stacked(values: np.ndarray) -> np.ndarray:
    """A list property whose lists are equally long becomes an array field."""
    return np.stack(list(values)) if values.dtype == object and len(set(map(len, values))) == 1 else values


def _join_halves(columns: Columns) -> Columns:
    joined = {}
    for name, values in columns.items():
        whole = name.removesuffix(_HIGH).removesuffix(_LOW)
        if whole in columns or not {whole + _HIGH, whole + _LOW} <= columns.keys():
            joined[name] = values
        elif name.endswith(_HIGH):
            wide = np.dtype(f"{values.dtype.kind}8").type
            joined[whole] = values.astype(wide) << wide(32) | columns[whole + _LOW].astype(wide)
    return joined


def write(path: Path, labelled: LabelledFile) -> None:
    from plyfile import PlyData, PlyElement

    file = labelled.file
    same_format = isinstance(file.header, PlyHeader)
    header = file.header if same_format else _new_header(labelled)
    columns: Columns = {}
    for name, values in labelled.columns(lambda rgb: split_channels("red green blue", rgb), same_format).items():
        uneven_lists = values.dtype == object and not is_text(values)
        columns |= _as_properties(name, flattened(values if uneven_lists else as_numbers(values), labelled.shape))
    lists = {name: values for name, values in columns.items() if values.ndim > 1 or values.dtype == object}
    vertices = PlyElement.describe(
        to_records(columns, (file.cloud.size,)),
        "vertex",
        len_types=dict.fromkeys(lists, "u4"),
        val_types={name: values[0].dtype.str[1:] for name, values in lists.items() if len(values)},
    )
    elements = [vertices if element is None else element for element in header.elements]

    comments = [remark.decode(errors="replace") for remark in header.remarks]
    remarks = header.remarks + [f"comment {comment}".encode() for comment in unit_comments(file.scale, comments)]
    # plyfile writes ASCII alone, so it writes blanks of the same length, and the remarks then take their place.
    remarks = [remark.ljust(len("comment ")) for remark in remarks]
    blanks = ["-" * (len(remark) - len("comment ")) for remark in remarks]
    PlyData(elements, byte_order="<", comments=blanks).write(str(path))
    with path.open("r+b") as stream:
        stream.seek(len(b"ply\nformat binary_little_endian 1.0\n"))
        stream.writelines(remark + b"\n" for remark in remarks)


def _new_header(labelled: LabelledFile) -> PlyHeader:
    """Records an organised cloud's size and its viewpoint as PCL does."""
    from plyfile import PlyElement

    header = PlyHeader(remarks=[], elements=[None])
    if len(labelled.shape) == 2:
        height, width = labelled.shape
        header.remarks.extend([b"obj_info num_cols %d" % width, b"obj_info num_rows %d" % height])
    viewpoint = labelled.file.cloud.viewpoint
    if viewpoint is not None and viewpoint.any():
        position = split_channels("view_px view_py view_pz", viewpoint[None] / labelled.file.scale)
        header.elements.append(PlyElement.describe(to_records(position, (1,)), "camera"))
    return header


def _as_properties(name: str, values: np.ndarray) -> Columns:
    """A 64-bit integer field takes 32 bits if its values fit, and is split in two otherwise."""
    if values.dtype.kind not in "iu" or values.itemsize < 8:
        return {name: values}
    narrow = values.astype(f"{values.dtype.kind}4")
    if np.array_equal(narrow, values):
        return {name: narrow}
    high = (values >> values.dtype.type(32)).astype(narrow.dtype)
    return {name + _HIGH: high, name + _LOW: values.astype(np.uint32)}
