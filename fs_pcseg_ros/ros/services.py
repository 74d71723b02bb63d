"""The node's services. Their work is done off the executor's thread, so that frames and TF keep arriving."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, TimeoutError
from contextlib import nullcontext
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from std_srvs.srv import Trigger

from ..errors import InputError
from ..msg import ClassList
from ..runtime.openmp import then_release_team
from ..segmenter import Segmenter
from ..srv import AddSupport, ListSupports, RemoveSupport, Segment
from ..stream.stream import Stream
from ..support.example import SupportInfo, summary
from .intake import Intake
from .labelled import Labelled
from .markers import Markers
from .messages import class_messages, is_absent, support_message
from .system.log import explain
from .teaching import teach
from .worker import Worker

_NEXT_FRAME = 10.0  # s that `segment` waits
_REQUESTS = QoSProfile(depth=1000)  # with the default of 10, a burst from several clients would lose some

_log = logging.getLogger(__name__)


class Services:
    """Also publishes `classes`, whenever they or another process change the store."""

    def __init__(self, node: Node, segmenter: Segmenter, intake: Intake, markers: Markers) -> None:
        self.worker: Worker | None = None  # while the node is active
        self._node, self._segmenter, self._intake, self._markers = node, segmenter, intake, markers
        # One request computes at a time, in order of arrival. Waiting for a frame must not hold those up.
        self._computing, self._waiting = ThreadPoolExecutor(1, "services"), ThreadPoolExecutor(8, "waiting")
        self._group = ReentrantCallbackGroup()
        self._unanswered, self._refreshing = 0, False
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._classes = node.create_publisher(ClassList, "classes", latched)
        self._services = [
            self._offer(AddSupport, "add_support", self.add),
            self._offer(RemoveSupport, "remove_support", self._remove),
            self._offer(Trigger, "clear_supports", lambda *_: self._changed("removed", segmenter.clear_supports())),
            self._offer(Trigger, "restore_support", lambda *_: self._changed("restored", segmenter.restore_support())),
            self._offer(Segment, "segment", self._segment),
            node.create_service(ListSupports, "list_supports", self._list, qos_profile=_REQUESTS),
        ]
        self._announce()

    @property
    def busy(self) -> bool:
        return self._unanswered > 0

    def add(self, request: AddSupport.Request, response: AddSupport.Response) -> str:
        worker = self.worker
        latest = worker.recent.latest if worker else None
        last_up = worker.streams.last_up(latest.header.frame_id) if worker and latest else None
        with worker.giving_way() if worker else nullcontext():
            added, header, xyz = teach(request, latest, last_up, self._segmenter, self._intake)
        response.class_id, response.support_id, response.num_points = added.class_id, added.id, added.num_points
        self._markers.show_selection(added, header, xyz)
        service = self._node.resolve_service_name("remove_support")
        undo = f'ros2 service call {service} fs_pcseg_ros/srv/RemoveSupport "{{support_id: {added.id}}}"'
        return self._changed("stored", [added], f", {added.num_points} points. To undo it: {undo}")

    def in_turn(self, job: Callable[[], None]) -> None:
        """Run `job` after the requests that came before it."""
        self._computing.submit(then_release_team, job)

    def watch_store(self) -> None:
        """Called periodically."""

        def refresh() -> None:
            try:
                if self._segmenter.refresh():
                    self._changed("the store has changed, and now has", self._segmenter.list_supports())
            except Exception as error:
                explain(error, "cannot read the store's changes")
            finally:
                self._refreshing = False

        if not self._refreshing:
            self._refreshing = True
            self.in_turn(refresh)

    def close(self) -> None:
        for pool in (self._computing, self._waiting):
            pool.shutdown(cancel_futures=True)
        for service in self._services:
            self._node.destroy_service(service)
        self._node.destroy_publisher(self._classes)

    def _offer(self, kind: Any, name: str, handler: Callable[[Any, Any], str]) -> Any:
        """`handler` fills in the response and returns its message, or raises the reason for refusing."""

        def answer(request: Any, response: Any) -> None:
            try:
                response.message, response.success = handler(request, response), True
            except Exception as error:
                response.message = explain(error, f"refused {name}")

        async def callback(request: Any, response: Any) -> Any:
            executor = self._node.executor
            answered = Future(executor=executor)
            answered.add_done_callback(lambda _: executor.wake())
            pool = self._waiting if kind is Segment and is_absent(request.cloud) else self._computing
            self._unanswered += 1
            pool.submit(then_release_team, answer, request, response).add_done_callback(answered.set_result)
            await answered
            self._unanswered -= 1
            return response

        return self._node.create_service(kind, name, callback, qos_profile=_REQUESTS, callback_group=self._group)

    def _remove(self, request: RemoveSupport.Request, _: RemoveSupport.Response) -> str:
        if bool(request.class_name) == bool(request.support_id):
            raise InputError("give either class_name or support_id")
        return self._changed("removed", self._segmenter.remove_support(request.class_name or request.support_id))

    def _list(self, _: ListSupports.Request, response: ListSupports.Response) -> ListSupports.Response:
        supports = self._segmenter.list_supports()
        response.classes, response.supports = class_messages(supports), [support_message(s) for s in supports]
        return response

    def _segment(self, request: Segment.Request, response: Segment.Response) -> str:
        if not is_absent(request.cloud):
            stream = Stream(self._segmenter, request.cloud.header.frame_id)
            labelled = Labelled(request.cloud, *self._intake.take(request.cloud, context=False), stream)
            response.labelled, response.objects = labelled.points, labelled.objects
        elif (worker := self.worker) is None:
            raise InputError("the request has no cloud, and the node is not active")
        else:
            frame = worker.next_frame()
            try:
                response.labelled, response.objects = frame.result(_NEXT_FRAME)
            except TimeoutError:
                frame.cancel()
                raise InputError(f"the request has no cloud, and none arrived in {_NEXT_FRAME:.0f} s") from None
        response.classes = class_messages(self._segmenter.list_supports())
        return "labelled" if response.classes else "no class is taught yet, so all of it is background"

    def _changed(self, verb: str, examples: list[SupportInfo], advice: str = "") -> str:
        message = f"{verb} {summary(examples)}"
        self._announce()
        self._markers.keep_selection_among(self._segmenter.list_supports())
        _log.info("%s%s", message, advice)
        return message

    def _announce(self) -> None:
        self._classes.publish(ClassList(classes=class_messages(self._segmenter.list_supports())))
