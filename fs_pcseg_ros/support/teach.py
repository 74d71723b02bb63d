"""Teaching: from a mask, a box, clicks or a cut-out to a stored example. Every interface comes through here."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..pipeline.encoded import Encoded
from ..pipeline.matchers import Matchers
from ..pipeline.pipeline import Pipeline
from .clicks import select_clicked
from .example import Example, SupportInfo
from .scale import aligned_points, count_voxels, teaching_voxel_size
from .selection import Box, check_mask, select_box
from .support_set import SupportSet

LEAST_POINTS = 10
LEAST_VOXELS = 3
_OVERLAP = 0.3  # the share of an example that another class must already have, to be worth a note


@dataclass(frozen=True, eq=False, kw_only=True)
class TeachResult(SupportInfo):
    """A stored example, with what teaching found out about it."""

    mask: NDArray[np.bool_] = field(repr=False)  # its points, in the cloud's shape
    overlaps: dict[str, float]  # the other classes that its points were labelled as, with the share of each

    @property
    def note(self) -> str:
        """A sentence for whoever taught it, or nothing if there is nothing to say."""
        if not self.overlaps:
            return ""
        shares = " and ".join(f"{share:.0%} of it was labelled {name!r}" for name, share in self.overlaps.items())
        return f"The example overlaps another class: {shares}. Each thing gets the class that fits it best."


@dataclass(frozen=True)
class Lesson:
    """What someone asks to be learned from a cloud. `Segmenter.teach` describes the fields."""

    class_name: str
    clicks: ArrayLike | None
    mask: ArrayLike | None
    box: Box | None
    exhaustive: bool
    negative: bool
    specific: bool
    source: str

    def __post_init__(self) -> None:
        given = [name for name in ("mask", "clicks", "box") if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"give one selection, not {' and '.join(given)}")


def teach(lesson: Lesson, encoded: Encoded, pipeline: Pipeline, supports: SupportSet) -> TeachResult:
    """Select the example's points, choose its voxel size, and add it to the support set."""
    if encoded.voxel_size is None:
        raise InputError("the cloud has no valid point")
    matchers = supports.snapshot.matchers
    class_id = next((i for i, name in matchers.names.items() if name == lesson.class_name), None)
    valid = encoded.valid
    marked = valid & _selection(lesson, encoded, pipeline)
    if not marked.any():
        raise InputError("the mask marks no valid point")

    overlaps = {}
    if lesson.negative and class_id is not None:
        voxel_size = matchers.classes[class_id].voxel_size_in(encoded.voxel_size)
        if lesson.clicks is not None:
            marked = _mislabelled(marked, pipeline.segment(encoded, matchers, 0).labels == class_id)
        xyz = aligned_points(encoded, marked)
    else:
        xyz = aligned_points(encoded, marked)
        voxel_size = teaching_voxel_size(encoded, xyz)
        overlaps = _overlaps(marked, class_id, encoded, pipeline, matchers)
    _check_size(xyz, voxel_size)

    info = SupportInfo(
        id=0,
        class_id=0,
        class_name=lesson.class_name,
        num_points=len(xyz),
        exhaustive=lesson.exhaustive,
        negative=lesson.negative,
        cut_out=len(xyz) == encoded.points.count,
        voxel_size=voxel_size,
        source=lesson.source,
        specific=lesson.specific,
    )
    info = supports.add(info, Example(encoded.cloud(), marked, encoded.last_up), encoded)
    return TeachResult(**vars(info), mask=marked, overlaps=overlaps)


def _selection(lesson: Lesson, encoded: Encoded, pipeline: Pipeline) -> NDArray[np.bool_]:
    if lesson.clicks is not None:
        return select_clicked(pipeline, encoded, lesson.clicks)
    if lesson.box is not None:
        return select_box(encoded.cloud(), lesson.box)
    if lesson.mask is not None:
        return check_mask(lesson.mask, encoded.shape)
    return np.ones(encoded.shape, bool)


def _mislabelled(selected: NDArray[np.bool_], labelled: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A correcting click means the label that it points at, and not all of the surface which that lies on."""
    both = selected & labelled
    return both if np.count_nonzero(both) >= 10 * LEAST_POINTS else selected


def _overlaps(
    marked: NDArray[np.bool_], class_id: int | None, encoded: Encoded, pipeline: Pipeline, matchers: Matchers
) -> dict[str, float]:
    others = {i: name for i, name in matchers.names.items() if i != class_id}
    if not others:
        return {}
    labels = pipeline.segment(encoded, matchers, 0).labels[marked]
    shares = np.bincount(labels, minlength=max(others) + 1) / len(labels)
    return {name: float(shares[i]) for i, name in others.items() if shares[i] >= _OVERLAP}


def _check_size(xyz: np.ndarray, voxel_size: float) -> None:
    voxels = count_voxels(xyz, voxel_size)
    if len(xyz) < LEAST_POINTS or voxels < LEAST_VOXELS:
        raise InputError(
            f"the example is too small to learn from: it has {len(xyz)} points in {voxels} voxels of "
            f"{100 * voxel_size:g} cm, and needs {LEAST_POINTS} in {LEAST_VOXELS}; mark more of it, or move closer"
        )
