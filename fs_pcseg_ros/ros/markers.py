"""What RViz shows: a named bounding box for each object, and the points of the latest example."""

from collections.abc import Iterable
from itertools import combinations, product
from weakref import WeakKeyDictionary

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
from .sensor import Sensor

# These are the markers' namespaces.
_BOXES = "boxes"
_NAMES = "names"
_SELECTION = "selection"
_SELECTION_NAME = "selection name"

_SELECTION_LIFETIME = Duration(sec=15)
_MAX_SELECTION_POINTS = 3000
_WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_RED = ColorRGBA(r=1.0, g=0.2, b=0.2, a=1.0)
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = np.concatenate([pair for pair in combinations(_CORNERS, 2) if (pair[0] != pair[1]).sum() == 1])


class Markers:
    """Draws markers, and deletes them one by one. DELETEALL would take the other sensors' and the selection's too."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._shown_objects = WeakKeyDictionary[Sensor, set[int]]()
        self._shown_example: int | None = None

    def show_boxes(self, sensor: Sensor, found: ObjectList) -> None:
        """Draw a frame's objects, and delete those of the same sensor that have gone."""
        ids = {each.id for each in found.objects}
        gone = self._shown_objects.get(sensor, set()) - ids
        self._shown_objects[sensor] = ids
        drawn = [marker for each in found.objects for marker in _box_and_name(each, found.header)]
        self._publisher.publish(MarkerArray(markers=[*_deletions((_BOXES, _NAMES), gone, found.header), *drawn]))

    def clear_boxes(self, sensor: Sensor) -> None:
        if self._shown_objects.get(sensor):
            self.show_boxes(sensor, ObjectList())

    def show_selection(self, example: SupportInfo, header: Header, xyz: np.ndarray) -> None:
        """Draw a new example's points, which are given in the header's frame."""
        if not self._publisher.get_subscription_count():
            return
        xyz = xyz[np.random.default_rng(0).permutation(len(xyz))[:_MAX_SELECTION_POINTS]]
        colour = _RED if example.negative else _WHITE
        dots = Marker(
            header=header,
            ns=_SELECTION,
            type=Marker.POINTS,
            points=[point_message(point) for point in xyz],
            scale=Vector3(x=example.voxel_size / 2, y=example.voxel_size / 2),
            color=colour,
            lifetime=_SELECTION_LIFETIME,
        )
        name = Marker(
            header=header,
            ns=_SELECTION_NAME,
            type=Marker.TEXT_VIEW_FACING,
            text=f"{'not ' if example.negative else ''}{example.class_name}\nexample {example.id}",
            pose=Pose(position=point_message(xyz.mean(0))),
            scale=Vector3(z=_text_height(np.ptp(xyz, axis=0))),
            color=colour,
            lifetime=_SELECTION_LIFETIME,
        )
        self._shown_example = example.id
        self._publisher.publish(MarkerArray(markers=[dots, name]))

    def keep_selection_among(self, examples: list[SupportInfo]) -> None:
        """Delete the selection's markers if its example is no longer one of these."""
        if self._shown_example is not None and all(example.id != self._shown_example for example in examples):
            self._shown_example = None
            self._publisher.publish(MarkerArray(markers=_deletions((_SELECTION, _SELECTION_NAME), [0], Header())))


def map_markers(found: ObjectList) -> MarkerArray:
    """Return markers that replace all others on their topic, and that stay with the map's frame as the robot moves."""
    header = Header(frame_id=found.header.frame_id)
    drawn = [marker for each in found.objects for marker in _box_and_name(each, header)]
    for marker in drawn:
        marker.frame_locked = True
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *drawn])


def _box_and_name(found: Object, header: Header) -> tuple[Marker, Marker]:
    size = vector(found.size)
    colour = colour_message(found.class_id)
    box = Marker(
        header=header,
        ns=_BOXES,
        id=found.id,
        type=Marker.LINE_LIST,
        pose=found.pose,
        points=[point_message(corner) for corner in _EDGES * size],
        scale=Vector3(x=_line_width(size)),
        color=colour,
    )
    above = moved(matrix(found.pose.position, found.pose.orientation), (0, 0, size[2] / 2 + _text_height(size)))
    name = Marker(
        header=header,
        ns=_NAMES,
        id=found.id,
        type=Marker.TEXT_VIEW_FACING,
        text=f"{found.class_name} {found.id}",
        pose=Pose(position=point_message(above)),
        scale=Vector3(z=_text_height(size)),
        color=colour,
    )
    return box, name


def _line_width(size: np.ndarray) -> float:
    """Return a width in metres that suits a box of this size."""
    return min(0.015 * float(np.linalg.norm(size)), 0.04)


def _text_height(size: np.ndarray) -> float:
    """Return a height in metres that suits a box of this size."""
    return float(np.clip(0.12 * np.linalg.norm(size), 0.02, 0.4))


def _deletions(namespaces: Iterable[str], ids: Iterable[int], header: Header) -> list[Marker]:
    return [
        Marker(header=header, ns=ns, id=each, action=Marker.DELETE) for ns, each in product(namespaces, sorted(ids))
    ]
