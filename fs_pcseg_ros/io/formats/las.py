"""LAS and LAZ files, through laspy."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..cloud_file import Contents
from ..errors import check_complete, check_size
from ..fields import Columns, read_xyz, split_channels, unused_name
from ..units import METRES, Scale, unit_name
from .labelled import LabelledFile, as_numbers, flattened, split_array
from .las_crs import declared_frame, local_crs_record

_WITH_COLOUR = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}  # the point format that adds colour to each one that has none
_CHUNKED_COMPRESSORS = (2, 3)  # LASzip's; lazrs crashes on the unchunked kind of LASzip 1
_LONGEST_NAME = 32  # bytes, of an extra dimension
_LONGEST_ARRAY = 3
_FINEST_STEP = 1e-4  # m, between the coordinates of a new file
_LARGEST_COORDINATE = 2e9  # steps, within an int32


def read(path: Path) -> Contents:
    import laspy

    with laspy.open(path) as reader:
        header = reader.header
        check_size(header.point_count)
        for record in header.vlrs.get("LasZipVlr") if header.are_points_compressed else ():
            if record.record_data[0] not in _CHUNKED_COMPRESSORS:
                raise InputError("it is compressed in the way of LASzip 1; `laszip` converts it to a current LAZ")
        points = _read_points(reader)
    check_complete(header.point_count, len(points))
    # X, Y and Z are the stored integers. x, y and z are those integers scaled and offset.
    names = [name.lower() if name in ("X", "Y", "Z") else name for name in header.point_format.dimension_names]
    fields = {name: np.asarray(points[name]) for name in names}
    scale: Scale | InputError
    try:
        scale, pose = declared_frame(header, fields)
    except InputError as error:
        scale, pose = error, None
    return Contents(fields, header, scale, pose, withheld=fields["withheld"].astype(bool))


def _read_points(reader: Any) -> Any:
    try:
        return reader.read().points
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # lazrs is Rust, and its panics are not Exceptions.
            raise
        raise InputError(f"the compressed points are damaged: {error}") from error


def write(path: Path, labelled: LabelledFile) -> None:
    import laspy

    same_format = isinstance(labelled.file.header, laspy.LasHeader)
    columns = labelled.columns(lambda rgb: split_channels("red green blue", rgb * np.uint16(257)), same_format)
    columns = {name: flattened(as_numbers(values), labelled.shape) for name, values in columns.items()}
    if same_format:
        header = _copy_header(labelled.file.header, needs_colour=labelled.painted)
    else:
        columns = _withhold(columns, labelled.file.cloud.valid.ravel())
        header = _new_header(read_xyz(columns), labelled.file.scale)
    columns = _add_dimensions(header, columns, labelled)

    points = laspy.ScaleAwarePointRecord.zeros(labelled.file.cloud.size, header=header)
    for name, values in columns.items() if len(points) else ():
        points[name] = values
    # A header's text is often in some local encoding, and "ignore" writes such bytes back as they are.
    with laspy.open(path, "w", header=header, encoding_errors="ignore") as writer:
        writer.write_points(points)
        if header.evlrs:
            writer.write_evlrs(header.evlrs)


def _copy_header(source: Any, needs_colour: bool) -> Any:
    """The input's header and records, without its extra dimensions."""
    import laspy
    from laspy.header import Version

    if source.global_encoding.waveform_data_packets_internal:
        raise InputError("the input's waveforms cannot be copied into another LAS file; choose another format")
    header = deepcopy(source)
    # COPC's index holds byte offsets into the old file, so the output is a plain LAZ.
    for records in filter(None, (header.vlrs, header.evlrs)):
        records[:] = [record for record in records if record.user_id not in ("copc", "laszip encoded")]
    point_format = source.point_format.id
    if needs_colour:
        point_format = _WITH_COLOUR.get(point_format, point_format)
    oldest = Version(1, 1) if point_format < 2 else Version(1, 2)
    header.set_version_and_point_format(max(source.version, oldest), laspy.PointFormat(point_format))
    return header


def _withhold(columns: Columns, valid: np.ndarray) -> Columns:
    """LAS has no NaN. A point with no return keeps its place in the order, flagged as withheld, on a valid point."""
    if valid.all():
        return columns
    moved = {axis: np.where(valid, columns[axis], columns[axis][valid][:1].sum()) for axis in "xyz"}
    return columns | moved | {"withheld": np.where(valid, columns.get("withheld", 0), 1)}


def _new_header(xyz: np.ndarray, scale: Scale) -> Any:
    import laspy

    header = laspy.LasHeader(point_format=7, version="1.4")
    if len(xyz):
        header.offsets = np.round((xyz.min(0).astype(float) + xyz.max(0)) / 2)
    reach = np.abs(xyz - header.offsets).max(0, initial=1e-9)
    finest = np.floor(np.log10(_FINEST_STEP / np.array(scale)))
    header.scales = 10 ** np.maximum(finest, np.ceil(np.log10(reach / _LARGEST_COORDINATE)))
    if scale != METRES and unit_name(scale):
        header.vlrs.append(local_crs_record(scale))
        header.global_encoding.wkt = True
    return header


def _add_dimensions(header: Any, columns: Columns, labelled: LabelledFile) -> Columns:
    """Adds an extra dimension for each column that has no standard one. Returns the columns by dimension."""
    import laspy

    standard = {dimension.name: dimension for dimension in header.point_format.standard_dimensions}
    source = labelled.file.header
    originals = {}
    if isinstance(source, laspy.LasHeader):
        originals = {dimension.name: dimension for dimension in source.point_format.extra_dimensions}

    placed: Columns = {}
    extras = []
    for name, values in columns.items():
        if name in ("x", "y", "z"):
            placed[name] = values
        elif name in standard and _fits(values, standard[name]):
            placed[name] = values.astype(standard[name].dtype or np.uint8)  # Bit fields have no type.
        elif name in originals and f"input_{name}" not in columns:
            placed[name] = values
            extras.append(_described_like(name, originals[name]))
        else:
            name = f"input_{name}" if name in standard else name
            too_long = values.ndim > 1 and values.shape[1] > _LONGEST_ARRAY and values.dtype != np.uint8
            for part, part_values in (split_array(name, values) if too_long else {name: values}).items():
                short = part if len(part) <= _LONGEST_NAME else unused_name(part[: _LONGEST_NAME - 4], placed)
                placed[short] = part_values
                extras.append(laspy.ExtraBytesParams(short, np.dtype((part_values.dtype, part_values.shape[1:]))))
    header.add_extra_dims(extras)
    return placed


def _described_like(name: str, dimension: Any) -> Any:
    import laspy

    return laspy.ExtraBytesParams(
        name, dimension.dtype, description=dimension.description, offsets=dimension.offsets, scales=dimension.scales
    )


def _fits(values: np.ndarray, dimension: Any) -> bool:
    if values.ndim > 1:
        return False
    if dimension.dtype is not None and dimension.dtype.kind == "f":
        return values.dtype.kind == "f"
    return bool(((values % 1 == 0) & (values >= dimension.min) & (values <= dimension.max)).all())
