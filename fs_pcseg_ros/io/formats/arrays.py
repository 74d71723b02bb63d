"""NumPy's NPY and NPZ files."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..cloud_file import Contents
from ..depth.camera import Camera
from ..fields import Columns, columns_of, coordinate_fields, default_names, find_field, split_channels
from .labelled import LabelledFile, as_numbers, is_text, to_records

_LAYOUTS = {3: "x y z", 4: "x y z intensity", 6: "x y z r g b", 7: "x y z r g b label"}


@dataclass(frozen=True)
class NpyHeader:
    """Marks a file as an NPY, which holds nothing besides its points."""


@dataclass(frozen=True)
class NpzHeader:
    """The arrays of an NPZ that are not per-point fields, such as `K` and `pose`."""

    arrays: Columns


def read_npy(path: Path) -> Contents:
    array = np.load(path)
    if array.dtype.names:
        return Contents(columns_of(array), NpyHeader())
    if array.ndim < 2 or array.shape[-1] not in _LAYOUTS:
        raise InputError(f"an array of shape {array.shape} is none of: {', '.join(_LAYOUTS.values())}")
    columns = list(np.moveaxis(array, -1, 0))
    return Contents(dict(zip(default_names(columns, _LAYOUTS) or (), columns, strict=True)), NpyHeader())


def read_npz(path: Path) -> Contents:
    with np.load(path) as file:
        arrays = dict(file)
    xyz = None if find_field(arrays, "x") else _take_coordinates(arrays)
    fields = {} if xyz is None else split_channels("x y z", xyz)
    if np.shape(arrays.get("rgb", 0))[1:][-1:] == (3,):
        fields |= split_channels("r g b", arrays.pop("rgb"))
    elif "rgb_jpeg" in arrays:
        from PIL import Image

        fields |= split_channels("r g b", np.array(Image.open(BytesIO(arrays["rgb_jpeg"].tobytes())).convert("RGB")))

    everything = fields | arrays
    shape = everything[coordinate_fields(everything)[0]].shape
    pose = arrays["pose"] if np.shape(arrays.get("pose", 0)) == (4, 4) else None
    for name in [name for name in arrays if name not in ("pose", "K", "xyz_mm")]:
        if arrays[name].shape[: len(shape)] == shape:
            fields[name] = arrays.pop(name)
    return Contents(fields, NpzHeader(arrays), pose=pose)


def _take_coordinates(arrays: Columns) -> np.ndarray | None:
    if np.shape(arrays.get("xyz", 0))[1:][-1:] == (3,):
        return arrays.pop("xyz")
    if "xyz_mm" in arrays:
        return arrays["xyz_mm"].astype(np.float32) / 1000
    if "depth_mm" in arrays and "K" in arrays:
        depth = arrays["depth_mm"]
        return Camera.pinhole(arrays["K"], depth.shape).unproject(depth / 1000)
    return None


def write_npy(path: Path, labelled: LabelledFile) -> None:
    columns = _columns(labelled, same_format=isinstance(labelled.file.header, NpyHeader))
    with path.open("wb") as stream:  # Given a name, NumPy would add a second suffix to one in capitals.
        np.save(stream, to_records(columns, labelled.shape))


def write_npz(path: Path, labelled: LabelledFile) -> None:
    header = labelled.file.header
    same_format = isinstance(header, NpzHeader)
    arrays: dict[str, Any] = _columns(labelled, same_format)
    for name, parts in (("xyz", coordinate_fields(arrays)), ("rgb", ["r", "g", "b"])):
        if name not in arrays and all(part in arrays for part in parts):
            arrays[name] = np.stack([arrays.pop(part) for part in parts], -1)
    for name, values in header.arrays.items() if same_format else ():
        arrays[f"input_{name}" if name in arrays else name] = values
    if labelled.file.cloud.pose is not None:
        arrays.setdefault("pose", labelled.file.cloud.pose)
    with path.open("wb") as stream:
        np.savez(stream, **arrays)


def _columns(labelled: LabelledFile, same_format: bool) -> Columns:
    """No column stays an array of objects, which NumPy would pickle."""
    columns = labelled.columns(lambda rgb: split_channels("r g b", rgb), same_format)
    for name, values in columns.items():
        if values.dtype == object:
            columns[name] = values.astype(str) if is_text(values) else as_numbers(values)
    return columns
