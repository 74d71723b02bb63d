"""The pose of each cloud in a recording, from the TF of the robot that it belongs to."""

from collections import defaultdict

import numpy as np

from ..errors import InputError
from .bags import TRANSFORMS, Bag, Recorded
from .transform_tree import TransformTree, nanoseconds, upright_frames
from .units import ESTIMATE_UP


class BagPoses:
    """Looks up transforms for the messages of one sensor topic."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._topic = "/" + topic.lstrip("/")
        self._trees: dict[str, TransformTree] = defaultdict(TransformTree)  # by the namespace of their topics
        self._chosen: dict[str, TransformTree] = {}  # by the sensor's frame
        lags = []
        for recorded in bag.messages(bag.topics_of(TRANSFORMS)):
            static = is_static(recorded.topic)
            self._trees[_namespace(recorded.topic)].add(recorded.message, static)
            if not static and recorded.message.transforms:
                lags.append(recorded.time - nanoseconds(recorded.message.transforms[0].header.stamp))
        self._lag = sorted(lags)[len(lags) // 2] if lags else 0  # ns by which the recorder's clock is ahead of TF's

    def connects(self, target: str, sensor: str) -> bool:
        return self._tree(sensor).connects(target, sensor, 0)

    def between(self, target: str, recorded: Recorded) -> np.ndarray:
        """The transform from the message's frame to `target`, at the message's time."""
        pose = self._lookup(target, recorded)
        if pose is not None:
            return pose
        sensor = _sensor(recorded)
        tree = self._tree(sensor)
        if tree.connects(target, sensor, recorded.stamp):
            raise _uncovered(recorded, target)
        known = ", ".join(sorted(tree.frames)) or "none"
        raise InputError(f"no transform leads from {sensor!r} to {target!r}; the recording's frames are: {known}")

    def upright_frame(self, recorded: Recorded) -> str | None:
        """The best frame with z up that TF covers at the message's time. None if TF leads to no such frame."""
        sensor = _sensor(recorded)
        candidates = upright_frames(sensor, self._tree(sensor).parents(recorded.stamp))
        for frame in candidates:
            if self._lookup(frame, recorded) is not None:
                return frame
        if candidates:
            raise _uncovered(recorded, candidates[0])
        return None

    def _lookup(self, target: str, recorded: Recorded) -> np.ndarray | None:
        """A sensor that stamps with a clock of its own, as many lidars do, is placed by its time of recording."""
        sensor = _sensor(recorded)
        tree = self._tree(sensor)
        pose = tree.lookup(target, sensor, recorded.stamp)
        return tree.lookup(target, sensor, recorded.time - self._lag) if pose is None else pose

    def _tree(self, sensor: str) -> TransformTree:
        """Robots in different namespaces use the same frame names, so a sensor takes the TF of its own namespace."""
        if sensor not in self._chosen:
            namespaces = sorted((name for name in self._trees if self._topic.startswith(name)), key=len, reverse=True)
            if not any(sensor in self._trees[name].frames for name in namespaces):
                others = [name for name, tree in self._trees.items() if sensor in tree.frames]
                if len(others) > 1:
                    raise InputError(
                        f"the TF of several robots has the frame {sensor!r} ({', '.join(others)}), and {self._topic} "
                        f"is in the namespace of none; --up names the up axis, and --up {ESTIMATE_UP} estimates it"
                    )
                namespaces = others + namespaces
            self._chosen[sensor] = TransformTree()
            for name in namespaces:
                self._chosen[sensor].fill_from(self._trees[name])
        return self._chosen[sensor]


def is_static(topic: str) -> bool:
    return topic.endswith("_static")


def _namespace(tf_topic: str) -> str:
    """The namespace of /robot/tf and /robot/tf_static is /robot/. Any other topic is a namespace of its own."""
    parent, _, name = f"/{tf_topic.lstrip('/')}".rpartition("/")
    return f"{parent}/" if name in ("tf", "tf_static") else f"{parent}/{name.removesuffix('_static')}/"


def _sensor(recorded: Recorded) -> str:
    return str(recorded.message.header.frame_id).lstrip("/")


def _uncovered(recorded: Recorded, target: str) -> InputError:
    return InputError(
        f"TF from {_sensor(recorded)!r} to {target!r} does not cover the time {recorded.stamp / 1e9:.3f}; "
        f"--fixed-frame names another frame, --up names the up axis, and --up {ESTIMATE_UP} estimates it"
    )
