"""The taught classes as the pipeline takes them: ready to match, each at the voxel sizes that suit it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..geometry.scene import ROOM_VOXEL_SIZE, VOXEL_SIZES
from ..models.interface import Matcher
from .grouping.traits import Traits


def finest_affordable(scene_voxel_size: float) -> float:
    """How far a scene may be refined for the sake of a small thing. A whole room at 1 cm would be far too slow."""
    if scene_voxel_size > ROOM_VOXEL_SIZE:
        return ROOM_VOXEL_SIZE
    return max(scene_voxel_size / 2, min(scene_voxel_size, VOXEL_SIZES[0]))


@dataclass(frozen=True)
class TaughtClass:
    name: str
    voxel_sizes: tuple[float, ...]  # at which its examples are encoded, ascending
    coarsest: float  # the largest voxel size that still shows it well
    specific: bool = False  # it is one product, and not a kind of thing
    surface: bool = False  # it is a floor or a wall, which is not cut into objects
    objects: tuple[Traits, ...] = ()  # that its examples mark
    corrections: tuple[Traits, ...] = ()  # the objects that it was told it is not
    needs_colour: bool = False  # all of its examples are photos
    mesh_views: Mapping[float, tuple[Traits, ...]] = field(default_factory=dict)  # of its meshes, by voxel size

    @property
    def has_objects(self) -> bool:
        return bool(self.objects) and not self.surface

    def voxel_size_in(self, scene_voxel_size: float) -> float:
        """The size at which to look for the class in a scene. Other classes have no say in it."""
        finest = finest_affordable(scene_voxel_size)
        affordable = [size for size in self.voxel_sizes if size >= finest] or [self.voxel_sizes[-1]]
        wanted = min(scene_voxel_size, self.coarsest)
        return max((size for size in affordable if size <= wanted), default=affordable[0])


@dataclass(frozen=True, eq=False)
class Matchers:
    """An immutable snapshot of a support set. A frame holds one, and so sees a whole change or none of it."""

    classes: Mapping[int, TaughtClass]  # by id, ascending
    by_voxel_size: Mapping[float, Matcher]  # each has a column for every class in `ids_at` that size

    @property
    def names(self) -> dict[int, str]:
        return {class_id: taught.name for class_id, taught in self.classes.items()}

    def ids_at(self, voxel_size: float) -> list[int]:
        return [class_id for class_id, taught in self.classes.items() if voxel_size in taught.voxel_sizes]

    def plan(self, scene_voxel_size: float) -> dict[float, list[int]]:
        """The ids of the classes to look for at each voxel size, finest first."""
        plan = defaultdict(list)
        for class_id, taught in self.classes.items():
            plan[taught.voxel_size_in(scene_voxel_size)].append(class_id)
        return dict(sorted(plan.items()))
