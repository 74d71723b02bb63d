"""Labels the frames of every sensor: it sorts messages by sensor, and gives the scheduler its three stages."""

import logging
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import count

from rclpy.clock import Clock
from sensor_msgs.msg import PointCloud2

from ..runtime.openmp import release_team
from ..segmenter import Segmenter
from ..stream import KeyFrames, Stream
from .frame import Frame
from .mapper import Mapper
from .outputs import Outputs
from .preprocessing import Preprocessed, Preprocessor
from .result import FrameResult, label_frame
from .scheduler import Scheduler
from .sensor import Sensor
from .system.log import explain
from .transforms import Transforms

MAX_SENSORS = 16
_IDLE_AFTER = 1.0  # A sensor that has sent nothing for so many seconds is a paused bag, a map or the like.
_FORGET_AFTER = 60.0  # A sensor whose driver has gone is forgotten after so many seconds.
_TEACHING_PAUSE = 0.6  # A CPU rests for up to so many seconds between frames while an example is being taught.

_log = logging.getLogger(__name__)


class Labeller:
    """Owns the sensors and the scheduler. It labels a stream between `start` and `stop`, and a lone cloud any time."""

    def __init__(
        self,
        segmenter: Segmenter,
        preprocessor: Preprocessor,
        transforms: Transforms,
        outputs: Outputs,
        mapper: Mapper,
        clock: Clock,
        *,
        accumulate_frames: int,
        key_frames: KeyFrames,
        expects_clicks: Callable[[], bool],
    ) -> None:
        self.scheduler = Scheduler(_Stages(preprocessor, outputs, mapper, sensors=lambda: self.sensors))
        self._segmenter = segmenter
        self._preprocessor = preprocessor
        self._transforms = transforms
        self._outputs = outputs
        self._clock = clock
        self._accumulate_frames = accumulate_frames
        self._key_frames = key_frames
        self._model_thread: ThreadPoolExecutor | None = None  # It labels every sensor's key frames, one at a time.
        self._expects_clicks = expects_clicks
        self._object_ids = count(1)  # All streams draw on it, so that no two objects share an id.
        self._sensors: dict[tuple[str, str], Sensor] = {}  # Only the executor's thread changes it.

    @property
    def sensors(self) -> list[Sensor]:
        """The sensors that have been heard, in the order of their first frames."""
        return list(self._sensors.values())

    def start(self) -> None:
        self._model_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="key frames")
        self.scheduler.start()

    def stop(self) -> None:
        self.scheduler.stop()
        if self._model_thread is not None:
            self._model_thread.shutdown(cancel_futures=True)
        for sensor in self.sensors:
            self._forget(sensor)

    def receive(self, topic: str, message: PointCloud2) -> None:
        """Take a message from an input topic. This returns at once."""
        frame = Frame(message, received=self._clock.now().nanoseconds)
        sensor = self._sensors.get((topic, frame.frame_id)) or self._add_sensor(topic, frame)
        if sensor.has_started_over(frame):
            self._transforms.start_over()
        sensor.receive(frame, keep_history=self._expects_clicks())
        self.scheduler.submit(sensor.mailbox, (sensor, frame))

    def label_cloud(self, message: PointCloud2) -> FrameResult:
        """Label a cloud that is no part of a stream, on the calling thread."""
        frame = Frame(message)
        stream = Stream(self._segmenter, frame.frame_id, self._object_ids, key_frames="all")
        return label_frame(stream, self._preprocessor.prepare(frame))

    def next_result(self, sensor_name: str) -> Future[tuple[Sensor, FrameResult]]:
        """Return a future for the next frame of the named sensor or, if the name is empty, of any sensor."""
        return self.scheduler.next_result(lambda job: not sensor_name or job[0].is_called(sensor_name))

    def repeat_if_idle(self, sensor: Sensor) -> None:
        """Label an idle sensor's last frame again, so that a click on a map or a paused bag shows its effect."""
        if sensor.silent_for > _IDLE_AFTER:
            self.scheduler.submit(sensor.mailbox, (sensor, sensor.recent.latest))

    def forget_departed(self, published_topics: Collection[str]) -> None:
        """Forget the sensors whose driver has gone, so that their last frames cannot be fetched or taught from."""
        for sensor in self.sensors:
            if sensor.topic not in published_topics and sensor.silent_for > _FORGET_AFTER:
                self._forget(sensor)

    def throttled(self) -> AbstractContextManager[None]:
        """Slow the stream for work that a person is waiting for, which would take twice as long on a shared CPU."""
        return self.scheduler.throttled(_TEACHING_PAUSE if self._segmenter.device.type == "cpu" else 0.0)

    def _add_sensor(self, topic: str, first: Frame) -> Sensor:
        if len(self._sensors) >= MAX_SENSORS:
            oldest = min(self.sensors, key=lambda sensor: sensor.received_at)
            _log.warning("more than %d sensors are publishing, so %s is forgotten", MAX_SENSORS, oldest)
            self._forget(oldest)
        stream = Stream(
            self._segmenter, first.frame_id, self._object_ids, key_frames=self._key_frames, executor=self._model_thread
        )
        sensor = Sensor(topic, first, stream, self._accumulate_frames)
        self._sensors[topic, first.frame_id] = sensor
        return sensor

    def _forget(self, sensor: Sensor) -> None:
        del self._sensors[sensor.topic, sensor.frame_id]
        self.scheduler.discard(sensor.mailbox)
        self._outputs.markers.clear_boxes(sensor)


class _Stages:
    """The scheduler's stages. Each one passes the sensor on, together with what it has made of the frame."""

    explain = staticmethod(explain)

    def __init__(
        self, preprocessor: Preprocessor, outputs: Outputs, mapper: Mapper, sensors: Callable[[], list[Sensor]]
    ) -> None:
        self._sensors = sensors
        self._preprocessor = preprocessor
        self._mapper = mapper
        self._outputs = outputs

    def decode(self, job: tuple[Sensor, Frame], requested: bool) -> tuple[Sensor, Preprocessed] | None:
        sensor, frame = job
        if not (requested or self._outputs.wanted or self._mapper.wants_frame(sensor)):
            return None
        return sensor, self._preprocessor.prepare(frame, sensor.sweeps.around(frame.seconds))

    def label(self, job: tuple[Sensor, Preprocessed]) -> tuple[Sensor, FrameResult]:
        sensor, prepared = job
        result = label_frame(sensor.stream, prepared, sensor.budget_among(self._sensors()))
        sensor.record(result.report)
        return sensor, result

    def publish(self, job: tuple[Sensor, FrameResult]) -> None:
        self._outputs.publish(*job)
        self._mapper.add(*job)
        release_team()
