"""Three threads decode, label and publish, each on a frame of its own.

The newest frame wins: one that has to wait for the model is replaced, never queued behind.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sensor_msgs.msg import PointCloud2

from ..cloud import Cloud
from ..errors import InputError
from ..io.transform_tree import nanoseconds
from ..msg import ObjectList
from ..runtime.openmp import release_team
from ..segmenter import Segmenter
from ..stream.stream import Streams
from .gaps import Gaps
from .intake import Intake
from .labelled import Labelled
from .outputs import Outputs
from .recent import RecentFrames
from .system.log import explain

_IDLE = 1.0  # s without a frame
_GIVE_WAY = 0.6  # s, at most, that a CPU rests between frames while an example is taught
_DECODE, _SEGMENT, _PUBLISH = "decode and TF", "segment", "publish"

Answer = Future[tuple[PointCloud2, ObjectList]]


@dataclass
class Tally:
    """Every frame received ends up published, dropped, unwanted or rejected."""

    received: int = 0
    published: int = 0
    dropped: int = 0  # because a newer one came
    unwanted: int = 0  # because nothing subscribes to any output
    rejected: int = 0  # because of `problem`
    problem: str = ""
    problem_at: float = 0.0  # these are monotonic times
    received_at: float = 0.0
    latest: dict[str, float] = field(default_factory=dict)  # figures of the latest frame published


@dataclass
class _Job:
    message: PointCloud2
    askers: list[Answer]
    clouds: tuple[Cloud, Cloud] | None = None
    frame: Labelled | None = None


class Worker:
    def __init__(self, segmenter: Segmenter, intake: Intake, outputs: Outputs) -> None:
        self.recent, self.keeps_recent = RecentFrames(), False  # received, whether or not they were labelled
        self.streams = Streams(segmenter)
        self.gaps = Gaps()
        self._intake, self._outputs = intake, outputs
        self._change = threading.Condition()  # guards all that follows
        self._tally = Tally()
        self._asking: list[Answer] = []  # for a frame that has yet to arrive
        self._waiting: dict[str, _Job] = {}  # these three are by stage
        self._busy_since: dict[str, float] = {}
        self._took = dict.fromkeys((_DECODE, _SEGMENT, _PUBLISH), 0.0)
        self._stopped = self._giving_way = False
        self._on_cpu, self._labelled_at = segmenter.device.type == "cpu", 0.0
        steps = {_DECODE: self._decode, _SEGMENT: self._segment, _PUBLISH: self._publish}
        self._threads = [threading.Thread(target=self._run, args=s, name=s[0], daemon=True) for s in steps.items()]
        for thread in self._threads:
            thread.start()

    @property
    def alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    @property
    def wanted(self) -> bool:
        return self._outputs.wanted

    @property
    def tally(self) -> Tally:
        with self._change:
            return replace(self._tally)

    def busy_for(self) -> dict[str, float]:
        """The seconds that each stage has spent on the frame that it has."""
        with self._change:
            return {stage: time.monotonic() - since for stage, since in self._busy_since.items()}

    def offer(self, message: PointCloud2) -> None:
        with self._change:
            self._tally.received += 1
            self._tally.received_at = time.monotonic()
            self.gaps.notice(message.header.frame_id, nanoseconds(message.header.stamp) / 1e9)
            self._intake.remember(message)
            self.recent.add(message, self.keeps_recent)
            askers, self._asking = self._asking, []
            self._hand(_DECODE, _Job(message, [asker for asker in askers if asker.set_running_or_notify_cancel()]))

    def next_frame(self) -> Answer:
        """The labelled form of the next frame to arrive."""
        future: Answer = Future()
        with self._change:
            if self._stopped:
                raise InputError("the node is not active")
            self._asking = [*(other for other in self._asking if not other.cancelled()), future]
        return future

    def repeat_if_idle(self) -> None:
        """Label the last frame again if no other is coming, so that a click on a map or a paused bag shows."""
        with self._change:
            if time.monotonic() - self._tally.received_at > _IDLE and not self._waiting and self.recent.latest:
                self._tally.received += 1
                self._hand(_DECODE, _Job(self.recent.latest, []))

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """For work that a person is waiting for, and that would take twice as long beside the stream."""
        with self._change:
            self._giving_way = self._on_cpu
        try:
            yield
        finally:
            with self._change:
                self._giving_way = False
                self._change.notify_all()

    def stop(self) -> None:
        with self._change:
            self._stopped = True
            self._change.notify_all()
        for thread in self._threads:
            thread.join()
        askers = [asker for asker in self._asking if asker.set_running_or_notify_cancel()]
        for asker in askers + [asker for job in self._waiting.values() for asker in job.askers]:
            asker.set_exception(InputError("the node was deactivated"))

    def _run(self, stage: str, step: Callable[[_Job], str | None]) -> None:
        """`step` returns the stage that its job goes to next."""
        while job := self._take(stage):
            following = None
            try:
                following = step(job)
            except Exception as error:  # whatever goes wrong costs this frame, and no other
                self._reject(job, explain(error, "dropped a cloud"))
            except BaseException as error:
                self._reject(job, explain(error, f"the thread {stage!r} has died"))
                return
            with self._change:
                self._took[stage] = time.monotonic() - self._busy_since.pop(stage)
                if following == _PUBLISH:  # a labelled frame is too dear to drop
                    self._change.wait_for(lambda: self._stopped or _PUBLISH not in self._waiting)
                if following:
                    self._hand(following, job)
                self._change.notify_all()
            del job  # a building's arrays must not wait for the next frame

    def _take(self, stage: str) -> _Job | None:
        with self._change:
            while not self._stopped:
                if stage not in self._waiting:
                    self._change.wait()
                elif stage == _DECODE and (early := self._too_early()) > 0:
                    self._change.wait(early)
                else:
                    self._busy_since[stage] = time.monotonic()
                    self._change.notify_all()
                    return self._waiting.pop(stage)
        return None

    def _too_early(self) -> float:
        """A frame is decoded just in time for the model. Any sooner, and a newer one might make that a waste."""
        free_at = (
            self._busy_since[_SEGMENT] + self._took[_SEGMENT] if _SEGMENT in self._busy_since else self._labelled_at
        )
        return free_at + _GIVE_WAY * self._giving_way - 2 * self._took[_DECODE] - time.monotonic()

    def _hand(self, stage: str, job: _Job) -> None:
        if older := self._waiting.get(stage):
            self._tally.dropped += 1
            job.askers += older.askers
        self._waiting[stage] = job
        self._change.notify_all()

    def _reject(self, job: _Job, problem: str) -> None:
        with self._change:
            self._tally.problem, self._tally.problem_at = problem, time.monotonic()
            self._tally.rejected += 1
        for asker in job.askers:
            asker.set_exception(InputError(problem))

    def _decode(self, job: _Job) -> str | None:
        self._intake.transforms.notice(job.message.header)
        if job.askers or self.wanted:
            job.clouds = self._intake.take(job.message, context=True)
            return _SEGMENT
        with self._change:
            self._tally.unwanted += 1
        return None

    def _segment(self, job: _Job) -> str:
        assert job.clouds
        job.frame = Labelled(job.message, *job.clouds, self.streams.of(job.message.header.frame_id))
        self._labelled_at = time.monotonic()
        return _PUBLISH

    def _publish(self, job: _Job) -> None:
        assert job.clouds and job.frame
        self._outputs.publish(job.frame)
        answers, encoded = [(job.frame.points, job.frame.objects) for _ in job.askers], job.frame.encoded
        release_team()
        with self._change:
            took = self._took | {_PUBLISH: time.monotonic() - self._busy_since[_PUBLISH]}
            self._tally.published += 1
            self._tally.latest = {
                "points": job.clouds[0].size,
                "chunks": encoded.chunks if encoded else 0,
                "voxel size (m)": (encoded.voxel_size if encoded else 0) or 0,
                **{f"{stage} (ms)": 1000 * seconds for stage, seconds in took.items()},
            }
        for asker, answer in zip(job.askers, answers, strict=True):
            asker.set_result(answer)
