"""What RViz shows: a named box for each object, and the latest selection."""

from itertools import combinations, product

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Pose, Vector3
from rclpy.publisher import Publisher
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..geometry.rigid import moved
from ..msg import Object, ObjectList
from ..support.example import SupportInfo
from .messages import colour_message, matrix, point_message, vector

_OBJECTS, _SELECTION = ("boxes", "names"), ("selection", "selection name")  # namespaces
_SHOWN_FOR = Duration(sec=15)
_MOST_POINTS = 3000
_WHITE, _RED = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0), ColorRGBA(r=1.0, g=0.2, b=0.2, a=1.0)
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = np.concatenate([pair for pair in combinations(_CORNERS, 2) if (pair[0] != pair[1]).sum() == 1])


class Markers:
    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._boxed: set[int] = set()
        self._selected: int | None = None  # the example whose points are on show

    def boxes(self, found: ObjectList) -> MarkerArray:
        """It also deletes those that have gone. DELETEALL would take the selection with them."""
        ids = {thing.id for thing in found.objects}
        gone, self._boxed = self._boxed - ids, ids
        drawn = [marker for thing in found.objects for marker in _box(thing, found.header)]
        return MarkerArray(markers=[*_deleted(_OBJECTS, gone, found.header), *drawn])

    def clear_boxes(self) -> None:
        if self._boxed:
            self._publisher.publish(self.boxes(ObjectList()))

    def show_selection(self, example: SupportInfo, header: Header, xyz: np.ndarray) -> None:
        """`xyz` are the example's points, in the header's frame."""
        if not self._publisher.get_subscription_count():
            return
        xyz = xyz[np.random.default_rng(0).permutation(len(xyz))[:_MOST_POINTS]]
        colour, extent = _RED if example.negative else _WHITE, float(np.linalg.norm(np.ptp(xyz, axis=0)))
        dots = Marker(header=header, ns=_SELECTION[0], type=Marker.POINTS, color=colour, lifetime=_SHOWN_FOR)
        dots.points, dots.scale = (
            [*map(point_message, xyz)],
            Vector3(x=example.voxel_size / 2, y=example.voxel_size / 2),
        )
        text = f"{'not ' * example.negative}{example.class_name}\nexample {example.id}"
        name = _text(text, header, xyz.mean(0), extent, colour)
        name.ns, name.lifetime = _SELECTION[1], _SHOWN_FOR
        self._selected = example.id
        self._publisher.publish(MarkerArray(markers=[dots, name]))

    def keep_selection_among(self, examples: list[SupportInfo]) -> None:
        """An example that has been removed is no longer shown."""
        if self._selected is not None and all(example.id != self._selected for example in examples):
            self._selected = None
            self._publisher.publish(MarkerArray(markers=_deleted(_SELECTION, {0}, Header())))


def _box(thing: Object, header: Header) -> tuple[Marker, Marker]:
    size, colour = vector(thing.size), colour_message(thing.class_id)
    extent = float(np.linalg.norm(size))
    box = Marker(header=header, ns=_OBJECTS[0], id=thing.id, type=Marker.LINE_LIST, pose=thing.pose, color=colour)
    box.points, box.scale = [*map(point_message, _EDGES * size)], Vector3(x=min(0.015 * extent, 0.04))
    above = moved(matrix(thing.pose.position, thing.pose.orientation), (0, 0, size[2] / 2 + _height(extent)))
    name = _text(f"{thing.class_name} {thing.id}", header, above, extent, colour)
    name.ns, name.id = _OBJECTS[1], thing.id
    return box, name


def _text(text: str, header: Header, at: np.ndarray, extent: float, colour: ColorRGBA) -> Marker:
    pose, scale = Pose(position=point_message(at)), Vector3(z=_height(extent))
    return Marker(header=header, type=Marker.TEXT_VIEW_FACING, text=text, pose=pose, scale=scale, color=colour)


def _height(extent: float) -> float:
    return min(max(0.12 * extent, 0.02), 0.4)


def _deleted(namespaces: tuple[str, ...], ids: set[int], header: Header) -> list[Marker]:
    return [
        Marker(header=header, ns=ns, id=number, action=Marker.DELETE) for ns in namespaces for number in sorted(ids)
    ]
