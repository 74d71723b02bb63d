"""Runs the frames of several sensors through three threads, which decode, label and publish.

Sensors are served in turn. Of one sensor's frames the newest wins: a frame that has to wait is replaced by the next,
and never queued behind it. This module knows nothing of ROS or of point clouds.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from ..errors import InputError

DECODE, LABEL, PUBLISH = "decode and TF", "segment", "publish"  # The stages, as diagnostics name them.
_DECODE_HEAD_START = 2.0  # Decoding starts this many of its own durations before the model is expected to be free.

Outcome = Literal["received", "published", "dropped", "unwanted", "rejected"]
OUTCOMES: tuple[Outcome, ...] = ("received", "published", "dropped", "unwanted", "rejected")


class Stages(Protocol):
    """The work that is done on a frame. Each method is called on a thread of its own."""

    def decode(self, frame: Any, requested: bool, /) -> Any | None:
        """Return what `label` needs, or None to skip the frame. `requested` says that a caller waits for its result."""

    def label(self, decoded: Any, /) -> Any:
        """Return the frame's result."""

    def publish(self, result: Any, /) -> None:
        """Send the result out."""

    def explain(self, error: BaseException, doing: str) -> str:
        """Log an error that one of the other methods raised, and return its cause."""


@dataclass
class Statistics:
    """What became of frames. Each one that is received ends up published, dropped, unwanted or rejected."""

    counts: dict[Outcome, int] = field(default_factory=lambda: dict.fromkeys(OUTCOMES, 0))
    durations: dict[str, float] = field(default_factory=dict)  # The seconds that each stage last took.
    problem: str = ""  # Why the latest rejected frame was rejected.
    problem_at: float = 0.0  # When that was, on the monotonic clock.


@dataclass
class _Job:
    mailbox: "Mailbox"
    payload: Any  # The frame, and later what the previous stage made of it.
    requests: list[Future[Any]]


@dataclass(eq=False)
class Mailbox:
    """One sensor's slot for the frame that waits for its turn. The scheduler's lock guards it."""

    waiting: _Job | None = None
    statistics: Statistics = field(default_factory=Statistics)


