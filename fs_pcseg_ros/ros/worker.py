"""The thread that labels frames. The newest frame wins: one that has to wait is replaced, never queued behind."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
from sensor_msgs.msg import PointCloud2

from ..segmenter import Segmenter
from ..stream import Stream
from .log import explain
from .messages import labelled_message
from .transforms import Transforms

_SENSORS = 16  # whose streams are remembered, where several publish on one topic


@dataclass
class Tally:
    """Every frame received ends up published, dropped or rejected."""

    received: int = 0
    published: int = 0
    dropped: int = 0  # because a newer one came
    rejected: int = 0  # because of `problem`
    problem: str = ""
    problem_at: float = 0.0  # these are monotonic times
    received_at: float = 0.0
    latest: dict[str, float] = field(default_factory=dict)  # figures of the latest frame published


class Worker:
    def __init__(self, segmenter: Segmenter, transforms: Transforms, publish: Callable[[PointCloud2], None]) -> None:
        self.tally = Tally()
        self.latest: PointCloud2 | None = None  # received, whether or not it was labelled
        self._segmenter, self._transforms, self._publish = segmenter, transforms, publish
        self._streams: dict[str, Stream] = {}
        self._change = threading.Condition()
        self._pending: PointCloud2 | None = None
        self._asking: list[Future[PointCloud2]] = []  # for a frame that has yet to arrive
        self._promised: list[Future[PointCloud2]] = []  # the pending frame
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def offer(self, message: PointCloud2) -> None:
        with self._change:
            self.tally.received += 1
            self.tally.dropped += self._pending is not None
            self.tally.received_at = time.monotonic()
            self.latest = self._pending = message
            self._promised, self._asking = self._promised + self._asking, []
            self._change.notify()

    def next_frame(self) -> Future[PointCloud2]:
        """The labelled form of the next frame to arrive."""
        future: Future[PointCloud2] = Future()
        with self._change:
            if self._stopped:
                raise ValueError("the node is not active")
            self._asking = [*(other for other in self._asking if not other.cancelled()), future]
        return future

    def last_up(self, frame_id: str) -> np.ndarray | None:
        return stream.up if (stream := self._streams.get(frame_id)) else None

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
                labelled = self._label(message)
            except Exception as error:  # whatever goes wrong costs this frame, and no other
                self.tally.problem, self.tally.problem_at = explain(error, "dropped a cloud"), time.monotonic()
                self.tally.rejected += 1
                for future in futures:
                    future.set_exception(ValueError(self.tally.problem))
            else:
                self.tally.published += 1
                for future in futures:
                    future.set_result(labelled)

    def _label(self, message: PointCloud2) -> PointCloud2:
        started = time.perf_counter()
        self._transforms.notice(message.header)
        cloud = self._transforms.posed(message)
        decoded = time.perf_counter()
        result, encoded = self._stream(message.header.frame_id).segment(cloud)
        segmented = time.perf_counter()
        labelled = labelled_message(message, cloud, result)
        self._publish(labelled)
        self.tally.latest = {
            "points": cloud.size,
            "chunks": encoded.chunks if encoded else 0,
            "voxel size (m)": (encoded.voxel_size if encoded else 0) or 0,
            "decode and TF (ms)": 1000 * (decoded - started),
            "segment (ms)": 1000 * (segmented - decoded),
            "publish (ms)": 1000 * (time.perf_counter() - segmented),
        }
        return labelled

    def _stream(self, frame_id: str) -> Stream:
        if frame_id not in self._streams:
            kept = list(self._streams.items())[1 - _SENSORS :]
            self._streams = {**dict(kept), frame_id: Stream(self._segmenter, frame_id)}
        return self._streams[frame_id]


def _still_wanted(futures: list[Future[PointCloud2]]) -> list[Future[PointCloud2]]:
    return [future for future in futures if future.set_running_or_notify_cancel()]
