import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Point, PoseStamped
from ros_helpers import Tf
from std_srvs.srv import Trigger
from stream_helpers import camera, crate
from visualization_msgs.msg import Marker, MarkerArray

from fs_pcseg_ros.geometry.rigid import upright
from fs_pcseg_ros.msg import ObjectList
from fs_pcseg_ros.ros.announcer import LATCHED
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.messages import vector
from fs_pcseg_ros.srv import FindObjects, RemoveSupport

CRATES = [crate(2.3, 0.5), crate(1.7, -0.5)]
SHOT = camera(CRATES)


def stream_until(robot, condition):
    message, sent = camera_message(SHOT.cloud), [0.0]

    def stream():
        if time.monotonic() > sent[0] + 0.02:
            sent[0] = time.monotonic()
            message.header.stamp = robot.node.get_clock().now().to_msg()
            robot.camera.publish(message)
        return condition()

    robot.wait_for(stream)


def find(robot, **fields):
    return robot.call(FindObjects, "find_objects", **fields)


def positions(found):
    return np.array([vector(thing.pose.position) for thing in found.objects])


@pytest.fixture
def mapped(configured):
    """A node that has mapped two crates, while none of its outputs had a subscriber."""
    robot = configured()
    assert "no map yet" in find(robot).message
    tf = Tf(robot)
    tf.static("odom", "base_link", upright((0, 0, 0), 0.0))
    tf.static("base_link", FRAME, SHOT.cloud.pose)
    robot.node.destroy_subscription(robot.subscription)
    assert robot.teach("crate", SHOT.crate > 0, cloud=camera_message(SHOT.cloud), exhaustive=True).success
    with robot.listening(ObjectList, "object_map", LATCHED) as maps:
        stream_until(robot, lambda: maps and len(maps[-1].objects) == 2)
    return robot


def test_the_map_is_published_asked_saved_and_loaded(mapped):
    with mapped.listening(ObjectList, "object_map", LATCHED) as maps:
        latched = mapped.wait_for(lambda: maps)[0]
        assert latched.header.frame_id == "odom" and abs(latched.objects[0].last_seen.sec - time.time()) < 100
        far, near = (centre for centre, _ in CRATES)
        assert np.allclose(positions(find(mapped, class_name="crate").objects), [near, far], atol=0.1)
        beyond = find(mapped, point=Point(x=3.0, y=1.0), frame_id="base_link")
        assert np.allclose(positions(beyond.objects), [far, near], atol=0.1)
        assert "the classes are: crate" in find(mapped, class_name="mug").message
        assert "no transform" in find(mapped, frame_id="nowhere").message

        with mapped.listening(MarkerArray, "map_markers") as markers:
            first, *drawn = mapped.wait_for(lambda: markers)[0].markers
        assert first.action == Marker.DELETEALL and {marker.text for marker in drawn} == {"", "crate 1", "crate 2"}

        assert mapped.call(Trigger, "save_map").success and mapped.call(Trigger, "clear_map").success
        mapped.wait_for(lambda: not maps[-1].objects)
        assert "loaded 2 objects" in mapped.call(Trigger, "load_map").message
        mapped.wait_for(lambda: maps[-1].objects)
        assert mapped.call(RemoveSupport, "remove_support", class_name="crate").success
        mapped.wait_for(lambda: not maps[-1].objects)


def test_the_recipe_sends_nav2_to_the_nearest_thing(mapped):
    goals, namespace = [], mapped.namespace
    mapped.node.create_subscription(PoseStamped, "goal_pose", goals.append, 1)
    command = [sys.executable, Path(__file__).parents[2] / "examples/nearest.py", "crate", "--ros-args"]
    with subprocess.Popen([*command, "-r", f"__ns:={namespace}", "-r", "/tf_static:=tf_static"]) as client:
        try:
            mapped.wait_for(lambda: goals and client.poll() is not None)
        finally:
            client.kill()
    goal, nearest = vector(goals[0].pose.position)[:2], np.array(CRATES[1][0][:2])
    assert client.returncode == 0 and goals[0].header.frame_id == "odom"
    assert np.allclose(goal, nearest * (1 - 0.88 / np.linalg.norm(nearest)), atol=0.1)


@pytest.mark.parametrize("key_frames", ["auto", "all"])
def test_a_fast_cameras_labels_are_carried_unless_every_frame_is_asked_for(configured, key_frames):
    robot, message = configured(key_frames=key_frames, device="cpu"), camera_message(SHOT.cloud)
    assert robot.teach("crate", SHOT.crate > 0, cloud=message, exhaustive=True).success
    robot.label(message)

    def flood():
        message.header.stamp = robot.node.get_clock().now().to_msg()
        robot.camera.publish(message)
        return int(robot.values.get("published", 0)) > 20

    robot.wait_for(flood)
    assert (int(robot.values["key frames"]) < int(robot.values["published"])) == (key_frames == "auto")
