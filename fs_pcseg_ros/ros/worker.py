"""The thread that labels frames. The newest frame wins: one that has to wait is replaced, never queued behind."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from sensor_msgs.msg import PointCloud2

from ..io.transform_tree import nanoseconds
from ..msg import ObjectList
from ..segmenter import Segmenter
from ..stream import Streams
from .gaps import Gaps
from .intake import Intake
from .labelled import Labelled
from .log import explain
from .outputs import Outputs
from .recent import RecentFrames

_IDLE = 1.0  # s without a frame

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


class Worker:
    def __init__(self, segmenter: Segmenter, intake: Intake, outputs: Outputs) -> None:
        self.tally = Tally()
        self.recent, self.keeps_recent = RecentFrames(), False  # received, whether or not they were labelled
        self.streams = Streams(segmenter)
        self.gaps = Gaps()
        self._intake, self._outputs = intake, outputs
        self._change = threading.Condition()
        self._pending: PointCloud2 | None = None
        self._asking: list[Answer] = []  # for a frame that has yet to arrive
        self._promised: list[Answer] = []  # the pending frame
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def wanted(self) -> bool:
        return self._outputs.wanted

    def offer(self, message: PointCloud2) -> None:
        with self._change:
            self.tally.received += 1
            self.tally.dropped += self._pending is not None
            self.tally.received_at = time.monotonic()
            self.gaps.notice(message.header.frame_id, nanoseconds(message.header.stamp) / 1e9)
            self._intake.remember(message)
            self.recent.add(message, self.keeps_recent)
            self._pending = message
            self._promised, self._asking = self._promised + self._asking, []
            self._change.notify()

    def next_frame(self) -> Answer:
        """The labelled form of the next frame to arrive."""
        future: Answer = Future()
        with self._change:
            if self._stopped:
                raise ValueError("the node is not active")
            self._asking = [*(other for other in self._asking if not other.cancelled()), future]
        return future

    def repeat_if_idle(self) -> None:
        """Label the last frame again if no other is coming, so that a click on a map or a paused bag shows."""
        with self._change:
            if time.monotonic() - self.tally.received_at > _IDLE and self._pending is None and self.recent.latest:
                self.tally.received += 1
                self._pending = self.recent.latest
                self._change.notify()

    def stop(self) -> None:
        with self._change:
            self._stopped = True
            self._change.notify()
        self._thread.join()
        for future in _still_wanted(self._promised + self._asking):
            future.set_exception(ValueError("the node was deactivated"))

    def _run(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._stopped or self._pending is not None)
                if self._stopped or self._pending is None:
                    return
                message, self._pending = self._pending, None
                futures, self._promised = _still_wanted(self._promised), []
            try:
                self._intake.transforms.notice(message.header)
                if not (futures or self.wanted):
                    self.tally.unwanted += 1
                    continue
                frame = self._label(message)
                answers = [(frame.points, frame.objects) for _ in futures]
            except Exception as error:  # whatever goes wrong costs this frame, and no other
                self.tally.problem, self.tally.problem_at = explain(error, "dropped a cloud"), time.monotonic()
                self.tally.rejected += 1
                for future in futures:
                    future.set_exception(ValueError(self.tally.problem))
            else:
                self.tally.published += 1
                for future, answer in zip(futures, answers, strict=True):
                    future.set_result(answer)

    def _label(self, message: PointCloud2) -> Labelled:
        started = time.perf_counter()
        cloud, seen = self._intake.take(message, context=True)
        decoded = time.perf_counter()
        frame = Labelled(message, cloud, seen, self.streams.of(message.header.frame_id))
        segmented = time.perf_counter()
        self._outputs.publish(frame)
        encoded = frame.encoded
        self.tally.latest = {
            "points": cloud.size,
            "chunks": encoded.chunks if encoded else 0,
            "voxel size (m)": (encoded.voxel_size if encoded else 0) or 0,
            "decode and TF (ms)": 1000 * (decoded - started),
            "segment (ms)": 1000 * (segmented - decoded),
            "publish (ms)": 1000 * (time.perf_counter() - segmented),
        }
        return frame


def _still_wanted(futures: list[Answer]) -> list[Answer]:
    return [future for future in futures if future.set_running_or_notify_cancel()]