class Scheduler:
    """Moves frames from their mailboxes through the stages. It can be started again after it has been stopped."""

    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._threads: list[threading.Thread] = []
        self._changed = threading.Condition()  # It guards all that follows, and every mailbox.
        self._running = False
        self._totals = Statistics()
        self._turns: deque[Mailbox] = deque()  # The mailboxes that hold a frame, longest waiting first.
        self._handed: dict[str, _Job] = {}  # The job that waits for LABEL, and the one that waits for PUBLISH.
        self._busy_since: dict[str, float] = {}
        self._requests: list[tuple[Callable[[Any], bool], Future[Any]]] = []  # These wait for a frame to arrive.
        self._model_free_at = 0.0  # It is an estimate while a frame is being labelled.
        self._pause = 0.0

    @property
    def failed(self) -> bool:
        """Whether a thread has died."""
        return self._running and not all(thread.is_alive() for thread in self._threads)

    def start(self) -> None:
        """Start the threads, and count from zero."""
        with self._changed:
            self._totals = Statistics()
            self._running = True
        self._threads = [
            threading.Thread(target=self._run, args=(stage,), name=stage, daemon=True)
            for stage in (DECODE, LABEL, PUBLISH)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Let each stage finish the frame that it has, drop the other frames, and fail every open request."""
        with self._changed:
            self._running = False
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        with self._changed:
            jobs = [*self._handed.values(), *(self._empty(mailbox) for mailbox in list(self._turns))]
            self._handed.clear()
            self._busy_since.clear()
            for job in jobs:
                self._drop(job, "the node was deactivated")
            for request in self._claim_requests(lambda accepts: True):
                request.set_exception(InputError("the node was deactivated"))

    def submit(self, mailbox: Mailbox, frame: Any) -> None:
        """Put a frame into its sensor's mailbox. If it replaces one, it inherits that one's turn and requests."""
        with self._changed:
            if not self._running:
                return
            job = _Job(mailbox, frame, self._claim_requests(lambda accepts: accepts(frame)))
            self._count(job, "received")
            if mailbox.waiting is None:
                self._turns.append(mailbox)
            else:
                self._replace(mailbox.waiting, job)
            mailbox.waiting = job
            self._changed.notify_all()

    def discard(self, mailbox: Mailbox) -> None:
        """Drop the frame that waits in the mailbox of a sensor that is being forgotten."""
        with self._changed:
            if mailbox.waiting is not None:
                self._drop(self._empty(mailbox), "the sensor's frame was dropped")

    def next_result(self, accepts: Callable[[Any], bool]) -> Future[Any]:
        """Return a future for the result of the next frame to arrive that `accepts` is true of."""
        future: Future[Any] = Future()
        with self._changed:
            if not self._running:
                raise InputError("the node is not active")
            self._requests = [entry for entry in self._requests if not entry[1].cancelled()]
            self._requests.append((accepts, future))
        return future

    @contextmanager
    def throttled(self, pause: float) -> Iterator[None]:
        """Leave the processor to other work, by pausing for so many seconds after each frame is labelled."""
        with self._changed:
            self._pause = pause
        try:
            yield
        finally:
            with self._changed:
                self._pause = 0.0
                self._changed.notify_all()

    def statistics(self, mailbox: Mailbox | None = None) -> Statistics:
        """Return a copy of one sensor's statistics or, without a mailbox, of those of all sensors together."""
        with self._changed:
            live = self._totals if mailbox is None else mailbox.statistics
            return replace(live, counts=dict(live.counts), durations=dict(live.durations))

    def busy_for(self) -> dict[str, float]:
        """Return the seconds that each busy stage has spent on its current frame."""
        with self._changed:
            return {stage: time.monotonic() - since for stage, since in self._busy_since.items()}

    def _run(self, stage: str) -> None:
        while job := self._take(stage):
            try:
                self._work(stage, job)
            except Exception as error:  # Whatever goes wrong costs this frame, and no other.
                self._reject(stage, job, self._stages.explain(error, "dropped a cloud"))
            except BaseException as error:
                self._reject(stage, job, self._stages.explain(error, f"the thread {stage!r} has died"))
                return
            else:
                self._pass_on(stage, job)
            del job  # A building's arrays must not stay in memory until the next frame comes.

    def _work(self, stage: str, job: _Job) -> None:
        if stage == DECODE:
            job.payload = self._stages.decode(job.payload, bool(job.requests))
        elif stage == LABEL:
            job.payload = self._stages.label(job.payload)
        else:
            self._stages.publish(job.payload)

    def _take(self, stage: str) -> _Job | None:
        """Wait for the stage's next job. Return None once the scheduler has been stopped."""
        with self._changed:
            while self._running:
                delay = self._delay(stage)
                if delay is None or delay > 0:
                    self._changed.wait(delay)
                    continue
                job = self._empty(self._turns[0]) if stage == DECODE else self._handed.pop(stage)
                self._busy_since[stage] = time.monotonic()
                if stage == LABEL:
                    self._model_free_at = time.monotonic() + job.mailbox.statistics.durations.get(LABEL, 0.0)
                self._changed.notify_all()
                return job
        return None

    def _delay(self, stage: str) -> float | None:
        """Return the seconds until the stage should take a job, or None if there is none that it may take."""
        if stage != DECODE:
            return 0.0 if stage in self._handed else None
        if not self._turns:
            return None
        mailbox = self._turns[0]
        # A decoded frame may give way to a newer one of its own sensor, but never to another sensor's.
        if LABEL in self._handed and self._handed[LABEL].mailbox is not mailbox:
            return None
        # A frame is decoded just in time for the model. If it were decoded sooner, a newer one might replace it.
        head_start = _DECODE_HEAD_START * mailbox.statistics.durations.get(DECODE, 0.0)
        return self._model_free_at + self._pause - head_start - time.monotonic()

    def _pass_on(self, stage: str, job: _Job) -> None:
        with self._changed:
            self._finish(stage, job)
            if stage == PUBLISH:
                self._count(job, "published")
                for request in job.requests:
                    request.set_result(job.payload)
            elif stage == LABEL:
                # A labelled frame has cost too much to be dropped, so the model waits for the publisher.
                self._changed.wait_for(lambda: PUBLISH not in self._handed or not self._running)
                self._hand(PUBLISH, job)
            elif job.payload is None:
                self._count(job, "unwanted")
            else:
                self._hand(LABEL, job)

    def _reject(self, stage: str, job: _Job, problem: str) -> None:
        with self._changed:
            self._finish(stage, job)
            self._count(job, "rejected")
            for statistics in (job.mailbox.statistics, self._totals):
                statistics.problem = problem
                statistics.problem_at = time.monotonic()
            for request in job.requests:
                request.set_exception(InputError(problem))

    # The methods below are called with the lock held.

    def _finish(self, stage: str, job: _Job) -> None:
        now = time.monotonic()
        duration = now - self._busy_since.pop(stage)
        for statistics in (job.mailbox.statistics, self._totals):
            statistics.durations[stage] = duration
        if stage == LABEL:
            self._model_free_at = now
        self._changed.notify_all()

    def _hand(self, stage: str, job: _Job) -> None:
        if stage in self._handed:
            self._replace(self._handed[stage], job)
        self._handed[stage] = job
        self._changed.notify_all()

    def _empty(self, mailbox: Mailbox) -> _Job:
        job = mailbox.waiting
        assert job is not None
        mailbox.waiting = None
        self._turns.remove(mailbox)
        return job

    def _replace(self, older: _Job, newer: _Job) -> None:
        self._count(older, "dropped")
        newer.requests += older.requests

    def _drop(self, job: _Job, reason: str) -> None:
        self._count(job, "dropped")
        for request in job.requests:
            request.set_exception(InputError(reason))

    def _count(self, job: _Job, outcome: Outcome) -> None:
        for statistics in (job.mailbox.statistics, self._totals):
            statistics.counts[outcome] += 1

    def _claim_requests(self, matches: Callable[[Callable[[Any], bool]], bool]) -> list[Future[Any]]:
        """Take out the open requests whose condition `matches`. Those that are returned can no longer be cancelled."""
        claimed = [future for accepts, future in self._requests if matches(accepts)]
        self._requests = [entry for entry in self._requests if entry[1] not in claimed]
        return [future for future in claimed if future.set_running_or_notify_cancel()]
