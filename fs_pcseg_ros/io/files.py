"""Reading point cloud files."""

from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from .cloud_file import CloudFile, Contents
from .errors import reading
from .formats import arrays, kitti, las, pcd, ply, text

__all__ = ["SUFFIXES", "CloudFile", "read_cloud"]

_READERS: dict[str, Callable[[Path], Contents]] = {
    ".pcd": pcd.read,
    ".ply": ply.read,
    ".las": las.read,
    ".laz": las.read,
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".bin": kitti.read,
    **dict.fromkeys((".xyz", ".xyzi", ".xyzn", ".xyzrgb", ".pts", ".asc", ".csv", ".tsv", ".txt"), text.read),
}
SUFFIXES = tuple(_READERS)


def read_cloud(path: str | Path, *, unit: str | None = None, up: str | None = None) -> CloudFile:
    """Read a PCD, PLY, LAS, NumPy, text, KITTI or nuScenes file. One that cannot be understood raises `InputError`.

    Args:
        path: the file. Its suffix gives the format.
        unit: of its coordinates, such as "mm" or "ft". The default is what the file declares, or else metres.
        up: the axis that points up, such as "y" or "-z". The default is what the file declares, or else an estimate.
    """
    path = Path(path)
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path}: unknown kind of file; these can be read: {' '.join(SUFFIXES)}")
    with reading(path):
        if not path.stat().st_size:
            raise InputError("the file is empty")
        return reader(path).to_file(unit, up)
