"""Label a PointCloud2 topic: ros2 launch fs_pcseg_ros segment.launch.py input:=/camera/depth/color/points"""

import os
import tempfile
from pathlib import Path

import yaml
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from fs_pcseg_ros.ros.system.profile import profile_environment
from launch import Action, LaunchContext, LaunchDescription

PACKAGE = "fs_pcseg_ros"
BOOLEAN = ["true", "false", "True", "False"]

# Each sets the parameter of its name. Left empty, it leaves that to `params_file` and the node's default.
OVERRIDES = {
    "input": "The PointCloud2 topic to label (points).",
    "model": "default, scat, capsule, attmpti, protonet, or a checkpoint's path.",
    "device": "auto, cpu, cuda or cuda:N.",
    "fixed_frame": "A TF frame with z up. Without one, up is estimated from each cloud.",
    "store": "The folder in which examples are kept ($ROS_HOME/fs_pcseg/<namespace>).",
    "image_model": "A folder that holds DINOv2-S, for a robot with no network.",
    "teach_class": "The class that RViz's Publish Point teaches, from the first cloud until a quiet minute has passed.",
}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in OVERRIDES.items()),
            DeclareLaunchArgument("namespace", default_value="", description="For the node, its topics and services."),
            DeclareLaunchArgument("params_file", default_value="", description="A copy of config/segment.yaml."),
            DeclareLaunchArgument("use_sim_time", default_value="", choices=["", *BOOLEAN], description="Use /clock."),
            DeclareLaunchArgument(
                "demo", default_value="false", choices=BOOLEAN, description="Teach and label a simulated camera."
            ),
            DeclareLaunchArgument("rviz", default_value="false", choices=BOOLEAN, description="Open RViz."),
            DeclareLaunchArgument("bag", default_value="", description="A ROS 2 recording to play in a loop."),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    values = {name: given[name] for name in OVERRIDES if given[name]}
    demo = given["demo"].lower() == "true"
    if given["params_file"] and not Path(given["params_file"]).expanduser().is_file():
        raise FileNotFoundError(f"params_file: there is no file {given['params_file']}")

    bag = Path(given["bag"]).expanduser() if given["bag"] else None
    if bag and demo:
        raise ValueError("bag and demo both supply the clouds; choose one")
    if bag:
        _check_bag(bag)
        if not (given["input"] or given["params_file"]):
            values["input"] = _cloud_topic(bag)
    simulated = given["use_sim_time"] or ("true" if bag else "")
    clock = {"use_sim_time": simulated.lower() == "true"} if simulated else {}

    # The demo's furniture must not end up among a robot's classes.
    scratch = tempfile.TemporaryDirectory(prefix="fs_pcseg_demo_") if demo else None
    if scratch:
        values = {"store": scratch.name, "input": "points", **values}
    overrides = {name: ParameterValue(value, value_type=str) for name, value in values.items()} | clock
    files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []

    common = {"package": PACKAGE, "namespace": given["namespace"] or None, "output": "screen"}
    common["additional_env"] = profile = profile_environment(os.environ)
    node = Node(executable="segment_node", name="fs_pcseg", parameters=[*files, overrides], **common)
    actions: list[Action] = [node]
    if given["rviz"].lower() == "true":
        actions.append(Node(executable="segment_rviz", parameters=[clock] if clock else [], **common))
    if bag:
        actions.append(
            ExecuteProcess(
                cmd=["ros2", "bag", "play", str(bag.absolute()), "--loop", "--clock"],
                output="screen",
                additional_env=profile,
            )
        )
    if scratch is None:
        return actions
    finish = [OpaqueFunction(function=lambda _: scratch.cleanup()), Shutdown(reason="the node has stopped")]
    return [
        *actions,
        Node(executable="segment_demo_node", remappings=[("points", values["input"])], **common),
        RegisterEventHandler(OnProcessExit(target_action=node, on_exit=finish)),
    ]


def _check_bag(bag: Path) -> None:
    if not bag.exists():
        raise FileNotFoundError(f"bag: there is no file or folder {bag}")
    if bag.suffix.lower() == ".bag" and bag.is_file():
        raise ValueError(f"bag: ROS 2 cannot play the ROS 1 bag {bag}; `rosbags-convert` converts it")


def _cloud_topic(bag: Path) -> str:
    """The only one, from the list that a recording has beside its data."""
    listing = (bag if bag.is_dir() else bag.parent) / "metadata.yaml"
    if not listing.is_file():
        raise ValueError(f"bag: there is no {listing} to list the topics, so name the clouds' with input:=")
    entries = yaml.safe_load(listing.read_bytes())["rosbag2_bagfile_information"]["topics_with_message_count"]
    topics = [
        e["topic_metadata"]["name"] for e in entries if e["topic_metadata"]["type"] == "sensor_msgs/msg/PointCloud2"
    ]
    if len(topics) != 1:
        raise ValueError(f"bag: choose with input:= among its PointCloud2 topics: {', '.join(topics) or 'it has none'}")
    return str(topics[0])
