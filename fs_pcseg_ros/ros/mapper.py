"""The node's object map: what goes into it, its topics, and its file."""

import threading
import time
from weakref import WeakKeyDictionary

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from ..cloud import Cloud
from ..errors import InputError
from ..geometry.rigid import moved
from ..io.transform_tree import stands_still
from ..msg import ObjectList
from ..segmenter import Segmenter
from ..stream.mapping import MappedObject, ObjectMap
from .announcer import LATCHED
from .markers import map_markers
from .messages import mapped_object_message
from .parameters import Settings
from .request_threads import RequestThreads
from .result import FrameResult
from .sensor import Sensor
from .system.log import explain
from .transforms import Transforms

FILE = "object_map.npz"  # It lies in the store's folder.
_MIN_PERIOD = 0.1  # A sensor's frames are added at most once in so many seconds.
_IDLE_PERIOD = 0.5  # While no output has a subscriber, a frame is labelled for the map once in so many seconds.
_NO_FRAME = "there is no map yet: it needs clouds that TF places in odom, map or world, or in `fixed_frame`"


class Mapper:
    """Shares one `ObjectMap` between the thread that publishes frames, the services and a timer."""

    def __init__(self, node: Node, segmenter: Segmenter, transforms: Transforms, settings: Settings) -> None:
        self._node = node
        self._segmenter = segmenter
        self._transforms = transforms
        self._settings = settings
        self._file = settings.store_folder(node.get_namespace()) / FILE
        self._labelled_at = WeakKeyDictionary[Sensor, float]()
        self._added_at = WeakKeyDictionary[Sensor, float]()
        self._lock = threading.Lock()  # It guards the map and the pose.
        self._map = ObjectMap()
        self._latest_pose = np.eye(4)  # It leads from the latest cloud's frame to the map's.
        self._publishing = threading.Lock()  # It guards what has been published.
        self._published: list[MappedObject] | None = None
        self._marker_subscribers = 0
        self._publisher = node.create_publisher(ObjectList, "object_map", LATCHED)
        self._marker_publisher = node.create_publisher(MarkerArray, "map_markers", 1)
        self.publish()

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
        self._node.destroy_publisher(self._marker_publisher)

    def wants_frame(self, sensor: Sensor) -> bool:
        """Return whether a frame that nothing else wants should be labelled now."""
        is_due = time.monotonic() - self._labelled_at.get(sensor, 0.0) >= _IDLE_PERIOD
        if not (is_due and self._settings.object_map and self._segmenter.classes):
            return False
        self._labelled_at[sensor] = time.monotonic()
        return any(map(self._is_fixed, [self._settings.fixed_frame, *self._transforms.upright_frames(sensor.frame_id)]))

    def add(self, sensor: Sensor, result: FrameResult) -> None:
        """Add a frame, if it has a place in the map's frame."""
        seen = result.seen
        frame = result.report.upright_frame
        if seen.pose is None or not (self._settings.object_map and self._is_fixed(frame)):
            return
        with self._lock:
            self._map.frame = self._map.frame or frame.lstrip("/")
            try:
                pose = self._transforms.newest(self._map.frame, frame) @ seen.pose
            except InputError as error:
                explain(error, "left a cloud out of the object map")
                return
            self._latest_pose = pose
            if result.tracked.is_fresh and time.monotonic() - self._added_at.get(sensor, 0.0) >= _MIN_PERIOD:
                self._added_at[sensor] = time.monotonic()
                self._map.add(Cloud(seen.xyz, pose=pose, stamp=seen.stamp), result.tracked)

    def find(self, class_name: str, point: np.ndarray, frame_id: str) -> ObjectList:
        """Return a class's objects, nearest to a point first. Without a `frame_id`, it is the latest cloud's."""
        taught = self._segmenter.classes.values()
        if class_name and class_name not in taught:
            raise InputError(f"no class is called {class_name!r}; the classes are: {', '.join(taught) or 'none'}")
        with self._lock:
            if not self._map.frame:
                raise InputError(_NO_FRAME if self._settings.object_map else "the parameter object_map is false")
            self._map.keep_classes(self._segmenter.classes)
            to_map = self._transforms.newest(self._map.frame, frame_id) if frame_id else self._latest_pose
            return self._message(self._map.find(class_name or None, moved(to_map, point)))

    def save(self) -> str:
        with self._lock:
            if not self._map.frame:
                raise InputError(f"nothing is saved, because {_NO_FRAME}")
            self._map.save(self._file)
            return f"saved {len(self._map.objects)} objects to {self._file}"

    def load(self) -> str:
        if not self._file.exists():
            raise InputError(f"there is no {self._file}; save_map writes it")
        loaded = ObjectMap.load(self._file)
        if not loaded.frame:
            raise InputError(f"the map in {self._file} does not name its TF frame")
        loaded.keep_classes(self._segmenter.classes)
        message = f"loaded {len(loaded.objects)} objects of taught classes, in the frame {loaded.frame!r}"
        with self._lock:
            self._map = loaded
        self.publish()
        return message

    def clear(self) -> str:
        with self._lock:
            self._map.clear()
            self._map.frame = ""
        self.publish()
        return "the object map is empty"

    def publish_soon(self, threads: RequestThreads) -> None:
        """Publish on another thread, because a large map's message takes long to build. It is called periodically."""

        def publish() -> None:
            try:
                self.publish()
            except Exception as error:
                explain(error, "cannot publish the object map")

        if not self._publishing.locked():
            threads.aside(publish)

    def publish(self) -> None:
        """Publish the map if it has changed, and its markers if they have a new subscriber too."""
        with self._publishing:
            with self._lock:
                self._map.keep_classes(self._segmenter.classes)
                objects = self._map.objects
            subscribers = self._marker_publisher.get_subscription_count()
            if objects != self._published or subscribers > self._marker_subscribers:
                message = self._message(objects)
                self._publisher.publish(message)
                if subscribers:
                    self._marker_publisher.publish(map_markers(message))
            self._published = objects
            self._marker_subscribers = subscribers

    def _is_fixed(self, frame: str) -> bool:
        return bool(frame) and (frame == self._settings.fixed_frame or stands_still(frame))

    def _message(self, objects: list[MappedObject]) -> ObjectList:
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._map.frame)
        return ObjectList(header=header, objects=[mapped_object_message(thing) for thing in objects])
