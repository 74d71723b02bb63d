"""Labelled clouds as files. They keep the input's points, order and fields, and gain `label` and `confidence`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.staging import staged
from ..segmentation import Segmentation
from .fields import NEEDED
from .files import CloudFile
from .palette import paint_labels, unpack_colours

_Columns = dict[str, np.ndarray]


def write_cloud(path: str | Path, file: CloudFile, result: Segmentation, paint: bool = False) -> None:
    """The suffix picks the format. With `paint`, or if the cloud has no colour, points take their classes' colours."""
    path = Path(path)
    writer = _WRITERS[check_format(path)]
    rgb = file.cloud.rgb
    if paint or rgb is None:
        rgb = unpack_colours(paint_labels(result.labels, rgb))
    columns = dict(zip("xyz", np.moveaxis(file.cloud.xyz, -1, 0), strict=True))
    columns |= {"label": result.labels.astype(np.uint32), "confidence": result.confidence}
    for name, values in file.fields.items():
        if name.lower() not in NEEDED and values.shape == file.cloud.shape and values.dtype.kind in "fiub":
            name = re.sub(r"\W", "_", name, flags=re.ASCII)
            while name.lower() in columns:  # such as the input's own labels
                name = f"input_{name}"
            columns[name] = values.astype(np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="))
    with staged(path) as partial:
        writer(partial, columns, rgb, file)


def check_format(path: Path) -> str:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: unknown kind of file; these can be written: {' '.join(_WRITERS)}")
    return path.suffix.lower()


def _records(columns: _Columns, colour: _Columns) -> np.ndarray:
    """The colour follows the coordinates, where other programs look for it."""
    ordered = {axis: columns[axis] for axis in "xyz"} | colour | columns
    return np.rec.fromarrays(list(ordered.values()), [(name, v.dtype) for name, v in ordered.items()]).view(np.ndarray)


def _channels(names: str, rgb: np.ndarray) -> _Columns:
    return dict(zip(names.split(), np.moveaxis(rgb, -1, 0), strict=True))


def _write_pcd(path: Path, columns: _Columns, rgb: np.ndarray, file: CloudFile) -> None:
    from pypcd4 import Encoding, MetaData, PointCloud

    records = _records(columns, {"rgb": (rgb @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32)})
    kinds, (height, width) = [records.dtype[name] for name in records.dtype.names or ()], (1, *records.shape)[-2:]
    viewpoint = (0, 0, 0) if file.cloud.viewpoint is None else file.cloud.viewpoint
    header = MetaData.model_validate(
        {
            "fields": records.dtype.names,
            "size": [kind.itemsize for kind in kinds],
            "type": [kind.kind.upper() for kind in kinds],
            "count": [1] * len(kinds),
            "points": records.size,
            "width": width,
            "height": height,
            "viewpoint": (*viewpoint, 1, 0, 0, 0),
        }
    )
    PointCloud(header, records.ravel()).save(path, Encoding.BINARY)


def _write_ply(path: Path, columns: _Columns, rgb: np.ndarray, file: CloudFile) -> None:
    from plyfile import PlyData, PlyElement

    # PLY has no 64-bit integers. Rows are recorded as PCL records them.
    columns = {n: v.astype(np.float64) if v.itemsize == 8 or v.dtype == np.float16 else v for n, v in columns.items()}
    records = _records(columns, _channels("red green blue", rgb))
    rows = [f"num_cols {records.shape[1]}", f"num_rows {len(records)}"] if records.ndim == 2 else []
    PlyData([PlyElement.describe(records.ravel(), "vertex")], obj_info=rows).write(path)


def _write_las(path: Path, columns: _Columns, rgb: np.ndarray, file: CloudFile) -> None:
    """LAS has no rows and no way to say "no return", so those points are left out."""
    import laspy

    kept = np.isfinite(file.cloud.xyz).all(-1)
    columns = {
        name: values[kept]
        for name, values in (columns | _channels("red green blue", 257 * rgb.astype(np.uint16))).items()
    }
    if source := file.las_header:  # its scale, offset and coordinate system stay
        with_colour = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}.get(source.point_format.id, source.point_format.id)
        header = laspy.LasHeader(point_format=with_colour, version=str(max(source.version, (1, 2))))
        header.scales, header.offsets, header.global_encoding = source.scales, source.offsets, source.global_encoding
        header.vlrs, header.evlrs = [v for v in source.vlrs if v.user_id == "LASF_Projection"], source.evlrs
    else:
        header = laspy.LasHeader(point_format=7, version="1.4")
        xyz = file.cloud.xyz[kept]
        header.offsets = np.round(xyz.mean(0)) if len(xyz) else np.zeros(3)
        header.scales = np.full(3, 1e-4 if np.abs(xyz - header.offsets).max(initial=0) < 2e5 else 1e-2)
    standard = {*header.point_format.dimension_names, *"xyz"}
    for name in [name for name in columns if name in standard - NEEDED and not source]:
        if not _fits(columns[name], header.point_format.dimension_by_name(name)):
            columns[f"input_{name}"] = columns.pop(name)
    header.add_extra_dims([laspy.ExtraBytesParams(n[:32], v.dtype) for n, v in columns.items() if n not in standard])
    points = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(int(kept.sum()), header=header))
    for name, values in columns.items():
        points[name[:32]] = values
    points.write(path)


def _fits(values: np.ndarray, dimension: Any) -> bool:
    whole = (dimension.dtype is not None and dimension.dtype.kind == "f") or bool((values % 1 == 0).all())
    return whole and bool(((values >= dimension.min) & (values <= dimension.max)).all())


def _write_npy(path: Path, columns: _Columns, rgb: np.ndarray, file: CloudFile) -> None:
    with path.open("wb") as stream:  # given a name, NumPy would add a second suffix to one in capitals
        np.save(stream, _records(columns, _channels("r g b", rgb)))


def _write_npz(path: Path, columns: _Columns, rgb: np.ndarray, file: CloudFile) -> None:
    arrays: dict[str, Any] = {name: values for name, values in columns.items() if name not in NEEDED}
    arrays |= {} if file.cloud.pose is None else {"pose": file.cloud.pose}
    with path.open("wb") as stream:
        np.savez(stream, xyz=file.cloud.xyz, rgb=rgb, **arrays)


def _write_text(path: Path, columns: _Columns, rgb: np.ndarray, file: CloudFile) -> None:
    records = _records(columns, _channels("r g b", rgb)).ravel()
    separator, names = "," if path.suffix.lower() == ".csv" else " ", records.dtype.names or ()
    formats = [
        "%d" if records.dtype[n].kind != "f" else "%.9g" if records.dtype[n].itemsize < 8 else "%.15g" for n in names
    ]
    np.savetxt(path, records, formats, separator, header=separator.join(names), comments="")


_WRITERS: dict[str, Callable[[Path, _Columns, np.ndarray, CloudFile], None]] = {
    ".pcd": _write_pcd,
    ".ply": _write_ply,
    ".las": _write_las,
    ".laz": _write_las,
    ".npy": _write_npy,
    ".npz": _write_npz,
    ".xyz": _write_text,
    ".txt": _write_text,
    ".csv": _write_text,
}
WRITABLE = tuple(_WRITERS)
