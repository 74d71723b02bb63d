"""Reading meshes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .errors import reading
from .units import scale_of

MESHES = (".obj", ".stl", ".ply", ".gltf", ".glb")
MAX_BYTES = 200_000_000
_SAMPLES = 250_000  # several for each pixel that a simulated camera gives the thing


@dataclass(frozen=True)
class Surface:
    """A mesh as points that cover it densely and evenly."""

    xyz: NDArray[np.float32]  # (n, 3) in metres
    normals: NDArray[np.float32]  # (n, 3), which may point to either side
    rgb: NDArray[np.uint8] | None  # (n, 3); None if the mesh does not say how the thing looks

    @property
    def size(self) -> np.ndarray:
        """(3,) metres along the mesh's own axes."""
        return np.ptp(self.xyz, axis=0)


def read_mesh(path: str | Path, unit: str | None = None) -> Surface:
    """Read an OBJ, STL, PLY or glTF file whose coordinates are in `unit`, or else in metres."""
    import trimesh

    path = Path(path)
    metres = scale_of(unit or "m")[0]
    with reading(path):
        if path.suffix.lower() not in MESHES:
            raise InputError(f"a mesh is one of {' '.join(MESHES)}")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it has {path.stat().st_size:,} bytes, and the limit is {MAX_BYTES:,}; simplify it")
        placed = trimesh.load_scene(path, process=False).dump()
        parts = [part for part in placed if isinstance(part, trimesh.Trimesh) and len(part.faces)]
        area = sum(part.area for part in parts)
        if not np.isfinite(area):
            raise InputError("some of its vertices are NaN or infinite")
        if not area:
            raise InputError("it has no faces that cover any area")
        rng = np.random.default_rng(0)
        samples = [_sample(part, round(_SAMPLES * part.area / area), rng) for part in parts if part.area]
        xyz, normals, rgb = (np.concatenate(column) for column in zip(*samples, strict=True))
    # One flat colour is a CAD program's default, and not the thing's own.
    is_painted = (rgb != rgb[0]).any()
    centred = metres * (xyz - xyz.mean(0))
    return Surface(centred.astype(np.float32), normals.astype(np.float32), rgb if is_painted else None)


def _sample(part: Any, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Random points on a `trimesh.Trimesh`, with their normals and colours."""
    faces = np.repeat(np.arange(len(part.faces)), rng.multinomial(count, part.area_faces / part.area))
    corners, weights = part.faces[faces], rng.dirichlet(np.ones(3), count)

    def interpolated(by_vertex: np.ndarray) -> np.ndarray:
        return np.einsum("nc,ncd->nd", weights, np.asarray(by_vertex)[corners])

    visual = part.visual
    if visual.kind == "texture":
        rgb = _texture_colours(visual, None if visual.uv is None else interpolated(visual.uv))
    else:
        rgb = interpolated(visual.vertex_colors).round() if visual.kind == "vertex" else visual.face_colors[faces]
    return interpolated(part.vertices), part.face_normals[faces], np.broadcast_to(rgb[..., :3], (count, 3)).astype("u1")


def _texture_colours(visual: Any, uv: np.ndarray | None) -> np.ndarray:
    colours = None if uv is None else visual.material.to_color(uv)
    return np.asarray(visual.material.main_color if colours is None else colours)
