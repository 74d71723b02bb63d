"""KITTI's sweeps, with SemanticKITTI's labels where they lie beside them."""

from pathlib import Path

import numpy as np

from ..errors import InputError


def read_kitti(path: Path) -> dict[str, np.ndarray]:
    size = path.stat().st_size
    if not size or size % 16:
        raise InputError(f"{size} bytes are not KITTI's points of four float32: x y z intensity")
    points = np.fromfile(path, "<f4").reshape(-1, 4)
    # The format has no header. Any other layout puts coordinates or noise where the intensity belongs.
    if not ((points[:, 3] >= 0) & (points[:, 3] <= 65535)).all():
        raise InputError("these are not KITTI's points of four float32: the fourth is not an intensity")
    columns = dict(zip(("x", "y", "z", "intensity"), points.T, strict=True))
    labels = path.absolute().parent.parent / "labels" / f"{path.stem}.label"
    if labels.is_file():
        words = np.fromfile(labels, "<u4")
        if len(words) != len(points):
            raise InputError(f"it has {len(points)} points, and {labels} has {len(words)} labels")
        columns |= {"label": (words & 0xFFFF).astype(np.uint16), "instance": (words >> 16).astype(np.uint16)}
    return columns
