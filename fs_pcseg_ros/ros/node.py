"""The lifecycle node. It builds the parts, connects them, and takes them down again."""

import gc
import logging
import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from ..errors import InputError
from ..models.hub import missing_image_model
from ..runtime.device import is_lost
from ..runtime.openmp import release_team
from ..segmenter import Segmenter
from . import parameters
from .announcer import SupportAnnouncer
from .clicks import Clicks
from .diagnostics import Diagnostics
from .labeller import Labeller
from .mapper import Mapper
from .outputs import Outputs
from .preprocessing import Preprocessor
from .request_threads import RequestThreads
from .services import Services
from .subscription import MatchingSubscription
from .system.log import RosHandler, explain
from .teaching import Teacher
from .transforms import Transforms

SUCCESS = TransitionCallbackReturn.SUCCESS
FAILURE = TransitionCallbackReturn.FAILURE

# These are the periods of the node's timers, in seconds.
_DIAGNOSTICS_PERIOD = 1.0
_STORE_PERIOD = 0.5
_MAP_PERIOD = 1.0
_INPUT_PERIOD = 0.25

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Configured:
    """The parts that exist from `configure` to `cleanup`."""

    settings: parameters.Settings
    segmenter: Segmenter
    transforms: Transforms
    outputs: Outputs
    labeller: Labeller
    teacher: Teacher
    announcer: SupportAnnouncer
    threads: RequestThreads
    services: Services
    resources: ExitStack


@dataclass(frozen=True)
class _Active:
    """The parts that exist from `activate` to `deactivate`."""

    clicks: Clicks
    diagnostics: Diagnostics
    resources: ExitStack


