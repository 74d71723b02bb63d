import threading
from bisect import bisect_left

import numpy as np
from geometry_msgs.msg import TransformStamped, Vector3
from rclpy.time import Time

from fs_pcseg_ros.geometry.rigid import rigid
from fs_pcseg_ros.ros.messages import pose_message

from .exceptions import (
    ConnectivityException,
    ExtrapolationException,
    InvalidArgumentException,
    LookupException,
    TransformException,
)

_SECOND = 10**9


class Buffer:
    """Keeps the latest ten seconds of each moving frame, and interpolates between its poses."""

    def __init__(self, cache_time=None):
        self._cache_time = cache_time.nanoseconds if cache_time else 10 * _SECOND
        self._changed = threading.Condition()
        self._parents = {}
        self._static = {}  # by child: x, y, z and a quaternion
        self._moving = {}  # the same, by child and then by stamp

    def set_transform(self, transform, authority):
        stamp = Time.from_msg(transform.header.stamp).nanoseconds
        with self._changed:
            child = self._link(transform)
            poses = self._moving.get(child, {}) | {stamp: _pose(transform)}
            oldest = max(poses) - self._cache_time
            self._moving[child] = {time: pose for time, pose in poses.items() if time >= oldest}

    def set_transform_static(self, transform, authority):
        with self._changed:
            self._static[self._link(transform)] = _pose(transform)

    def clear(self):
        """Static transforms stay, since they are sent only once."""
        with self._changed:
            self._moving.clear()

    def all_frames_as_string(self):
        with self._changed:
            known = self._static | self._moving
            return "".join(
                f"Frame {child} exists with parent {parent if child in known else 'NO_PARENT'}.\n"
                for child, parent in self._parents.items()
            )

    def can_transform(self, target_frame, source_frame, time, timeout=None):
        def possible():
            try:
                self._lookup(target_frame, source_frame, time.nanoseconds)
            except TransformException:
                return False
            return True

        with self._changed:
            return self._changed.wait_for(possible, timeout.nanoseconds / _SECOND if timeout else 0)

    def lookup_transform(self, target_frame, source_frame, time, timeout=None):
        with self._changed:
            self.can_transform(target_frame, source_frame, time, timeout)
            matrix, stamp = self._lookup(target_frame, source_frame, time.nanoseconds)
        pose = pose_message(matrix)
        found = TransformStamped(child_frame_id=source_frame)
        found.header.frame_id = target_frame
        found.header.stamp = Time(nanoseconds=stamp).to_msg()
        found.transform.translation = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
        found.transform.rotation = pose.orientation
        return found

    def _link(self, transform):
        child = transform.child_frame_id.removeprefix("/")
        self._parents[child] = transform.header.frame_id.removeprefix("/")
        self._changed.notify_all()
        return child

    def _lookup(self, target, source, stamp):
        """The 4x4 transform and its stamp. A stamp of zero asks for the latest time that all links have."""
        from_target, from_source = self._ancestors(target), self._ancestors(source)
        links = set(from_source[:-1]) ^ set(from_target[:-1])
        stamp = stamp or min((max(self._moving[link]) for link in links if link in self._moving), default=0)

        def to_common_ancestor(chain):
            matrix = np.eye(4)
            for frame in filter(links.__contains__, chain):
                pose = self._static[frame] if frame in self._static else _interpolate(self._moving[frame], stamp)
                matrix = rigid(pose[:3], pose[3:]) @ matrix
            return matrix

        matrix = np.linalg.inv(to_common_ancestor(from_target)) @ to_common_ancestor(from_source)
        if from_source[-1] != from_target[-1]:
            raise ConnectivityException(f"'{target}' and '{source}' are not part of the same tree")
        return matrix, stamp

    def _ancestors(self, frame):
        if not frame or frame.startswith("/"):
            raise InvalidArgumentException(f'"{frame}" is not a valid frame')
        if frame not in {*self._parents, *self._parents.values()}:
            raise LookupException(f'"{frame}" does not exist')
        chain = [frame]
        while chain[-1] in self._static or chain[-1] in self._moving:
            chain.append(self._parents[chain[-1]])
        return chain


def _pose(transform):
    shift, turn = transform.transform.translation, transform.transform.rotation
    return np.array([shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w])


def _interpolate(poses, stamp):
    if stamp in poses:
        return poses[stamp]
    stamps = sorted(poses)
    index = bisect_left(stamps, stamp)
    if index in (0, len(stamps)):
        side = "at time" if len(stamps) == 1 else "into the future" if index else "into the past"
        raise ExtrapolationException(f"{stamp / _SECOND} needs extrapolation {side}")
    before, after = poses[stamps[index - 1]], poses[stamps[index]]
    share = (stamp - stamps[index - 1]) / (stamps[index] - stamps[index - 1])
    cosine = before[3:] @ after[3:]
    angle = np.arccos(min(abs(cosine), 1)) + 1e-9
    turn = np.sin((1 - share) * angle) * before[3:] + np.sin(share * angle) * np.copysign(1, cosine) * after[3:]
    return np.r_[before[:3] + share * (after[:3] - before[:3]), turn / np.linalg.norm(turn)]
