"""The node's services. Each one turns its request into a call, and the outcome into its response."""

from collections.abc import Callable
from concurrent.futures import TimeoutError
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.service import Service
from rclpy.task import Future
from std_srvs.srv import Trigger

from ..errors import InputError
from ..segmenter import Segmenter
from ..srv import AddSupport, FindObjects, ListSupports, RemoveSupport, Segment
from ..support.example import check_class_name
from ..support.selection import Box
from .announcer import SupportAnnouncer
from .frame import Frame
from .labeller import Labeller
from .mapper import Mapper
from .messages import class_messages, is_absent, support_message, vector
from .parameters import input_topics
from .request_threads import RequestThreads
from .result import FrameResult
from .sensor import Sensor, choose_sensor
from .system.log import explain
from .teaching import Teacher, TeachRequest

_NEXT_FRAME_TIMEOUT = 10.0  # `segment` waits for so many seconds for a frame.
_REQUESTS = QoSProfile(depth=1000)  # With the default depth of 10, a burst from several clients would lose requests.


class Services:
    """Offers the services for as long as the node is configured."""

    def __init__(
        self,
        node: Node,
        segmenter: Segmenter,
        labeller: Labeller,
        teacher: Teacher,
        announcer: SupportAnnouncer,
        mapper: Mapper,
        threads: RequestThreads,
    ) -> None:
        self._node = node
        self._segmenter = segmenter
        self._labeller = labeller
        self._teacher = teacher
        self._announcer = announcer
        self._mapper = mapper
        self._threads = threads
        self._group = ReentrantCallbackGroup()
        self._unanswered = 0
        self._services = [
            self._offer(AddSupport, "add_support", self._add),
            self._offer(RemoveSupport, "remove_support", self._remove),
            self._offer(Trigger, "clear_supports", self._clear),
            self._offer(Trigger, "restore_support", self._restore),
            self._offer(Segment, "segment", self._segment),
            self._offer(FindObjects, "find_objects", self._find),
            self._offer(Trigger, "save_map", lambda *_: mapper.save()),
            self._offer(Trigger, "load_map", lambda *_: mapper.load()),
            self._offer(Trigger, "clear_map", lambda *_: mapper.clear()),
            node.create_service(ListSupports, "list_supports", self._list, qos_profile=_REQUESTS),
        ]

    @property
    def busy(self) -> bool:
        """Whether a request has yet to be answered."""
        return self._unanswered > 0

    def close(self) -> None:
        for service in self._services:
            self._node.destroy_service(service)

    def _offer(self, kind: Any, name: str, handler: Callable[[Any, Any], str]) -> Service:
        """`handler` fills in the response and returns its message, or raises the reason for refusing the request."""

        def answer(request: Any, response: Any) -> None:
            try:
                response.message = handler(request, response)
                response.success = True
            except Exception as error:
                response.message = explain(error, f"refused {name}")

        async def callback(request: Any, response: Any) -> Any:
            executor = self._node.executor
            answered = Future(executor=executor)
            answered.add_done_callback(lambda _: executor.wake())
            waits_for_a_frame = kind is Segment and is_absent(request.cloud)
            run = self._threads.aside if waits_for_a_frame else self._threads.in_turn
            self._unanswered += 1
            run(lambda: answer(request, response)).add_done_callback(answered.set_result)
            await answered
            self._unanswered -= 1
            return response

        return self._node.create_service(kind, name, callback, qos_profile=_REQUESTS, callback_group=self._group)

    def _add(self, request: AddSupport.Request, response: AddSupport.Response) -> str:
        class_name = check_class_name(request.class_name)
        selection = _selection(request)
        frame, sensor = self._frame_to_teach_from(request)
        taught = self._teacher.teach(
            TeachRequest(
                class_name=class_name,
                frame=frame,
                sensor=sensor,
                frame_id=request.frame_id,
                exhaustive=request.exhaustive,
                negative=request.negative,
                specific=request.specific,
                **selection,
            )
        )
        response.class_id = taught.class_id
        response.support_id = taught.id
        response.num_points = taught.num_points
        return self._announcer.added(taught, taught.note)

    def _frame_to_teach_from(self, request: AddSupport.Request) -> tuple[Frame, Sensor | None]:
        sensors = self._labeller.sensors
        if is_absent(request.cloud):
            sensor = choose_sensor(sensors, self._sensor_name(request), request.frame_id)
            return sensor.recent.latest, sensor
        _refuse_sensor(request)
        frame = Frame(request.cloud)
        return frame, next((sensor for sensor in sensors if sensor.frame_id == frame.frame_id), None)

    def _remove(self, request: RemoveSupport.Request, _: RemoveSupport.Response) -> str:
        if bool(request.class_name) == bool(request.support_id):
            raise InputError("give either class_name or support_id")
        removed = self._segmenter.remove_support(request.class_name or request.support_id)
        return self._announcer.changed("removed", removed)

    def _clear(self, *_: Any) -> str:
        return self._announcer.changed("removed", self._segmenter.clear_supports())

    def _restore(self, *_: Any) -> str:
        return self._announcer.changed("restored", self._segmenter.restore_support())

    def _list(self, _: ListSupports.Request, response: ListSupports.Response) -> ListSupports.Response:
        examples = self._segmenter.list_supports()
        response.classes = class_messages(examples)
        response.supports = [support_message(example) for example in examples]
        return response

    def _find(self, request: FindObjects.Request, response: FindObjects.Response) -> str:
        class_name = request.class_name.strip()
        response.objects = self._mapper.find(class_name, vector(request.point), request.frame_id)
        return f"the map has {len(response.objects.objects)} objects" + (f" of {class_name!r}" if class_name else "")

    def _segment(self, request: Segment.Request, response: Segment.Response) -> str:
        if is_absent(request.cloud):
            result = self._next_result(self._sensor_name(request))
        else:
            _refuse_sensor(request)
            result = self._labeller.label_cloud(request.cloud)
        response.labelled = result.labelled_points
        response.objects = result.object_list
        response.classes = class_messages(self._segmenter.list_supports())
        return "labelled" if response.classes else "no class is taught yet, so all of it is background"

    def _next_result(self, sensor_name: str) -> FrameResult:
        future = self._labeller.next_result(sensor_name)
        try:
            _, result = future.result(_NEXT_FRAME_TIMEOUT)
        except TimeoutError:
            arrived = not future.cancel()
            source = f" from the sensor {sensor_name!r}" if sensor_name else ""
            outcome = "was labelled" if arrived else f"arrived{source}"
            raise InputError(f"the request has no cloud, and none {outcome} in {_NEXT_FRAME_TIMEOUT:.0f} s") from None
        return result

    def _sensor_name(self, request: AddSupport.Request | Segment.Request) -> str:
        """Return the request's `sensor`, with an input topic's relative name made absolute."""
        name = request.sensor.strip()
        return str(self._node.resolve_topic_name(name) if name in input_topics(self._node) else name)


def _selection(request: AddSupport.Request) -> dict[str, Any]:
    """Return the request's selection as fields of a `TeachRequest`. A cut-out has none."""
    given: dict[str, Any] = {}
    if request.mask:
        given["mask"] = np.frombuffer(request.mask, np.uint8)
    if request.clicks:
        given["clicks"] = np.array([vector(click) for click in request.clicks])
    if vector(request.box_size).any() or vector(request.box_center).any():
        turn = request.box_orientation
        given["box"] = Box(vector(request.box_center), vector(request.box_size), (turn.x, turn.y, turn.z, turn.w))
    if len(given) > 1:
        raise InputError(f"give one selection, not {' and '.join(given)}")
    if not given and is_absent(request.cloud):
        raise InputError("say what to learn: give a mask, clicks or a box, or a cloud that holds only the object")
    return given


def _refuse_sensor(request: AddSupport.Request | Segment.Request) -> None:
    if request.sensor:
        raise InputError("give either a cloud or a sensor to take one from, and not both")
