"""A sensor's frames, one after another."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Literal

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from ..pipeline.encoded import Encoded
from ..pipeline.pipeline import all_background
from ..runtime.openmp import sparing_one_core
from ..segmentation import Object
from ..segmenter import Segmenter
from .carrying import Survey
from .clock import Clock
from .deferred import Deferred
from .key_frame import Frame, KeyFrame, Settings
from .labeller import KeyFrameLabeller, Labelled
from .odometry import Odometry
from .tracked import Tracked

KeyFrames = Literal["auto", "all"]

KEY_FRAME_PERIOD = 0.5  # A key frame is due after so many seconds, even if nothing has changed.
_MAX_NOVELTY = 0.28  # One is also due when the unseen and the unexplained shares of a frame add up to this.
_MAX_UNEXPLAINED = 0.3  # A frame of which more is unexplained waits for the model, even beside an executor.
_MAX_SURPRISE = 0.1  # So does one in which that share has grown by more than this since the frame before.
_MAX_AGE = 3.0  # So does one that comes more seconds than this after the latest key frame.
_MAX_LOAD = 0.8  # The device keeps up if a key frame takes less than this share of a frame's budget.
_MOST_SENSORS = 16  # `Streams` remembers so many.


@dataclass(frozen=True)
class KeyFrameReport:
    """Figures of a stream's latest key frame."""

    number: int = 0  # So many key frames have been labelled.
    seconds: float = math.inf  # The model took so long over it.
    chunks: int = 0
    voxel_size: float = 0.0  # It is 0 for an empty cloud.
    up_in_doubt: bool = False


