"""Reports how the node and each of its sensors are doing and, if nothing is coming out, why."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..models.hub import missing_image_model
from ..segmenter import Segmenter
from .labeller import Labeller
from .outputs import Outputs
from .parameters import filter_classes
from .scheduler import Statistics
from .sensor import Sensor
from .subscription import MatchingSubscription

_RECENT = 5.0  # A silence is reported after so many seconds, and a rejected frame for so many.
_STUCK = 30.0  # A stage that has spent so many seconds on one frame is reported as an error.
_TOLERATED_LOSS = 0.2  # Gaps are reported if more frames are lost than this share of those received.

Finding = tuple[bytes, str]  # A level, and a sentence that names the cure.
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Diagnostics:
    """Builds the statuses of an active node. Rates and losses are those since the previous call of `statuses`."""

    def __init__(
        self,
        node: Node,
        segmenter: Segmenter,
        labeller: Labeller,
        outputs: Outputs,
        subscriptions: Sequence[MatchingSubscription],
        image_model: Path | None,
    ) -> None:
        self._node = node
        self._segmenter = segmenter
        self._labeller = labeller
        self._scheduler = labeller.scheduler
        self._outputs = outputs
        self._subscriptions = subscriptions
        self._image_model = image_model
        self._no_image_model = missing_image_model(image_model) if segmenter.uses_image_model else ""
        self._previous: dict[Sensor | None, Statistics] = {}  # None stands for all sensors together.
        self._previous_lost: dict[Sensor, int] = {}
        self._previous_at = time.monotonic()

    def statuses(self) -> list[DiagnosticStatus]:
        """Return the node's status, which sums up everything, and then a status for each sensor."""
        if self._no_image_model:  # It may have been downloaded since.
            self._no_image_model = missing_image_model(self._image_model)
        sensors = self._labeller.sensors
        current: dict[Sensor | None, Statistics] = {None: self._scheduler.statistics()}
        current |= {sensor: self._scheduler.statistics(sensor.mailbox) for sensor in sensors}
        findings = {sensor: self._sensor_findings(sensor, current[sensor]) for sensor in sensors}

        name = self._node.get_fully_qualified_name()
        everything = [finding for sensor in sensors for finding in findings[sensor]] + self._node_findings(sensors)
        statuses = [self._status(name, everything, self._node_values(sensors, current[None]))]
        for sensor in sensors:
            values: dict[str, object] = {"input": sensor.topic, "frame": sensor.frame_id}
            values |= self._stream_values([sensor], current[sensor], self._previous.get(sensor))
            statuses.append(self._status(f"{name}: {sensor}", findings[sensor], values))

        self._previous = current
        self._previous_lost = {sensor: sensor.gaps.missing for sensor in sensors}
        self._previous_at = time.monotonic()
        return statuses

    def _status(self, name: str, findings: list[Finding], values: Mapping[str, object]) -> DiagnosticStatus:
        healthy = "labelling" if self._outputs.wanted else "idle: nothing subscribes to any output"
        worst_first = sorted(findings, key=lambda finding: finding[0], reverse=True)
        return DiagnosticStatus(
            name=name,
            level=worst_first[0][0] if findings else OK,
            message="; ".join(dict.fromkeys(sentence for _, sentence in worst_first)) or healthy,
            hardware_id=str(self._segmenter.device),
            values=[KeyValue(key=key, value=_text(value)) for key, value in values.items()],
        )

    def _node_findings(self, sensors: list[Sensor]) -> list[Finding]:
        findings = []
        if self._scheduler.failed:
            findings.append((ERROR, f"the worker has died: {self._scheduler.statistics().problem}"))
        for stage, seconds in self._scheduler.busy_for().items():
            if seconds > _STUCK:
                findings.append((ERROR, f"one frame has been in the stage {stage!r} for over {_STUCK:.0f} s"))
        for subscription in self._subscriptions:
            topic = subscription.topic
            if subscription.wrong_type and not subscription.publishers:
                findings.append((ERROR, subscription.wrong_type))
            elif not subscription.publishers:
                findings.append((WARN, f"nothing publishes {topic}; set `input` to the sensor's topic"))
            elif all(sensor.topic != topic for sensor in sensors):
                findings.append((WARN, f"no clouds are arriving on {topic}"))
        taught = self._segmenter.classes.values()
        if unknown := [name for name in filter_classes(self._node) if name not in taught]:
            findings.append((WARN, f"filter_classes has names that are not taught: {', '.join(unknown)}"))
        if damaged := self._segmenter.damaged_supports():
            findings.append((WARN, f"damaged examples are set aside: {', '.join(map(str, damaged))}"))
        if not taught:
            findings.append((WARN, _how_to_teach(self._node)))
        return findings

    def _sensor_findings(self, sensor: Sensor, statistics: Statistics) -> list[Finding]:
        before = self._previous.get(sensor, Statistics()).counts
        findings = []
        if statistics.problem and time.monotonic() - statistics.problem_at < _RECENT:
            flowing = statistics.counts["published"] > before["published"]
            findings.append((WARN if flowing else ERROR, f"dropping clouds of {sensor}: {statistics.problem}"))
        if sensor.silent_for >= _RECENT:
            return [*findings, (WARN, f"no clouds are arriving on {sensor.topic} from {sensor.frame_id!r}")]
        if clock_problem := sensor.recent.latest.clock_problem:
            findings.append((WARN, clock_problem))
        lost = sensor.gaps.missing - self._previous_lost.get(sensor, 0)
        if lost > 1 + _TOLERATED_LOSS * (statistics.counts["received"] - before["received"]):
            advice = next(each.loss_advice for each in self._subscriptions if each.topic == sensor.topic)
            cure = advice or "its driver may need the DDS profile for large clouds"
            findings.append((WARN, f"the stamps on {sensor.topic} have gaps: {cure}"))
        if report := sensor.report:
            findings += [(WARN, problem) for problem in report.problems]
            if sensor.up_in_doubt:
                cure = "publish TF from it to base_link or odom, or set `fixed_frame` to a frame that has z up"
                findings.append((WARN, f'"up" is in doubt for {sensor.frame_id!r}, so labels may be wrong: {cure}'))
            if report.coloured and self._no_image_model and not self._segmenter.classes:
                findings.append((WARN, self._no_image_model))
        return findings

    def _node_values(self, sensors: list[Sensor], statistics: Statistics) -> dict[str, object]:
        values: dict[str, object] = {
            "device": self._segmenter.device,
            "classes": len(self._segmenter.classes),
            "sensors": len(sensors),
            "input": ", ".join(subscription.topic for subscription in self._subscriptions),
            "input QoS": "; ".join(map(str, self._subscriptions)),
        }
        if self._segmenter.uses_image_model:
            values["image model"] = "missing" if self._no_image_model else "found"
        return values | self._stream_values(sensors, statistics, self._previous.get(None))

    def _stream_values(self, sensors: list[Sensor], now: Statistics, before: Statistics | None) -> dict[str, object]:
        """Return the sensors' counts added up, and the figures of the one that was heard last."""
        elapsed = max(time.monotonic() - self._previous_at, 1e-3)
        earlier = (before or Statistics()).counts
        values: dict[str, object] = {
            "input rate (Hz)": (now.counts["received"] - earlier["received"]) / elapsed,
            "output rate (Hz)": (now.counts["published"] - earlier["published"]) / elapsed,
            **{str(outcome): count for outcome, count in now.counts.items()},
            "gaps in stamps": sum(sensor.gaps.count for sensor in sensors),
            "lost before arriving": sum(sensor.gaps.missing for sensor in sensors),
            "longest gap (s)": max((sensor.gaps.longest for sensor in sensors), default=0.0),
            "last problem": now.problem,
            **{f"{stage} (ms)": 1000 * seconds for stage, seconds in now.durations.items()},
        }
        latest = max(sensors, key=lambda sensor: sensor.received_at, default=None)
        if latest is not None:
            values["input age (s)"] = (self._node.get_clock().now().nanoseconds - latest.recent.latest.stamp) / 1e9
        if latest is not None and latest.report is not None:
            values["points"] = latest.report.points
            values["key frames"] = sum(sensor.report.key_frames for sensor in sensors if sensor.report)
            values["key frame (ms)"] = 1000 * latest.report.key_frame_seconds
            values["chunks"] = latest.report.chunks
            values["voxel size (m)"] = latest.report.voxel_size
            values["up"] = f"from TF: {latest.report.upright_frame}" if latest.report.upright_frame else "estimated"
        return values


def _how_to_teach(node: Node) -> str:
    return (
        f"no class is taught yet. Run `ros2 param set {node.get_fully_qualified_name()} teach_class mug` and use "
        "RViz's Publish Point, or name a point of the latest cloud: ros2 service call "
        f"{node.resolve_service_name('add_support')} fs_pcseg_ros/srv/AddSupport "
        '"{class_name: mug, clicks: [{x: 0.1, y: 0.0, z: 0.8}]}"'
    )


def _text(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
