"""A depth camera's recorded images, as coloured, organised point clouds."""

import logging
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...errors import InputError
from ...geometry.rigid import moved
from ..bag_poses import BagPoses
from ..bags import Bag, Recorded
from ..fields import Columns, split_channels
from ..units import scale_of
from .camera import Camera
from .images import decode_colour, decode_depth
from .topics import ImageTopics, is_registered

NO_COLOUR = "none"  # in place of a colour topic

_LONGEST_GAP = 10**8  # ns between a depth image and the colour image that it is paired with
_OTHER_CLOCK = 10**10  # ns; stamps that are farther apart than this come from different clocks
_OCCLUSION_MARGIN = 1.05  # A point is hidden from the colour camera if it is this much farther than one in front of it.

_log = logging.getLogger(__name__)


class DepthClouds:
    """Turns the messages of one depth topic into the fields of clouds, in the depth image's frame and shape."""

    def __init__(
        self, bag: Bag, topics: ImageTopics, topic: str, poses: BagPoses, colour_topic: str | None, unit: str | None
    ) -> None:
        """`unit` is that of the depth values, where they are not millimetres as integers or metres as floats."""
        chosen = None if colour_topic == NO_COLOUR else topics.colour_topic(topic, colour_topic)
        colour_camera = topics.camera(chosen) if chosen else None
        camera = topics.camera(topic) or (colour_camera if is_registered(topic) else None)
        if camera is None:
            raise InputError(f"{topic} has no camera_info, and depths cannot become points without it; record that too")
        self._camera = camera
        self._colour_camera = colour_camera or camera
        self._poses = poses
        self._unit = unit
        self._colour: _ColourImages | None = None
        if chosen is None:
            return

        depth_frame = topics.frame_of(topic)
        self._colour_frame = topics.frame_of(chosen)
        same_view = self._colour_frame == depth_frame or is_registered(topic)
        self._by_tf = not same_view and poses.connects(self._colour_frame, depth_frame)
        if not (same_view or colour_camera == camera or (self._by_tf and colour_camera)):
            missing = f"a transform from {depth_frame} to {self._colour_frame}" if colour_camera else "its camera_info"
            raise InputError(
                f"{chosen} cannot be registered to {topic} without {missing}; "
                f"--colour-topic {NO_COLOUR} labels by shape alone"
            )
        self._colour = _ColourImages(bag, chosen)

    def fields(self, recorded: Recorded) -> Columns:
        depth = decode_depth(recorded.message)
        metres_per_unit = scale_of(self._unit or ("m" if depth.dtype.kind == "f" else "mm"))[0]
        camera = self._camera.resized(depth.shape)
        xyz = camera.unproject(depth * metres_per_unit)
        fields = split_channels("x y z", xyz)
        paired = self._colour.nearest(recorded) if self._colour else None
        if paired is None:
            return fields
        image = decode_colour(paired.message)
        colour_camera = self._colour_camera.resized(image.shape[:2])
        if self._by_tf:
            image = _register(
                moved(self._poses.between(self._colour_frame, recorded), xyz), image, colour_camera, camera
            )
        elif colour_camera != camera:
            image = _register(camera.unproject(np.ones(depth.shape)), image, colour_camera, camera)
        return fields | split_channels("r g b", image)


class _ColourImages:
    """Finds the colour image that was taken nearest in time to a depth image. It keeps one image in memory."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._bag = bag
        self._topic = topic
        times = np.array([(recorded.stamp, recorded.time) for recorded in bag.messages([topic])])
        self._stamps = times[:, 0]
        self._record_times = times[:, 1]
        self._messages: Iterator[Recorded] = iter(())
        self._number = len(times)  # of the message in `_current`
        self._warned = False

    def nearest(self, depth: Recorded) -> Recorded | None:
        gaps = np.abs(self._stamps - depth.stamp)
        if gaps.min() > _OTHER_CLOCK:
            gaps = np.abs(self._record_times - depth.time)
        number = int(gaps.argmin())
        if gaps[number] > _LONGEST_GAP:
            if not self._warned:
                _log.warning("%s has no image at the time of some depth images; those get no colour", self._topic)
            self._warned = True
            return None
        if number < self._number:
            self._messages = self._bag.messages([self._topic])
            self._number = -1
        if number > self._number:
            self._current = next(islice(self._messages, number - self._number - 1, None))
            self._number = number
        return self._current


def _register(xyz: np.ndarray, image: np.ndarray, camera: Camera, depth_camera: Camera) -> np.ndarray:
    """The colour of each point, given in the colour camera's frame. Points that the camera does not see are black."""
    column, row = camera.project(xyz)
    seen = np.isfinite(column)
    column = np.rint(column[seen]).astype(int)
    row = np.rint(row[seen]).astype(int)
    distance = xyz[seen][:, 2]

    # The depth buffer's cells are as large as the depth image's pixels, or hidden points would show through its gaps.
    cell_size = max(camera.fx / depth_camera.fx, 1)
    cell = (row / cell_size).astype(int) * image.shape[1] + (column / cell_size).astype(int)
    nearest = np.full(cell.max(initial=0) + 1, np.inf, distance.dtype)
    np.minimum.at(nearest, cell, distance)
    visible = distance <= nearest[cell] * _OCCLUSION_MARGIN

    rgb = np.zeros(xyz.shape, np.uint8)
    rgb[seen] = image[row, column] * visible[:, None]
    return rgb