class SegmentNode(LifecycleNode):
    """Once configured, it has its model and store and answers services. While active, it also labels its inputs."""

    def __init__(self) -> None:
        super().__init__("fs_pcseg")
        self._configured: _Configured | None = None
        self._active: _Active | None = None
        parameters.declare(self)
        self.add_on_set_parameters_callback(self._on_set_parameters)

        package_log = logging.getLogger("fs_pcseg_ros")
        self._log_handler = RosHandler(self)
        self._checked_errors = 0
        package_log.handlers = [self._log_handler]
        package_log.propagate = False
        package_log.setLevel(logging.INFO)

        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # Simulated time may stand still.
        self._diagnostics_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged_status = ""
        self.create_timer(_DIAGNOSTICS_PERIOD, self._publish_diagnostics, clock=self._steady_clock)

    def start(self) -> bool:
        """Configure and activate the node. Return whether both succeeded."""
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def has_failed(self) -> bool:
        """Return whether a worker thread has died or the GPU is lost. That is published at once, before the end."""
        parts = self._configured
        failed = parts is not None and (parts.labeller.scheduler.failed or self._has_lost_device(parts.segmenter))
        if failed:
            self._publish_diagnostics()
        return failed

    def release(self) -> None:
        """Take down whatever is up."""
        self._deactivate()
        if self._configured is not None:
            self._configured.resources.close()
            self._configured = None
            gc.collect()  # The model may be in a reference cycle, and configuring again must not hold two of it.

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._configured = self._configure(parameters.read(self))
        except Exception as error:  # rclpy would swallow it.
            explain(error, "cannot start")
            return FAILURE
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._configured is not None
        try:
            self._active = self._activate(self._configured)
        except Exception as error:
            explain(error, "cannot activate")
            return FAILURE
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._deactivate()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._configured is not None and self._configured.services.busy:
            _log.warning("cannot clean up while a request is being answered; try again")
            return FAILURE
        self.release()
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._deactivate()
        return self.on_cleanup(state)

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        return SUCCESS

    def _configure(self, settings: parameters.Settings) -> _Configured:
        with ExitStack() as resources:
            transforms = resources.enter_context(closing(Transforms(self, settings.tf_timeout)))
            preprocessor = Preprocessor(transforms, settings)
            segmenter = resources.enter_context(closing(self._load_segmenter(settings)))
            outputs = resources.enter_context(closing(Outputs(self)))
            mapper = resources.enter_context(closing(Mapper(self, segmenter, transforms, settings)))
            labeller = Labeller(
                segmenter,
                preprocessor,
                transforms,
                outputs,
                mapper,
                self.get_clock(),
                accumulate_frames=settings.accumulate_frames,
                key_frames="all" if settings.key_frames == "all" else "auto",
                expects_clicks=lambda: bool(self.get_parameter("teach_class").value),
            )
            teacher = Teacher(segmenter, preprocessor, transforms, labeller, outputs.markers)
            threads = RequestThreads()
            announcer = resources.enter_context(closing(SupportAnnouncer(self, segmenter, outputs.markers, threads)))
            services = resources.enter_context(
                closing(Services(self, segmenter, labeller, teacher, announcer, mapper, threads))
            )
            resources.callback(threads.close)  # Its jobs use all of the above, so it is closed before them.
            self._every(_STORE_PERIOD, announcer.watch_store, resources)
            self._every(_MAP_PERIOD, partial(mapper.publish_soon, threads), resources)
            return _Configured(
                settings=settings,
                segmenter=segmenter,
                transforms=transforms,
                outputs=outputs,
                labeller=labeller,
                teacher=teacher,
                announcer=announcer,
                threads=threads,
                services=services,
                resources=resources.pop_all(),
            )

    def _has_lost_device(self, segmenter: Segmenter) -> bool:
        """Check the device after each unexpected error, whether in a frame, a click or a service."""
        checked, self._checked_errors = self._checked_errors, self._log_handler.errors
        lost = checked != self._checked_errors and is_lost(segmenter.device)
        if lost:
            _log.error("the CUDA context is lost, so the node ends; restart it to use the GPU again")
        return lost

    def _load_segmenter(self, settings: parameters.Settings) -> Segmenter:
        store = settings.store_folder(self.get_namespace())
        segmenter = Segmenter(
            settings.model,
            settings.device,
            store,
            voxel_size=settings.voxel_size or None,
            image_model=settings.image_model_folder,
            min_confidence=settings.min_confidence,
            download=False,
        )
        with ExitStack() as on_failure:
            on_failure.callback(segmenter.close)
            segmenter.warm_up()
            on_failure.pop_all()
        release_team()
        if segmenter.uses_image_model and (problem := missing_image_model(settings.image_model_folder)):
            _log.warning("only clouds without colour can be labelled: %s", problem)
        _log.info("store %s has the classes: %s", store, ", ".join(segmenter.classes.values()) or "none")
        return segmenter

    def _activate(self, parts: _Configured) -> _Active:
        labeller = parts.labeller
        with ExitStack() as resources:
            labeller.start()
            resources.callback(labeller.stop)
            subscriptions = []
            # Two names may resolve to one topic, whose frames must not be labelled twice.
            for topic, name in {self.resolve_topic_name(name): name for name in parameters.input_topics(self)}.items():
                receive = partial(labeller.receive, topic)
                subscription = MatchingSubscription(self, name, parts.settings.input_reliability, receive)
                subscriptions.append(resources.enter_context(closing(subscription)))
                _log.info("labelling %s as %s", topic, self.resolve_topic_name("labelled_points"))
            clicks = Clicks(self, labeller, parts.teacher, parts.announcer, parts.transforms, parts.threads)
            resources.callback(clicks.close)

            def watch_inputs() -> None:
                for subscription in subscriptions:
                    subscription.rematch()
                labeller.forget_departed({each.topic for each in subscriptions if each.publishers})
                clicks.check_timeout()

            self._every(_INPUT_PERIOD, watch_inputs, resources)
            image_model = parts.settings.image_model_folder
            diagnostics = Diagnostics(self, parts.segmenter, labeller, parts.outputs, subscriptions, image_model)
            return _Active(clicks=clicks, diagnostics=diagnostics, resources=resources.pop_all())

    def _deactivate(self) -> None:
        if self._active is not None:
            self._active.resources.close()
            self._active = None

    def _every(self, seconds: float, callback: Callable[[], None], resources: ExitStack) -> None:
        resources.callback(self.destroy_timer, self.create_timer(seconds, callback, clock=self._steady_clock))

    def _on_set_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        ours = [change for change in changes if change.name in parameters.FIELDS]
        try:
            for change in ours:
                parameters.validate_change(self, change, configured=self._configured is not None)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        for change in ours:
            if change.name == "min_confidence" and self._configured is not None:
                self._configured.segmenter.min_confidence = change.value
            if change.name.startswith("teach_") and self._active is not None:
                self._active.clicks.restart_timeout()
        return SetParametersResult(successful=True)

    def _publish_diagnostics(self) -> None:
        if self._active is not None:
            statuses = self._active.diagnostics.statuses()
        else:
            state = "not configured" if self._configured is None else "inactive"
            name = self.get_fully_qualified_name()
            statuses = [DiagnosticStatus(name=name, level=DiagnosticStatus.WARN, message=state)]
        report = DiagnosticArray(status=statuses)
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics_publisher.publish(report)
        message = statuses[0].message
        # The message of a failed look-up has changing stamps in it, which must not fill the log.
        wording = re.sub(r"\d+", "", message)
        if wording != self._logged_status and "dropping clouds" not in message:  # Those are logged as they happen.
            _log.info("%s", message)
        self._logged_status = wording
