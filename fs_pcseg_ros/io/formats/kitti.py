"""Lidar sweeps as bare float32: KITTI's, with SemanticKITTI's labels where they lie beside them, and nuScenes'."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from ..cloud_file import Contents
from ..errors import check_size
from ..fields import Columns

_KITTI = ("x", "y", "z", "intensity")
_NUSCENES = ("x", "y", "z", "intensity", "ring")
_MOST_INTENSITY = 65535
_MOST_RINGS = 256


def read(path: Path) -> Contents:
    size = path.stat().st_size
    check_size(size // (4 * len(_NUSCENES)))
    values = np.fromfile(path, "<f4")
    # The format has no header, so the values must bear a layout out. Rings are the stricter test, and go first.
    layouts = (_NUSCENES,) if path.name.lower().endswith(".pcd.bin") else (_NUSCENES, _KITTI)
    for names in layouts:
        if size % (4 * len(names)) == 0:
            columns = dict(zip(names, values.reshape(-1, len(names)).T, strict=True))
            if _is_plausible(columns):
                return Contents(columns | _labels(path, len(columns["x"])))
    raise InputError(
        "these are not KITTI's points of four float32 (x y z intensity), nor nuScenes' of five (x y z intensity ring)"
    )


def _is_plausible(columns: Columns) -> bool:
    """A wrong layout puts coordinates or noise where the intensity and the ring belong."""
    intensity = columns["intensity"]
    ring = columns.get("ring", np.zeros(1))
    has_rings = ((ring >= 0) & (ring < _MOST_RINGS) & (ring == np.trunc(ring))).all()
    return bool(has_rings and ((intensity >= 0) & (intensity <= _MOST_INTENSITY)).all())


def _labels(sweep: Path, points: int) -> Columns:
    path = sweep.absolute().parent.parent / "labels" / f"{sweep.stem}.label"
    if not path.is_file():
        return {}
    words = np.fromfile(path, "<u4")
    if len(words) != points:
        raise InputError(f"it has {points} points, and {path} has {len(words)} labels")
    return {"label": (words & 0xFFFF).astype(np.uint16), "instance": (words >> 16).astype(np.uint16)}
