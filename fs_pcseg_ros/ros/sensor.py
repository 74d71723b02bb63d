"""All that the node keeps about each sensor. A sensor is one `frame_id` on one input topic."""

import math
import time
from collections import deque
from collections.abc import Sequence

from ..errors import InputError
from ..stream import Stream
from ..stream.clock import MAX_STEP_BACK
from ..stream.sweeps import Sweeps
from .frame import Frame
from .gaps import Gaps
from .recent import RecentFrames
from .result import FrameReport
from .scheduler import Mailbox

_CONCURRENT = 2.0  # Sensors whose latest frames arrived within so many seconds of each other are both streaming.
_DOUBT_FRAMES = 9  # Whether "up" is in doubt is judged over so many frames, since a single view may mislead.


class Sensor:
    """One sensor's state. Frames are received on the executor's thread, and only the labelling thread runs `stream`."""

    def __init__(self, topic: str, first: Frame, stream: Stream, accumulate_frames: int) -> None:
        self.topic = topic
        self.frame_id = first.frame_id
        self.stream = stream
        self.mailbox = Mailbox()
        self.gaps = Gaps()
        self.recent = RecentFrames(first)
        self.sweeps = Sweeps[Frame](accumulate_frames)
        self.received_at = time.monotonic()
        self._interval = math.inf  # So many seconds lay between the latest two arrivals.
        self.report: FrameReport | None = None  # It describes the latest frame that was labelled.
        self._doubts: deque[bool] = deque(maxlen=_DOUBT_FRAMES)
        self._last_stamp = first.seconds

    def __str__(self) -> str:
        return f"{self.frame_id!r} on {self.topic}"

    @property
    def silent_for(self) -> float:
        """The seconds since the latest frame arrived."""
        return time.monotonic() - self.received_at

    @property
    def up_in_doubt(self) -> bool:
        """Whether "up" is being estimated, and the estimate was in doubt in most of the latest frames."""
        doubts = self._doubts.copy()
        return self.report is not None and not self.report.upright_frame and 2 * sum(doubts) > len(doubts)

    def budget_among(self, sensors: Sequence["Sensor"]) -> float:
        """Return the seconds between two frames that are left once each other sensor that streams has had its turn."""
        reports = [other.report for other in sensors if other is not self and other.silent_for < _CONCURRENT]
        return self._interval - sum(report.key_frame_seconds for report in reports if report)

    def is_called(self, name: str) -> bool:
        """Return whether `name` is this sensor's TF frame or its topic's full name."""
        return name.lstrip("/") in (self.frame_id.lstrip("/"), self.topic.lstrip("/"))

    def has_started_over(self, frame: Frame) -> bool:
        """Return whether the sensor's clock has jumped back between its latest frame and this one."""
        return frame.seconds < self._last_stamp - MAX_STEP_BACK

    def receive(self, frame: Frame, keep_history: bool) -> None:
        """Take note of a frame. Even one that is later dropped can be clicked on, or be merged with another sweep."""
        self._interval = self.silent_for
        self.received_at = time.monotonic()
        self.gaps.add(frame.seconds - self._last_stamp)
        self._last_stamp = frame.seconds
        self.recent.add(frame, keep_history)
        self.sweeps.add(frame.seconds, frame)

    def record(self, report: FrameReport) -> None:
        """Keep the report of the frame that has just been labelled."""
        self.report = report
        self._doubts.append(report.up_in_doubt)


def choose_sensor(sensors: Sequence[Sensor], name: str, frame_id: str) -> Sensor:
    """Return the sensor whose latest frame a request without a cloud refers to.

    That is the one that it names, or else the only one that is streaming, or else the one in whose frame the
    selection is given. A guess between several would store an example of the wrong thing, so it is refused.
    """
    if not sensors:
        raise InputError("the request has no cloud, and none has been received yet")
    named = [sensor for sensor in sensors if not name or sensor.is_called(name)]
    if not named:
        raise InputError(f"no cloud has been received from the sensor {name!r}; the sensors are {_listed(sensors)}")
    newest = max(sensor.received_at for sensor in named)
    streaming = [sensor for sensor in named if newest - sensor.received_at < _CONCURRENT]
    in_frame = [sensor for sensor in streaming if frame_id and sensor.is_called(frame_id)]
    chosen = in_frame or streaming
    if len(chosen) > 1:
        raise InputError(f"set `sensor` to the frame or the topic of just one of these sensors: {_listed(chosen)}")
    return chosen[0]


def _listed(sensors: Sequence[Sensor]) -> str:
    return ", ".join(map(str, sensors))
