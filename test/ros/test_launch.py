"""The launch file, under the real `ros2 launch` where that is installed and otherwise under a stand-in.

RViz and the bag player have no wheels. Scripts that keep their arguments stand in for them.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from bag_helpers import record
from helpers import colourless, iou
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from ros_helpers import PATIENCE, labels_of
from sensor_msgs.msg import PointCloud2
from stand_ins import ROS2

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.system.replay import Replay

LAUNCH = [*ROS2, "launch", "fs_pcseg_ros", "segment.launch.py"]
needs_ros2 = pytest.mark.skipif(not shutil.which("ros2"), reason="needs the real ros2 command")


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """The folder in which `rviz2` and `ros2 bag` leave their arguments, and RViz its configuration."""
    folder = tmp_path / "tools"
    folder.mkdir()
    for name, first in (("rviz2", 'cp "$2" "$0.yaml"'), ("ros2", "")):
        (folder / name).write_text(f'#!/bin/sh\n{first}\nprintf "%s\\n" "$@" > "$0.part"\nmv "$0.part" "$0.txt"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return folder


def parameters(robot, *names):
    return robot.call(GetParameters, "fs_pcseg/get_parameters", names=list(names)).values


def node_pid(robot):
    children = Path(f"/proc/{robot.process.pid}/task").glob("*/children")
    (pid,) = " ".join(file.read_text() for file in children).split()
    return int(pid)


def test_the_readmes_launch_line_labels_what_is_clicked(robot, lesson, tools):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    line = next(line for line in re.findall(r"^ros2 (launch .*)", readme, re.MULTILINE) if "teach_class" in line)
    words = shlex.split(line, comments=True)
    given = dict(word.split(":=") for word in words[3:])
    camera = robot.node.create_publisher(PointCloud2, given["input"], 5)
    frame = camera_message(colourless(lesson))
    robot.run(*ROS2, *words, f"namespace:={robot.namespace}")
    robot.wait_for((tools / "rviz2.txt").exists, lambda: camera.publish(frame))

    rviz = yaml.safe_load((tools / "rviz2.yaml").read_text())["Visualization Manager"]
    shown = [(display["Topic"]["Value"], display["Topic"]["Reliability Policy"]) for display in rviz["Displays"]]
    topics = [given["input"], *(f"{robot.namespace}/{name}" for name in ("labelled_points", "markers", "map_markers"))]
    assert shown == [(topic, "Reliable") for topic in topics]
    assert rviz["Global Options"]["Fixed Frame"] == FRAME
    assert rviz["Views"]["Current"]["Pitch"] < -1.5  # It looks along an optical frame's z.

    robot.click(np.median(lesson.cloud.xyz[lesson.mask("person")], 0), FRAME, rviz["Tools"][-1]["Topic"])
    assert robot.wait_for(robot.supports)[0].class_name == given["teach_class"]
    assert iou(labels_of(robot.label(frame, camera)) > 0, lesson.mask("person")) > 0.7
    assert robot.stop() == 0
    assert robot.log.count("process has finished cleanly") == 2


def test_arguments_win_over_the_file_and_a_crash_fails_the_launch(robot):
    config = robot.folder / "mine.yaml"
    sections = [f"{robot.namespace}/fs_pcseg", "/**", "/**/fs_pcseg"]
    settings = {"voxel_size": 0.05, "input": "overruled"}
    config.write_text("".join(yaml.safe_dump({name: {"ros__parameters": settings}}) for name in sections))
    arguments = ["input:=[front, /rear]", "teach_class:=1e3", "allow_repointing:=true"]
    robot.run(*LAUNCH, f"namespace:={robot.namespace}", f"params_file:={config}", *arguments)
    names = ["input", "teach_class", "allow_repointing", "voxel_size"]
    values = [parameter_value_to_python(value) for value in parameters(robot, *names)]
    assert values == [["front", "/rear"], "1e3", True, 0.05]

    os.kill(node_pid(robot), signal.SIGKILL)
    assert robot.process.wait(PATIENCE) == 1
    assert "the node has exited with status -9" in robot.log


def test_a_bag_is_played_to_the_node_alone(robot, lesson, tools):
    bag = record(robot.folder / "my bag", [(10, lesson)], topic="/camera/points")
    robot.run(*LAUNCH, f"namespace:={robot.namespace}", f"bag:={bag}", "rviz:=true")
    robot.wait_for((tools / "ros2.txt").exists)
    player = (tools / "ros2.txt").read_text().splitlines()
    assert player[:6] == ["bag", "play", str(bag), "--loop", "--clock", "--topics"]
    played = player[6 : player.index("--remap")]
    renamed = dict(rule.split(":=") for rule in player[player.index("--remap") + 1 :])
    tf = [f"{outer}/{name}" for outer in (robot.namespace, "") for name in ("tf", "tf_static")]
    assert played == ["/camera/points", *tf]
    assert all(renamed[topic].startswith(f"{robot.namespace}/bag/") for topic in [*played, "/clock"])

    camera = robot.node.create_publisher(PointCloud2, renamed["/camera/points"], 5)
    robot.wait_for((tools / "rviz2.txt").exists, lambda: camera.publish(camera_message(colourless(lesson))))
    rviz = (tools / "rviz2.txt").read_text().splitlines()
    assert {"use_sim_time:=true", f"/tf:={renamed['/tf']}", f"/clock:={renamed['/clock']}"} <= set(rviz)
    heard = {topic for topic, _ in robot.node.get_subscriber_names_and_types_by_node("fs_pcseg", robot.namespace)}
    assert {renamed["/tf"], renamed["/clock"]} <= heard and not heard & set(renamed)


@pytest.mark.parametrize(
    ("topics", "inputs", "all_clouds", "expected"),
    [
        (["/robot/a", "/b"], ["a"], False, ["/robot/a"]),
        (["/a", "/b"], [], True, ["/a", "/b"]),
        (None, ["/a"], False, ["/a"]),
        (["/a", "/b"], [], False, "topics: /a, /b"),
        (["/a"], ["/cmd_vel"], False, "topics: /a"),
        ([], [], True, "it has none"),
        (None, [], True, "name the clouds' topic"),
    ],
)
def test_the_choice_of_a_bags_topics(tmp_path, topics, inputs, all_clouds, expected):
    if topics is not None:
        types = dict.fromkeys(topics, "sensor_msgs/msg/PointCloud2") | {"/cmd_vel": "geometry_msgs/msg/Twist"}
        entries = [{"topic_metadata": {"name": name, "type": kind}} for name, kind in types.items()]
        listing = {"rosbag2_bagfile_information": {"topics_with_message_count": entries}}
        (tmp_path / "metadata.yaml").write_text(yaml.safe_dump(listing))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            Replay.of(tmp_path, inputs, "/robot", all_clouds=all_clouds)
    else:
        assert Replay.of(tmp_path, inputs, "/robot", all_clouds=all_clouds).clouds == expected


@pytest.mark.slow
def test_use_respawn_starts_the_node_again(robot, lesson):
    frame = camera_message(colourless(lesson))
    robot.run(*LAUNCH, f"namespace:={robot.namespace}", "use_respawn:=true").label(frame)
    os.kill(node_pid(robot), signal.SIGKILL)
    assert robot.label(frame).width == frame.width


@pytest.mark.slow
def test_the_launched_demo_keeps_out_of_the_users_store(robot):
    robot.run(*LAUNCH, f"namespace:={robot.namespace}", "demo:=true").wait_for(lambda: "IoU" in robot.log)
    robot.stop()
    assert robot.log.count("process has finished cleanly") == 2
    assert not (robot.folder / "fs_pcseg").exists()


@needs_ros2
def test_within_a_robots_launch_file_a_crash_ends_nothing_else(robot):
    (robot.folder / "mine.yaml").write_text("/**/fs_pcseg: {ros__parameters: {input: overruled}}")
    parent = robot.folder / "segment.launch.xml"
    parent.write_text(f"""<launch>
      <push_ros_namespace namespace="{robot.namespace}"/>
      <set_parameter name="voxel_size" value="0.05"/>
      <include file="$(find-pkg-share fs_pcseg_ros)/launch/segment.launch.py">
        <arg name="params_file" value="{robot.folder}/mine.yaml"/>
        <arg name="input" value="points"/>
      </include>
      <timer period="600"><log message="The rest of the robot runs until now."/></timer>
    </launch>""")
    topic, voxel_size = parameters(robot.run(*ROS2, "launch", parent), "input", "voxel_size")
    assert (topic.string_value, voxel_size.double_value) == ("points", 0.05)
    os.kill(node_pid(robot), signal.SIGKILL)
    robot.wait_for(lambda: "process has died" in robot.log)
    robot.pause(1)
    assert robot.stop() == 0


@needs_ros2
def test_ros2_service_call_teaches(running, lesson):
    running.label(camera_message(colourless(lesson)))
    x, y, z = np.median(lesson.cloud.xyz[lesson.mask("person")], 0)
    request = f"{{class_name: person, clicks: [{{x: {x:.3f}, y: {y:.3f}, z: {z:.3f}}}]}}"
    call = [*ROS2, "service", "call", f"{running.namespace}/add_support", "fs_pcseg_ros/srv/AddSupport", request]
    assert "success=True" in subprocess.run(call, capture_output=True, text=True, timeout=PATIENCE).stdout