class Stream:
    """Owns all of one sensor's state, and adds what time gives: steady labels, lasting ids, and camera rate.

    The model runs on key frames. A camera's other frames take the last key frame's labels, by the camera's motion.
    Use each stream from one thread at a time.

    Args:
        source: the sensor's name.
        ids: where objects' ids come from. Streams that share it never give out the same id.
        key_frames: `all` runs the model on every frame. `auto` does so on a GPU. On a CPU it runs the model when
            something has changed or has come into view, and at least twice a second.
        executor: where to run the model, so that a camera's frames need not wait for it. `auto` then goes by the
            device's measured speed, and so the results depend on timing. Without one, they depend on the clouds alone.
    """

    def __init__(
        self,
        segmenter: Segmenter,
        source: str | None,
        ids: Iterator[int] | None = None,
        *,
        key_frames: KeyFrames = "auto",
        executor: Executor | None = None,
    ) -> None:
        if key_frames not in ("auto", "all"):
            raise InputError(f"key_frames must be 'auto' or 'all', not {key_frames!r}")
        self.source = source
        self.key_frames = key_frames
        self.report = KeyFrameReport()
        self._segmenter = segmenter
        self._executor = executor
        self._labeller = KeyFrameLabeller(segmenter.pipeline, ids)
        self._clock = Clock()
        self._odometry = Odometry()
        self._key_frame: KeyFrame | None = None
        self._used_key_frame: KeyFrame | None = None  # The latest result had this one's labels.
        self._pending: Future[Labelled] | None = None
        self._called_at = -math.inf
        self._unexplained = 0.0  # This share of the latest frame got no label from the key frame.

    @property
    def up(self) -> np.ndarray | None:
        """The direction that was taken as up in the latest key frame, if that had no pose."""
        return self._labeller.up

    def segment(self, cloud: Cloud, *, budget: float | None = None) -> tuple[Tracked, Encoded | None]:
        """Label the next frame, and follow its objects. Nothing is encoded while no class is taught.

        Args:
            budget: beside an executor, the seconds that the device can spare for each of this sensor's frames.
                By default that is the time since the previous call, which is too long if other sensors have used it.
        """
        if not isinstance(cloud, Cloud):
            raise TypeError(f"expected a Cloud, not {type(cloud).__name__}; wrap arrays as Cloud(xyz, rgb)")
        moment = self._clock.advance(cloud.stamp)
        settings = Settings.of(self._segmenter)
        if not settings.matchers.classes:
            nothing = all_background(cloud.valid, {})
            return Tracked(nothing.labels, nothing.confidence, {}, nothing.instances, objects={}), None
        if self._pending and self._pending.done():
            self._finish_pending()
        pose = self._odometry.locate(cloud, moment.seconds, self._key_frame.view if self._key_frame else None)
        frame = Frame(cloud, moment, pose, settings)

        carries = not self._has_time_for_model(budget)
        carried = self._carry(frame) if carries else None
        if carried is None and self._pending:
            self._finish_pending()
            carried = self._carry(frame) if carries else None
        result, encoded = carried or self._label_now(frame, for_carrying=carries)
        is_fresh = result.is_key_frame or self._key_frame is not self._used_key_frame
        self._used_key_frame = self._key_frame
        return replace(result, is_fresh=is_fresh, source=self.source), encoded

    def objects(self, result: Tracked, encoded: Encoded | None) -> dict[int, Object]:
        """Return the objects in what `segment` returned, by ids that last."""
        return result.objects

    def encode(self, cloud: Cloud) -> Encoded:
        """Prepare the next frame without labelling it, with the scale and the "up" that those before it call for."""
        if self._pending:
            self._finish_pending()
        return self._labeller.encode(cloud, self._segmenter.voxel_size)

    def _has_time_for_model(self, budget: float | None) -> bool:
        """Return whether the frame that has just come should be a key frame, whatever it shows."""
        previous_call, self._called_at = self._called_at, time.perf_counter()
        if self.key_frames == "all":
            return True
        if self._executor is None:
            return self._segmenter.device.type != "cpu"
        return self.report.seconds < _MAX_LOAD * (self._called_at - previous_call if budget is None else budget)

    def _carry(self, frame: Frame) -> tuple[Tracked, Encoded] | None:
        """Give a frame the key frame's labels. Return None if it has to wait for the model."""
        key_frame = self._key_frame
        if key_frame is None:
            return None
        age = frame.moment.seconds - key_frame.seconds
        survey = key_frame.survey(frame) if age < _MAX_AGE else None
        if survey is None or survey.unexplained > min(_MAX_UNEXPLAINED, self._unexplained + _MAX_SURPRISE):
            return None
        self._unexplained = survey.unexplained
        is_due = _is_key_frame_due(survey, age)
        if is_due and self._executor is None:
            return None
        frame = replace(frame, cloud=deepcopy(frame.cloud))  # The caller may reuse its arrays.
        if is_due and self._executor and not self._pending:
            self._pending = self._executor.submit(self._label, frame, for_carrying=True)
        prepare = partial(self._segmenter.pipeline.prepare, frame.cloud, key_frame.voxel_size, self.up)
        return key_frame.carry_to(frame, survey), Deferred.of(prepare)

    def _label_now(self, frame: Frame, for_carrying: bool) -> tuple[Tracked, Encoded]:
        label = partial(self._label, frame, for_carrying)
        labelled = self._executor.submit(label).result() if self._executor else label()
        self._key_frame = labelled.key_frame
        self._unexplained = 0.0
        return labelled.result, labelled.encoded

    def _finish_pending(self) -> None:
        pending, self._pending = self._pending, None
        assert pending
        self._key_frame = pending.result().key_frame

    def _label(self, frame: Frame, for_carrying: bool) -> Labelled:
        start = time.perf_counter()
        # A camera that outruns the model keeps a core busy with the frames between, and with their transport.
        shares_cores = for_carrying and self._executor and self._key_frame and self._key_frame.carrier
        with sparing_one_core() if shares_cores else nullcontext():
            labelled = self._labeller.label(frame, for_carrying)
        self.report = KeyFrameReport(
            number=self.report.number + 1,
            seconds=time.perf_counter() - start,
            chunks=labelled.encoded.chunks,
            voxel_size=labelled.encoded.voxel_size or 0.0,
            up_in_doubt=labelled.encoded.up_in_doubt,
        )
        return labelled


def _is_key_frame_due(survey: Survey, age: float) -> bool:
    return survey.has_changed or survey.unseen + survey.unexplained > _MAX_NOVELTY or age >= KEY_FRAME_PERIOD


class Streams:
    """The streams of several sensors, by name. No two of their objects share an id."""

    def __init__(self, segmenter: Segmenter, *, key_frames: KeyFrames = "auto") -> None:
        self._new_stream = partial(Stream, segmenter, ids=count(1), key_frames=key_frames)
        self._streams: dict[str, Stream] = {}

    def of(self, source: str) -> Stream:
        if source not in self._streams:
            kept = list(self._streams.items())[1 - _MOST_SENSORS :]
            self._streams = {**dict(kept), source: self._new_stream(source)}
        return self._streams[source]
