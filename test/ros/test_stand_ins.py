"""Holds the stand-in for tf2_ros to the real package, where that is installed.

The stand-in for `ros2 launch` is held to the real one by test_launch.py, which passes on either.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location

import numpy as np
import pytest
import stand_ins
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.time import Time

from fs_pcseg_ros.ros.messages import matrix

pytest.importorskip("tf2_py", reason="needs the real tf2_ros")

STATIC_LINKS = [("base_link", "camera"), ("wrist", "tool"), ("dock", "marker")]
MOVING_LINKS = [("map", "odom"), ("odom", "base_link"), ("/base_link", "/wrist")]
FRAMES = ["map", "odom", "base_link", "camera", "wrist", "tool", "dock", "marker", "unknown", "/map", ""]


@pytest.fixture
def stand_in(monkeypatch):
    spec = spec_from_file_location("tf2_ros_stand_in", stand_ins.PACKAGES / "tf2_ros/__init__.py")
    module = module_from_spec(spec)
    monkeypatch.setitem(sys.modules, spec.name, module)
    spec.loader.exec_module(module)
    return module


def random_transform(rng, link, second):
    transform = TransformStamped(child_frame_id=link[1])
    transform.header.frame_id = link[0]
    transform.header.stamp = Time(seconds=second).to_msg()
    turn = rng.normal(size=4)
    transform.transform.rotation = Quaternion(**dict(zip("xyzw", (turn / np.linalg.norm(turn)).tolist(), strict=True)))
    transform.transform.translation = Vector3(**dict(zip("xyz", rng.normal(size=3).tolist(), strict=True)))
    return transform


def answer(buffer, target, source, time):
    """The transform and its stamp as one row of numbers, or the name of the error."""
    try:
        found = buffer.lookup_transform(target, source, time)
    except Exception as error:
        assert not buffer.can_transform(target, source, time)
        return type(error).__name__
    return [*matrix(found.transform.translation, found.transform.rotation).flat, found.header.stamp.sec]


def edges(buffer):
    return sorted(buffer.all_frames_as_string().splitlines())


def test_both_buffers_give_the_same_answers(stand_in):
    import tf2_ros

    rng = np.random.default_rng(0)
    real, ours = tf2_ros.Buffer(), stand_in.Buffer()
    for link in STATIC_LINKS:
        transform = random_transform(rng, link, 1)
        for buffer in (real, ours):
            buffer.set_transform_static(transform, "test")
    kinds = set()
    for start, clear in ((100, False), (50, False), (50, True)):
        for buffer in (real, ours) if clear else ():
            buffer.clear()
        assert edges(ours) == edges(real)
        for second in range(start, start + 5):
            for lag, link in enumerate(MOVING_LINKS):
                transform = random_transform(rng, link, second - lag / 4)
                for buffer in (real, ours):
                    buffer.set_transform(transform, "test")
        assert edges(ours) == edges(real)
        for _ in range(500):
            target, source = rng.choice(FRAMES, 2, replace=False).tolist()
            time = Time(seconds=float(rng.choice([0, start + 2, start + rng.uniform(-1, 5)])))
            expected, found = answer(real, target, source, time), answer(ours, target, source, time)
            assert found == pytest.approx(expected, abs=1e-6), (target, source, time)
            kinds.add(expected if isinstance(expected, str) else "found")
    assert len(kinds) == 5
