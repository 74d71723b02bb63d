"""Teaching: from a mask, a box, clicks or a cut-out to a stored example. Every interface comes through here."""

from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..pipeline.encoded import Encoded
from ..pipeline.matchers import TaughtClass
from ..pipeline.pipeline import Pipeline
from ..segmentation import Segmentation
from .amending import Amendment
from .clicks import check_clicks, select_clicked
from .cropping import cropped
from .example import MEDIA, Example, SupportInfo
from .scale import aligned_points, count_voxels, teaching_voxel_size
from .selection import Box, check_mask, select_box
from .support_set import SupportSet

LEAST_POINTS = 10
LEAST_VOXELS = 3
_OVERLAP = 0.3  # the share of an example that another class must already have, to be worth a note


class TooSmallError(InputError):
    """A selection has too few points to learn from."""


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
    medium: str

    def __post_init__(self) -> None:
        given = [name for name in ("mask", "clicks", "box") if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"give one selection, not {' and '.join(given)}")
        if self.medium not in MEDIA:
            raise InputError(f"medium must be one of {', '.join(map(repr, MEDIA))}, not {self.medium!r}")


def teach(lesson: Lesson, encoded: Encoded, pipeline: Pipeline, supports: SupportSet) -> TeachResult:
    """Select the example's points, choose its voxel size, and add it to the support set."""
    if encoded.voxel_size is None:
        raise InputError("the cloud has no valid point")
    matchers = supports.snapshot.matchers
    class_id = next((i for i, name in matchers.names.items() if name == lesson.class_name), None)
    so_far = cache(partial(pipeline.segment, encoded, matchers, min_confidence=0))
    sought_at = matchers.classes[class_id].voxel_size_in(encoded.voxel_size) if class_id else None
    if class_id and lesson.clicks is not None:
        marked = _amended(lesson, encoded, pipeline, so_far(), class_id, matchers.classes[class_id])
    else:
        marked = _selection(lesson, encoded, pipeline)
    marked = marked & encoded.valid
    if not marked.any():
        raise InputError("the mask marks no valid point")
    voxel_size = sought_at if lesson.negative and sought_at else teaching_voxel_size(encoded, marked, lesson.exhaustive)
    xyz = aligned_points(encoded, marked)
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
        medium=lesson.medium,
    )
    # An exhaustive lesson says that all of the unmarked points are background, so it needs them all.
    kept, kept_mask = (encoded, marked) if lesson.exhaustive else cropped(pipeline, encoded, marked)
    info = supports.add(info, Example(kept.cloud(), kept_mask, kept.last_up), kept)
    may_overlap = not lesson.negative and matchers.classes.keys() - {class_id}
    return TeachResult(**vars(info), mask=marked, overlaps=_overlaps(marked, class_id, so_far()) if may_overlap else {})


def _selection(lesson: Lesson, encoded: Encoded, pipeline: Pipeline) -> NDArray[np.bool_]:
    if lesson.clicks is not None:
        return select_clicked(pipeline, encoded, lesson.clicks)
    if lesson.box is not None:
        return select_box(encoded.cloud(), lesson.box)
    if lesson.mask is not None:
        return check_mask(lesson.mask, encoded.shape)
    return np.ones(encoded.shape, bool)


def _amended(
    lesson: Lesson, encoded: Encoded, pipeline: Pipeline, so_far: Segmentation, class_id: int, taught: TaughtClass
) -> NDArray[np.bool_]:
    """What the clicks of a lesson select, for a class that has examples already."""
    assert encoded.voxel_size
    xyz = encoded.cloud().xyz.reshape(-1, 3)
    like = taught.objects if taught.has_objects and not lesson.negative else ()
    marked = np.zeros(len(xyz), bool)
    for click in check_clicks(lesson.clicks):
        # A correction that crossed a seam would take a true object with it.
        selected = select_clicked(pipeline, encoded, [click], like, part_only=lesson.negative).ravel()
        amendment = Amendment(xyz, click, so_far, class_id, taught.voxel_size_in(encoded.voxel_size))
        marked |= amendment.corrected(selected) if lesson.negative else amendment.added(selected)
    return marked.reshape(encoded.shape)


def _overlaps(marked: NDArray[np.bool_], class_id: int | None, so_far: Segmentation) -> dict[str, float]:
    shares = np.bincount(so_far.labels[marked], minlength=max(so_far.classes, default=0) + 1) / marked.sum()
    others = {i: name for i, name in so_far.classes.items() if i != class_id}
    return {name: float(shares[i]) for i, name in others.items() if shares[i] >= _OVERLAP}


def _check_size(xyz: np.ndarray, voxel_size: float) -> None:
    voxels = count_voxels(xyz, voxel_size)
    if len(xyz) < LEAST_POINTS or voxels < LEAST_VOXELS:
        raise TooSmallError(
            f"the example is too small to learn from: it has {len(xyz)} points in {voxels} voxels of "
            f"{100 * voxel_size:g} cm, and needs {LEAST_POINTS} in {LEAST_VOXELS}; mark more of it, or move closer"
        )
