"""Point cloud files, each format through the library that its users know."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, replace
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from .errors import reading
from .fields import cloud_from_fields
from .kitti import read_kitti
from .text import read_text

_Columns = dict[str, np.ndarray]
_LABEL_FIELDS = ("label", "labels", "scalar_label", "class", "classification", "scalar_classification")


@dataclass(frozen=True)
class CloudFile:
    cloud: Cloud
    fields: _Columns  # every column in the file, such as `label`, in the cloud's shape
    las_header: Any = None  # it holds the coordinate system

    def labels(self, field: str | None = None) -> np.ndarray:
        """The file's own labels, from `field` or one of the usual ones. Points that are no returns get another's."""
        columns = {name.lower(): values for name, values in self.fields.items()}
        wanted = (field.lower(),) if field else _LABEL_FIELDS
        if (name := next((name for name in wanted if name in columns), None)) is None:
            raise InputError(
                f"there is no {wanted[0]} field among {', '.join(self.fields)}; --label-field names another"
            )
        labels, valid = columns[name], self.cloud.valid
        if labels.shape != valid.shape or labels.dtype.kind not in "fiub" or (labels[valid] % 1 != 0).any():
            raise InputError(f"the {name} field must hold a whole number for each point")
        return np.where(valid, labels, labels[valid][:1].sum()).astype(np.int64)


def _file(fields: _Columns, viewpoint: np.ndarray | None = None, pose: np.ndarray | None = None) -> CloudFile:
    return CloudFile(cloud_from_fields(fields, viewpoint, pose), fields)


def read_cloud(path: str | Path) -> CloudFile:
    """Read a PCD, PLY, LAS, NumPy, text or KITTI file. One that cannot be understood raises InputError."""
    path = Path(path)
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: unknown kind of file; these can be read: {' '.join(_READERS)}")
    with reading(path):
        return reader(path)


def _columns(records: np.ndarray) -> _Columns:
    return {name: records[name] for name in records.dtype.names or ()}


def _opened(path: Path, text_marker: bytes) -> BinaryIO:
    """The libraries stumble over stray spaces, blank lines and comments in other scripts, so text loses those first."""
    with path.open("rb") as file:
        start = file.read(1 << 14)
    if not start:
        raise InputError("the file is empty")
    if not re.search(text_marker, start):
        return path.open("rb")
    lines = (b" ".join(line.split()) for line in path.read_bytes().removeprefix(BOM_UTF8).splitlines())
    return BytesIO(b"".join(line + b"\n" for line in lines if line and not line.startswith((b"#", b"comment"))))


def _read_pcd(path: Path) -> CloudFile:
    from pypcd4 import PointCloud

    with _opened(path, rb"DATA\s+ascii") as stream:
        file = PointCloud.from_fileobj(cast(BufferedReader, stream))
    header, records = file.metadata, np.atleast_1d(file.pc_data)
    if len(records) != header.points:
        raise InputError(f"the header declares {header.points} points, but the file holds {len(records)}")
    if header.height > 1 and header.height * header.width == len(records):
        records = records.reshape(header.height, header.width)
    columns = _columns(records)
    # Some programs print the packed colour as an integer, yet declare it a float. Real packed floats are never whole.
    rgb = columns.get("rgb")
    if rgb is not None and rgb.dtype.kind == "f" and ((rgb >= 0) & (rgb < 1 << 24) & (rgb == np.trunc(rgb))).all():
        columns["rgb"] = rgb.astype(np.uint32)
    return _file(columns, np.array(header.viewpoint[:3]))


def _read_ply(path: Path) -> CloudFile:
    from plyfile import PlyData

    with _opened(path, rb"format\s+ascii") as stream:
        file = PlyData.read(stream)
    records = np.array(file["vertex"].data)
    sizes = dict(re.findall(r"num_(rows|cols) (\d+)", " ".join(file.obj_info)))  # as PCL records an organised cloud
    shape = int(sizes.get("rows", 1)), int(sizes.get("cols", 0))
    return _file(_columns(records.reshape(shape) if shape[0] > 1 and shape[0] * shape[1] == len(records) else records))


def _read_las(path: Path) -> CloudFile:
    import laspy

    file = laspy.read(path)
    if len(file.points) != file.header.point_count:
        raise InputError(f"the header declares {file.header.point_count} points, but the file holds {len(file.points)}")
    # X, Y and Z are the stored integers; x, y and z are metres.
    names = [name.lower() if name in ("X", "Y", "Z") else name for name in file.point_format.dimension_names]
    return replace(_file({name: np.asarray(file[name]) for name in names}), las_header=file.header)


def _read_npy(path: Path) -> CloudFile:
    array = np.load(path)
    if array.dtype.names:
        return _file(_columns(array))
    layouts = {3: "x y z", 4: "x y z intensity", 6: "x y z r g b", 7: "x y z r g b label"}
    if array.ndim < 2 or array.shape[-1] not in layouts:
        raise InputError(f"an array of shape {array.shape} is none of: {', '.join(layouts.values())}")
    return _file(dict(zip(layouts[array.shape[-1]].split(), np.moveaxis(array, -1, 0), strict=True)))


def _read_npz(path: Path) -> CloudFile:
    with np.load(path) as file:
        columns = dict(file)
    if "xyz_mm" in columns:
        columns["xyz"] = columns.pop("xyz_mm").astype(np.float32) / 1000
    if "depth_mm" in columns and "K" in columns:
        columns["xyz"] = _unproject(columns.pop("depth_mm"), columns.pop("K"))
    if "rgb_jpeg" in columns:
        from PIL import Image

        columns["rgb"] = np.array(Image.open(BytesIO(columns.pop("rgb_jpeg").tobytes())).convert("RGB"))
    for name in ("xyz", "rgb"):
        if name in columns and columns[name].ndim > 1 and columns[name].shape[-1] == 3:
            columns.update(zip(name, np.moveaxis(columns.pop(name), -1, 0), strict=True))
    pose = columns.pop("pose") if np.shape(columns.get("pose", 0)) == (4, 4) else None
    return _file(columns, pose=pose)


def _unproject(depth_mm: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
    """An organised cloud in the optical frame. A depth of 0 is no return."""
    z = np.where(depth_mm > 0, depth_mm / 1000, np.nan)
    row, column = np.indices(z.shape)
    (fx, _, cx), (_, fy, cy), _ = intrinsics
    return np.stack([(column - cx) / fx * z, (row - cy) / fy * z, z], -1).astype(np.float32)


_READERS: dict[str, Callable[[Path], CloudFile]] = {
    ".pcd": _read_pcd,
    ".ply": _read_ply,
    ".las": _read_las,
    ".laz": _read_las,
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".bin": lambda path: _file(read_kitti(path)),
    **dict.fromkeys((".xyz", ".pts", ".csv", ".txt"), lambda path: _file(read_text(path))),
}
SUFFIXES = tuple(_READERS)
