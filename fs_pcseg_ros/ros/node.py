"""The lifecycle node: it builds the parts, connects them, and takes them down again."""

import gc
import logging
from collections.abc import Callable
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from ..runtime.openmp import release_team
from ..segmenter import Segmenter
from . import parameters
from .clicks import Clicks
from .diagnostics import Diagnostics
from .intake import Intake
from .outputs import Outputs
from .services import Services
from .subscription import MatchingSubscription
from .system.log import RosHandler, explain
from .transforms import Transforms
from .worker import Worker

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE

_log = logging.getLogger(__name__)


class SegmentNode(LifecycleNode):
    """Configured, it has its model and store and answers services. Active, it also labels the stream."""

    def __init__(self) -> None:
        super().__init__("fs_pcseg")
        self._settings: parameters.Settings | None = None  # while configured
        self._diagnostics: Diagnostics | None = None  # while active
        self._clicks: Clicks | None = None
        self._worker: Worker | None = None
        self._configured, self._active = ExitStack(), ExitStack()
        self.add_on_set_parameters_callback(self._check_parameters)
        parameters.declare(self)

        package = logging.getLogger("fs_pcseg_ros")
        package.handlers, package.propagate = [RosHandler(self)], False
        package.setLevel(logging.INFO)

        self._wall = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        self._reports = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._last_report = ""
        self.create_timer(1.0, self._report, clock=self._wall)

    def start(self) -> bool:
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def has_failed(self) -> bool:
        """Whether its worker is dead. That is reported at once, because the process is about to end."""
        if self._worker is None or self._worker.alive:
            return False
        self._report()
        return True

    def release(self) -> None:
        self._active.close()
        self._configured.close()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = parameters.read(self)
        store = settings.store_folder(self.get_namespace())
        try:
            with ExitStack() as parts:
                self._transforms = Transforms(self, settings.fixed_frame, settings.tf_timeout)
                parts.callback(self._transforms.close)
                self._intake = Intake(self._transforms, settings)
                self._segmenter = Segmenter(
                    settings.model,
                    settings.device,
                    store,
                    voxel_size=settings.voxel_size or None,
                    image_model=settings.image_model or None,
                    min_confidence=self.get_parameter("min_confidence").value,
                )
                parts.callback(self._segmenter.close)
                self._segmenter.warm_up()
                release_team()
                self._outputs = Outputs(self)
                parts.callback(self._outputs.close)
                self._offered = Services(self, self._segmenter, self._intake, self._outputs.markers)
                parts.callback(self._offered.close)
                self._every(0.5, self._offered.watch_store, parts)
                parts.callback(self._forget)
                self._settings, self._configured = settings, parts.pop_all()
        except Exception as error:  # rclpy would swallow it
            explain(error, "cannot start")
            return FAILURE
        _log.info("store %s has the classes: %s", store, ", ".join(self._segmenter.classes.values()) or "none")
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._activate()
        except Exception as error:
            self._active.close()
            explain(error, "cannot activate")
            return FAILURE
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active.close()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._offered.busy:
            _log.warning("cannot clean up while a request is being answered; try again")
            return FAILURE
        self._configured.close()
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active.close()
        return self.on_cleanup(state) if self._settings else SUCCESS

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        return SUCCESS

    def _activate(self) -> None:
        assert self._settings
        worker = self._worker = self._offered.worker = Worker(self._segmenter, self._intake, self._outputs)
        self._active.callback(self._outputs.markers.clear_boxes)
        self._active.callback(worker.stop)
        self._active.callback(self._pause)
        subscription = MatchingSubscription(self, self._settings.input, self._settings.input_reliability, worker.offer)
        self._active.callback(subscription.close)
        self._every(0.25, subscription.rematch, self._active)
        self._clicks = Clicks(self, self._offered, worker, self._transforms)
        self._active.callback(self._clicks.close)
        self._every(0.25, self._clicks.tick, self._active)
        self._diagnostics = Diagnostics(self, self._segmenter, subscription, worker)
        _log.info("labelling %s as %s", subscription.topic, self._outputs.labelled_topic)

    def _every(self, seconds: float, callback: Callable[[], None], lasting: ExitStack) -> None:
        lasting.callback(self.destroy_timer, self.create_timer(seconds, callback, clock=self._wall))

    def _pause(self) -> None:
        self._worker = self._offered.worker = self._diagnostics = self._clicks = None

    def _forget(self) -> None:
        self._settings = None
        del self._segmenter, self._offered, self._outputs, self._intake, self._transforms
        gc.collect()  # the model is in a cycle, and configuring again must not hold two of it

    def _check_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        for change in changes:
            if change.name in parameters.FIELDS:
                reason = parameters.objection(change.name, change.value)
                if change.name in parameters.LIVE:
                    if self._clicks and change.name.startswith("teach"):
                        self._clicks.touch()
                elif not reason and self._settings and change.value != getattr(self._settings, change.name):
                    reason = f"{change.name} is read when the node is configured: deactivate it and clean it up first"
                if reason:
                    return SetParametersResult(successful=False, reason=reason)
        for change in changes:
            if change.name == "min_confidence" and self._settings:
                self._segmenter.min_confidence = change.value
        return SetParametersResult(successful=True)

    def _report(self) -> None:
        idle = DiagnosticStatus(level=DiagnosticStatus.WARN, message="inactive" if self._settings else "not configured")
        status = self._diagnostics.status() if self._diagnostics else idle
        status.name = self.get_fully_qualified_name()
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._reports.publish(report)
        # The worker logs its own problems, throttled.
        if status.message != self._last_report and not status.message.startswith("dropping"):
            _log.info("%s", status.message)
        self._last_report = status.message
