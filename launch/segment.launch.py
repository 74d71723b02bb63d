"""Label a PointCloud2 topic: ros2 launch fs_pcseg_ros segment.launch.py input:=/camera/depth/color/points"""

import tempfile
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Action, LaunchContext, LaunchDescription

PACKAGE = "fs_pcseg_ros"
BOOLEAN = ["true", "false", "True", "False"]

# Each sets the parameter of its name. Left empty, it leaves that to `params_file` and the node's default.
OVERRIDES = {
    "input": "The PointCloud2 topic to label (points).",
    "model": "default, or a checkpoint's path.",
    "device": "auto, cpu, cuda or cuda:N.",
    "fixed_frame": "A TF frame with z up. Without one, up is estimated from each cloud.",
    "store": "The folder in which examples are kept ($ROS_HOME/fs_pcseg/<namespace>).",
    "image_model": "A folder that holds DINOv2-S, for a robot with no network.",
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
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    values = {name: given[name] for name in OVERRIDES if given[name]}
    demo = given["demo"].lower() == "true"
    if given["params_file"] and not Path(given["params_file"]).expanduser().is_file():
        raise FileNotFoundError(f"params_file: there is no file {given['params_file']}")

    # The demo's furniture must not end up among a robot's classes.
    scratch = tempfile.TemporaryDirectory(prefix="fs_pcseg_demo_") if demo else None
    if scratch:
        values = {"store": scratch.name, "input": "points", **values}
    overrides: dict[str, object] = {name: ParameterValue(value, value_type=str) for name, value in values.items()}
    if given["use_sim_time"]:
        overrides["use_sim_time"] = given["use_sim_time"].lower() == "true"
    files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []

    common = {"package": PACKAGE, "namespace": given["namespace"] or None, "output": "screen"}
    node = Node(executable="segment_node", name="fs_pcseg", parameters=[*files, overrides], **common)
    if scratch is None:
        return [node]
    finish = [OpaqueFunction(function=lambda _: scratch.cleanup()), Shutdown(reason="the node has stopped")]
    return [
        node,
        Node(executable="segment_demo_node", remappings=[("points", values["input"])], **common),
        RegisterEventHandler(OnProcessExit(target_action=node, on_exit=finish)),
    ]
