"""Which of a recording's topics are a camera's depth images, its colour images and their calibration."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import InputError
from ..bags import Bag, same_topic
from .camera import Camera
from .images import decode_colour, decode_depth, encoding_of

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_DEPTH = re.compile(r"depth(?!_?(cam|ai))", re.IGNORECASE)  # `depth_camera` is a camera's name, and not an image's.
_NEITHER_DEPTH_NOR_COLOUR = re.compile(
    r"(?<![a-z])(ir|infra|infrared|confidence|disparity|amplitude|thermal)(?![a-z])", re.IGNORECASE
)
_REGISTERED = re.compile(r"aligned|registered|to_rgb|to_color")


class ImageTopics:
    """A recording's images and calibrations, each topic judged by its name and its first message."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self.images = bag.topics_of(IMAGE, COMPRESSED_IMAGE)
        self._infos = bag.topics_of(CAMERA_INFO)

    @cached_property
    def _first(self) -> dict[str, Any]:
        return {topic: next(self._bag.messages([topic])).message for topic in self.images + self._infos}

    def frame_of(self, topic: str) -> str:
        return str(self._first[topic].header.frame_id).lstrip("/")

    def depth_topics(self) -> list[str]:
        """The best depth topic of each camera: registered to the colour, rectified and uncompressed, in that order."""
        usable = [topic for topic in self._ordinary() if self._decodes(topic, decode_depth)]
        named = [topic for topic in usable if _DEPTH.search(topic)]
        unnamed = [topic for topic in usable if encoding_of(self._first[topic]) != "mono16"]

        def rank(topic: str) -> tuple[bool, ...]:
            calibrated = self._info_topic(topic) is not None
            return calibrated, is_registered(topic), _is_rectified(topic), not _TRANSPORT.search(topic)

        cameras: dict[str, list[str]] = {}
        for topic in named or unnamed:
            cameras.setdefault(_camera_name(topic), []).append(topic)
        return [max(topics, key=rank) for topics in cameras.values()]

    def colour_topic(self, depth_topic: str, wanted: str | None) -> str | None:
        """`wanted`, or else the best colour topic of the depth topic's camera."""
        if wanted:
            topic = next((topic for topic in self.images if same_topic(topic, wanted)), None)
            if topic is None:
                raise InputError(f"no images on {wanted}; the image topics are: {', '.join(self.images)}")
            return topic

        def rank(topic: str) -> tuple[int, ...]:
            same_frame = self.frame_of(topic) == self.frame_of(depth_topic)
            in_colour = not encoding_of(self._first[topic]).startswith(("mono", "8uc1"))
            nearness = _shared_length(topic, depth_topic)
            calibrated = _beside(topic) in self._infos
            return in_colour, same_frame, calibrated, nearness, _is_rectified(topic), not _TRANSPORT.search(topic)

        namespace = _camera_name(depth_topic).rpartition("/")[0] + "/"
        candidates = [
            topic
            for topic in self._ordinary()
            if (topic.startswith(namespace) or self.frame_of(topic) == self.frame_of(depth_topic))
            and not (topic == depth_topic or _DEPTH.search(topic.removeprefix(namespace)))
            and encoding_of(self._first[topic]) != "16uc1"
            and self._decodes(topic, decode_colour)
        ]
        return max(candidates, key=rank, default=None)

    def camera(self, topic: str) -> Camera | None:
        """The calibration of an image topic, if it was recorded."""
        info_topic = self._info_topic(topic)
        if info_topic is None:
            return None
        try:
            return Camera.from_info(self._first[info_topic], rectified=_is_rectified(topic))
        except InputError as error:
            raise InputError(f"{info_topic}: {error}") from error

    def _info_topic(self, topic: str) -> str | None:
        """The `camera_info` beside the topic, or else the one in the same frame whose name is most alike."""
        if _beside(topic) in self._infos:
            return _beside(topic)
        same_frame = [info for info in self._infos if self.frame_of(info) == self.frame_of(topic)]
        return max(same_frame, key=lambda info: _shared_length(info, topic), default=None)

    def _ordinary(self) -> list[str]:
        return [topic for topic in self.images if not _NEITHER_DEPTH_NOR_COLOUR.search(topic)]

    def _decodes(self, topic: str, decode: Callable[[Any], np.ndarray]) -> bool:
        """Drivers offer every transport for every image, and those that do not suit it carry empty messages."""
        try:
            decode(self._first[topic])
        except InputError:
            return False
        return True


def is_registered(depth_topic: str) -> bool:
    """Whether the name says that the depths have been projected into the colour camera."""
    return bool(_REGISTERED.search(depth_topic))


def _beside(topic: str) -> str:
    return _TRANSPORT.sub("", topic).rpartition("/")[0] + "/camera_info"


def _is_rectified(topic: str) -> bool:
    return bool(re.search(r"(?<![a-z])rect", topic))


def _shared_length(first: str, second: str) -> int:
    """How many characters the two names have in common at their start."""
    return max(length for length in range(len(first) + 1) if second.startswith(first[:length]))


def _camera_name(depth_topic: str) -> str:
    """What a camera's depth topics share: "/front/" for /front/depth/image and /front/aligned_depth_to_color/image."""
    parts = _TRANSPORT.sub("", depth_topic).split("/")
    first = next((number for number, part in enumerate(parts) if _DEPTH.search(part)), max(len(parts) - 2, 1))
    # What is left of a part such as "left_depth" or "depth2" still tells two cameras apart.
    rest = re.sub(r"aligned|registered|to_\w+|depth|image|rect|raw|_", "", "".join(parts[first : first + 1]).lower())
    return "/".join([*parts[:first], rest])
