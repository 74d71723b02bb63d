"""Teaching from a mesh, by showing it to a simulated depth camera."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..io.meshes import Surface
from ..segmenter import Segmenter
from ..support.example import MESH, check_class_name
from ..support.teach import LEAST_POINTS, TeachResult, TooSmallError
from .resting import resting_ups, standing_ups
from .staging import COPIES, LARGEST_ON_A_TABLE, MESH_INSTANCE, stage

_VIEWS = 8
_POSES = _VIEWS * COPIES
_SIZES = 0.02, 6.0  # m
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # between poses, so that any run of them sees all sides


def teach_mesh(
    segmenter: Segmenter, class_name: str, mesh: Surface, *, up: ArrayLike | None = None, specific: bool = False
) -> list[TeachResult]:
    """Teach a class from a mesh, as `read_mesh` gives it. Returns an example for each view of it.

    Args:
        up: the mesh's direction that always points up, such as (0, 1, 0). Without it, the thing may lie in any way.
        specific: the class is this very product, and not others like it.
    """
    check_class_name(class_name)
    size = float(mesh.size.max())
    if not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(
            f"the mesh would be {size:,.4g} m long, and must be from {_SIZES[0]:g} to {_SIZES[1]:g} m; "
            "name the unit of its coordinates, as in --unit mm"
        )
    if up is not None and not (np.shape(up) == (3,) and 0 < np.linalg.norm(np.asarray(up)) < np.inf):
        raise InputError(f"up must be a direction, such as (0, 1, 0), not {up!r}")
    rng = np.random.default_rng(0)
    ups = _likely_ups(mesh, rng) if up is None else np.tile(up, (_POSES, 1))
    yaws = _GOLDEN_ANGLE * np.arange(_POSES)
    examples = []
    for view in range(_VIEWS):
        scene = stage(mesh, ups[view::_VIEWS], yaws[view::_VIEWS], rng)
        mask = scene.instance == MESH_INSTANCE
        if mask.sum() < LEAST_POINTS:
            continue
        try:
            examples.append(
                segmenter.teach(class_name, scene.cloud, mask=mask, exhaustive=True, specific=specific, medium=MESH)
            )
        except TooSmallError:
            continue  # from another side it may show enough
    if not examples:
        raise InputError("the mesh is too small or too thin for a depth camera to see")
    return examples


def _likely_ups(mesh: Surface, rng: np.random.Generator) -> np.ndarray:
    """A small thing lies as it falls. A large one mostly stands as it was modelled."""
    standing = standing_ups(mesh.xyz, rng) if mesh.size.max() >= LARGEST_ON_A_TABLE else []
    if not standing:
        return resting_ups(mesh.xyz, _POSES, rng)
    return np.vstack([np.resize(standing, (_POSES - _VIEWS, 3)), resting_ups(mesh.xyz, _VIEWS, rng)])
