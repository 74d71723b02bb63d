"""Teaching from labelled frames. Each round labels them, and teaches every class the frame that it got most wrong."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..cloud import Cloud
from ..errors import InputError
from ..pipeline.encoded import Encoded
from ..segmenter import Segmenter
from ..support.example import Example, SupportInfo, check_class_name
from ..support.rows import pack
from ..support.teach import LEAST_POINTS, TooSmallError
from .shortlist import frames_to_test_on, shortlist

_LEAST_SHARE = 0.03  # of a class's points in its best frame. A frame with fewer has only a glimpse of it
_LEAST_GAIN = 0.005  # of a class's IoU, that the errors in a frame must cost for the frame to be taught
_BACKGROUND, _UNSCORED = -1, -2

Progress = Callable[[Iterable[Any], str], Iterable[Any]]


@dataclass(frozen=True)
class TeachAllResult:
    """What `teach_all` did, and how well the classes are found now."""

    added: list[SupportInfo]
    examples: dict[str, int]  # of each class, that the store now holds from these frames
    iou: dict[str, float]  # from 0 to 1, on the left-out frames, for each class that appears in them
    left_out: list[int]  # the numbers of those frames, from 0


@dataclass(frozen=True, eq=False)
class _Frame:
    number: int
    encoded: Encoded
    truth: NDArray[np.int16]  # each point's position among the classes, or _BACKGROUND or _UNSCORED
    counts: NDArray[np.int64]  # of each class's points


def teach_all(
    segmenter: Segmenter,
    frames: Iterable[tuple[Cloud, ArrayLike]],
    classes: Mapping[int, str],
    *,
    examples_per_class: int = 5,
    ignore: Collection[int] = (),
    specific: bool = False,
    progress: Progress = lambda steps, _: steps,
) -> TeachAllResult:
    """Teach classes from the labelled frames that add most. Examples that the store has already are not added again.

    Args:
        frames: clouds, each with a label for every point. Every instance of a class must be labelled. They are read
            twice, so an iterator is first collected in memory.
        classes: the name for each label. Labels may share a name, and all other labels are background.
        examples_per_class: at most so many on average. A hard class gets what an easy one does not need.
        ignore: labels that mean "not annotated". Their points count neither as right nor as wrong.
        specific: each class is one product, and not a kind of thing.
        progress: wraps each long loop, and is given a description of it. `tqdm.tqdm` will do.
    """
    if examples_per_class < 1:
        raise InputError(f"examples_per_class must be at least 1, not {examples_per_class}")
    labelling = _Labelling(classes, ignore)
    frames = list(frames) if isinstance(frames, Iterator) else frames
    chosen = _shortlisted(segmenter, frames, labelling, progress)
    left_out = [chosen[row] for row in frames_to_test_on(np.array([frame.counts for frame in chosen]))]

    course = _Course(segmenter, labelling.names, [frame for frame in chosen if frame not in left_out], progress)
    budget = examples_per_class * int(course.untried.any(0).sum())
    while lessons := course.next_lessons(budget - int(course.taught.sum())):
        course.teach(lessons, specific)

    hits, errors = _compare(segmenter, labelling.names, progress(left_out, "Testing")).sum(0)
    tested = {column for frame in left_out for column in np.flatnonzero(frame.counts)}
    return TeachAllResult(
        added=course.added,
        examples=dict(zip(labelling.names, course.taught.sum(0).tolist(), strict=True)),
        iou={labelling.names[c]: float(hits[c] / (hits[c] + errors[c])) for c in sorted(tested)},
        left_out=[frame.number for frame in left_out],
    )


class _Labelling:
    """What the labels of the frames mean."""

    def __init__(self, classes: Mapping[int, str], ignore: Collection[int]) -> None:
        if not classes:
            raise InputError("no class is named")
        if both := set(classes) & set(ignore):
            raise InputError(f"the label {min(both)} is both a class and to be ignored")
        named = {value: check_class_name(name) for value, name in classes.items()}
        self.names = list(dict.fromkeys(named.values()))
        self._columns = {value: self.names.index(name) for value, name in named.items()}
        self._columns |= dict.fromkeys(ignore, _UNSCORED)

    def truth(self, number: int, cloud: Cloud, labels: ArrayLike) -> NDArray[np.int16]:
        given = np.asarray(labels)
        if given.shape != cloud.shape or given.dtype.kind not in "biu":
            raise InputError(
                f"frame {number} needs whole numbers of shape {cloud.shape} as its labels, "
                f"not {given.dtype} of shape {given.shape}"
            )
        truth = np.full(cloud.shape, _BACKGROUND, np.int16)
        for value, column in self._columns.items():
            truth[given == value] = column
        truth[~cloud.valid] = _UNSCORED
        return truth

    def counts(self, truth: NDArray[np.int16]) -> NDArray[np.int64]:
        counts = np.bincount(truth[truth >= 0], minlength=len(self.names))
        return counts * (counts >= LEAST_POINTS)


class _Course:
    """The lessons that could be taught, and those that have been. Its tables are (frames, classes)."""

    def __init__(self, segmenter: Segmenter, names: list[str], frames: Sequence[_Frame], progress: Progress) -> None:
        self._segmenter = segmenter
        self._names = names
        self._frames = frames
        self._progress = progress
        self._counts = np.array([frame.counts for frame in frames])
        self.added: list[SupportInfo] = []
        self.taught = np.array([[self._is_stored(frame, column) for column in range(len(names))] for frame in frames])
        self.untried = self._counts > _LEAST_SHARE * self._counts.max(0)

    def next_lessons(self, most: int) -> list[tuple[int, int]]:
        """The row and column of at most one lesson for each class, the most promising first."""
        available = self.untried & ~self.taught
        new = available.any(0) & ~self.taught.any(0)
        if new.any():
            gains = self._counts * available * new
        elif most > 0 and available.any():
            compared = _compare(self._segmenter, self._names, self._progress(self._frames, "Looking for errors"))
            gains = available * compared[:, 1] / compared.sum((0, 1)).clip(1)
        else:
            return []
        columns = np.argsort(-gains.max(0), kind="stable")[: None if new.any() else most]
        return [(int(gains[:, c].argmax()), int(c)) for c in columns if gains[:, c].max() >= _LEAST_GAIN]

    def teach(self, lessons: list[tuple[int, int]], specific: bool) -> None:
        for row, column in self._progress(lessons, "Teaching"):
            frame = self._frames[row]
            self.untried[row, column] = False
            try:
                example = self._segmenter.teach(
                    self._names[column], frame.encoded, mask=frame.truth == column, exhaustive=True, specific=specific
                )
            except TooSmallError:
                continue
            self.added.append(example)
            self.taught[row, column] = True

    def _is_stored(self, frame: _Frame, column: int) -> bool:
        wanted = self._names[column], frame.counts[column], True, False
        alike = [
            info
            for info in self._segmenter.list_supports()
            if (info.class_name, info.num_points, info.exhaustive, info.negative) == wanted
        ]
        return any(
            pack(self._segmenter.supports.read(info))
            == pack(Example(frame.encoded.cloud(), frame.truth == column, None))
            for info in alike
        )


def _shortlisted(
    segmenter: Segmenter, frames: Iterable[tuple[Cloud, ArrayLike]], labelling: _Labelling, progress: Progress
) -> list[_Frame]:
    """Check every frame, and then encode the few that will be used."""
    counts, sizes = [], []
    for number, (cloud, labels) in enumerate(progress(frames, "Reading")):
        counts.append(labelling.counts(labelling.truth(number, cloud, labels)))
        sizes.append(cloud.size)
    if not np.any(counts):
        raise InputError(f"none of the {len(counts)} frames has {LEAST_POINTS} points with the label of any class")
    numbers = shortlist(np.array(counts), np.array(sizes))
    chosen = []
    for number, (cloud, labels) in enumerate(progress(frames, "Encoding")):
        if number in numbers:
            try:
                encoded = segmenter.encode(cloud)
            except InputError as error:
                raise InputError(f"frame {number}: {error}") from error
            chosen.append(_Frame(number, encoded, labelling.truth(number, cloud, labels), counts[number]))
    return chosen


def _compare(segmenter: Segmenter, names: list[str], frames: Iterable[_Frame]) -> np.ndarray:
    """(frames, 2, classes): how many points each class rightly gets, and how many it misses or wrongly gets."""
    rows = []
    for frame in frames:
        result = segmenter.segment(frame.encoded)
        columns = np.full(max(result.classes, default=0) + 1, _BACKGROUND)
        for class_id, name in result.classes.items():
            columns[class_id] = names.index(name) if name in names else _BACKGROUND
        scored = frame.truth != _UNSCORED
        found, truth = columns[result.labels[scored]], frame.truth[scored]
        hits, errors = truth[found == truth], np.concatenate([found[found != truth], truth[found != truth]])
        rows.append([np.bincount(each[each >= 0], minlength=len(names)) for each in (hits, errors)])
    return np.array(rows, np.int64).reshape(-1, 2, len(names))
