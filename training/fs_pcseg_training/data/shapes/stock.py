"""Chooses a model for each thing that a place asks for, and casts rays at it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.scenes import CATEGORIES
from fs_pcseg_ros.scenes.kit import Kit
from fs_pcseg_ros.scenes.things import MACHINES, TRINKETS
from fs_pcseg_ros.scenes.world import Thing, from_primitives

from ...documents import read_yaml
from .catalogue import Model, load_models

_PATTERNS = Path(__file__).parents[1] / "lists" / "shapes.yaml"
_FEW = 3  # A category with so many models gets half of its share, lest they be learned by heart.
_STRETCH = 0.12  # Each side of a model varies by up to this share.

# The lengths, in metres, that suit the generator's categories. The catalogue also has toy cars and ficus trees.
_LENGTHS = {"plant": (0.1, 2.0), "bicycle": (1.1, 2.2), "truck": (4.0, 15.0), "lamp": (0.2, 2.0)}

# A model that is a kind of its own stands in for these categories, if it has such a length.
_STAND_INS = (
    (TRINKETS, 0.07, 0.35),
    (("appliance",), 0.3, 0.65),
    (MACHINES, 0.45, 2.3),
)
_LONGEST_ON_A_WALL = 1.3  # m
_MISS = 1e30  # Embree gives a ray that hits nothing a longer distance than this.


class CastMesh:
    """A model as the ray caster takes it. Its tree of triangles is built once, and serves every copy."""

    def __init__(self, model: Model, label: str) -> None:
        self.model = model
        self.label = label

    def distances(self, start: np.ndarray, rays: np.ndarray) -> np.ndarray:
        starts = np.tile(start, (len(rays), 1))
        distances = self._tree.run(starts, np.ascontiguousarray(rays), query="DISTANCE")
        return np.where(distances < _MISS, distances, np.inf)

    @cached_property
    def _tree(self) -> Any:
        try:
            from embreex.mesh_construction import TriangleMesh
            from embreex.rtcore_scene import EmbreeScene
        except ImportError as error:
            raise InputError(f"modelled shapes need Embree, from the extra `shapes` ({error})") from error
        tree = EmbreeScene()
        TriangleMesh(tree, self.model.vertices, self.model.faces.astype(np.int32))
        return tree


class Stock:
    """A `Maker` that takes a model with the chance `share`, wherever it has one, and else builds from primitives."""

    def __init__(self, models: Sequence[Model], share: float, relabel: Sequence[tuple[str, str]] = ()) -> None:
        self._share = share
        self._meshes: dict[str, list[CastMesh]] = defaultdict(list)
        catalogue = read_yaml(_PATTERNS)
        categories, labels = catalogue["categories"].items(), [*relabel, *catalogue["labels"].items()]
        for model in models:
            category = _first_match(categories, model)
            mesh = CastMesh(model, _first_match(labels, model) or category or model.name)
            for place in _places_of(model, category):
                self._meshes[place].append(mesh)
        own_kinds = {mesh.label for meshes in self._meshes.values() for mesh in meshes} - set(CATEGORIES)
        self.labels = (*CATEGORIES, "cyclist", *sorted(own_kinds))

    def __call__(self, category: str, kit: Kit) -> None:
        count = len(self._meshes.get(category, ()))
        if kit.maybe(self._share * count / (count + _FEW)):
            self.add(category, kit)
        else:
            from_primitives(category, kit)

    def add(self, category: str, kit: Kit, at: tuple[float, ...] = (0, 0, 0)) -> None:
        mesh = kit.pick(*self._meshes[category])
        kit.mesh(mesh, tuple(mesh.model.size * (1 + kit.rng.uniform(-_STRETCH, _STRETCH, 3))), at)


@cache
def full_stock(share: float, relabel: tuple[tuple[str, str], ...] = ()) -> Stock:
    return Stock(load_models(), share, relabel)


def label_of(thing: Thing) -> str:
    labels = [solid.mesh.label for solid in thing.solids if solid.mesh]
    return "cyclist" if labels == ["bicycle", "person"] else next(iter(labels), thing.category)


def _first_match(patterns: Iterable[tuple[str, str]], model: Model) -> str | None:
    return next((name for name, pattern in patterns if re.fullmatch(pattern, model.name)), None)


def _places_of(model: Model, category: str | None) -> list[str]:
    """The categories that the model may be taken for."""
    length = model.size.max()
    if category:
        shortest, longest = _LENGTHS.get(category, (0, np.inf))
        return [category] if category != "unused" and shortest < length < longest else []
    if model.hangs:
        return ["wall_box"] if length < _LONGEST_ON_A_WALL else []
    return [name for names, shortest, longest in _STAND_INS if shortest < length < longest for name in names]
