"""Label a PointCloud2 topic: ros2 launch fs_pcseg_ros segment.launch.py input:=/camera/depth/color/points"""

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.ros.system.profile import profile_environment
from fs_pcseg_ros.ros.system.replay import Replay
from launch import Action, LaunchContext, LaunchDescription

PACKAGE = "fs_pcseg_ros"
BOOLEANS = ["true", "false", "True", "False"]

# Each of these arguments sets the parameter of its name. An empty one leaves it to `params_file` or the node's default.
TEXT_PARAMETERS = {
    "input": "The PointCloud2 topic to label, or several with commas between them. The default is points.",
    "model": "The model: default, scat, capsule, attmpti, protonet, or a checkpoint's path.",
    "device": "The device: auto, cpu, cuda or cuda:N.",
    "fixed_frame": "A TF frame with z up.",
    "store": "The folder in which examples are kept. The default is $ROS_HOME/fs_pcseg/NAMESPACE.",
    "image_model": "A folder that holds DINOv2-S, for a robot with no network.",
    "teach_class": "The class that RViz's Publish Point teaches, from the first cloud until a quiet minute has passed.",
}
BOOLEAN_PARAMETERS = {
    "use_sim_time": "Take the time from /clock. This is the default with a bag.",
    "allow_repointing": "Let anyone on the network change store, model and image_model while the node runs.",
}

# These arguments concern the launch itself.
TEXT_OPTIONS = {
    "namespace": "The namespace of the node, its topics and its services.",
    "params_file": "A copy of config/segment.yaml.",
    "bag": "A ROS 2 recording whose clouds are played to the node in a loop.",
}
BOOLEAN_OPTIONS = {
    "demo": "Teach and label a simulated camera.",
    "rviz": "Open RViz.",
    "use_respawn": "Start the node again whenever it exits.",
}

# ROS applies parameter sections in the order in which their names first occur, whichever file they are in. This name
# matches the node, and no other file has it, so the launch arguments come last and win.
LAST_SECTION = "/**/**/fs_pcseg"
RESPAWN_DELAY = 2.0  # The node is started again after so many seconds.


def generate_launch_description() -> LaunchDescription:
    arguments = []
    for name, text in (TEXT_PARAMETERS | TEXT_OPTIONS).items():
        arguments.append(DeclareLaunchArgument(name, default_value="", description=text))
    for name, text in BOOLEAN_PARAMETERS.items():
        arguments.append(DeclareLaunchArgument(name, default_value="", choices=["", *BOOLEANS], description=text))
    for name, text in BOOLEAN_OPTIONS.items():
        arguments.append(DeclareLaunchArgument(name, default_value="false", choices=BOOLEANS, description=text))
    return LaunchDescription([*arguments, OpaqueFunction(function=_processes)])


def _processes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    enabled = {name for name in BOOLEAN_OPTIONS if given[name].lower() == "true"}
    parameters = _parameters(given)
    scratch = Path(tempfile.mkdtemp(prefix="fs_pcseg_launch_"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    common: dict[str, Any] = {"package": PACKAGE, "namespace": given["namespace"] or None, "output": "screen"}
    # Where this file starts the publisher too, both get room for the clouds in shared memory.
    profile = profile_environment(os.environ) if given["bag"] or "demo" in enabled else {}
    others = []

    if given["bag"] and "demo" in enabled:
        raise InputError("bag and demo both supply the clouds; choose one")
    if given["bag"]:
        bag = Path(given["bag"]).expanduser()
        replay = Replay.of(bag, _inputs(given), _full_namespace(given), all_clouds=bool(given["params_file"]))
        if not given["params_file"]:
            parameters.setdefault("input", replay.clouds[0])
        parameters.setdefault("use_sim_time", True)
        common["remappings"] = list(replay.remappings.items())
        others.append(ExecuteProcess(cmd=replay.command, output="screen", additional_env=profile))
    if "demo" in enabled:
        parameters.setdefault("store", str(scratch / "store"))  # The demo's furniture is not among a robot's classes.
        parameters.setdefault("input", "points")
        camera = [("points", topic) for topic in _inputs(given)[:1]]
        others.append(Node(executable="segment_demo_node", remappings=camera, additional_env=profile, **common))
    if "rviz" in enabled:
        simulated = str(parameters.get("use_sim_time", False)).lower()
        clock = ["-p", f"use_sim_time:={simulated}"] if "use_sim_time" in parameters else None
        others.append(Node(executable="segment_rviz", ros_arguments=clock, **common))

    node = Node(
        executable="segment_node",
        name="fs_pcseg",
        parameters=_parameter_files(given["params_file"], parameters, scratch),
        additional_env=profile,
        respawn="use_respawn" in enabled,
        respawn_delay=RESPAWN_DELAY,
        on_exit=_end_launch if _launched_directly() and "use_respawn" not in enabled else None,
        **common,
    )
    return [node, *others]


def _parameters(given: Mapping[str, str]) -> dict[str, Any]:
    parameters: dict[str, Any] = {name: given[name] for name in TEXT_PARAMETERS if given[name]}
    parameters |= {name: given[name].lower() == "true" for name in BOOLEAN_PARAMETERS if given[name]}
    inputs = _inputs(given)
    if inputs:
        parameters["input"] = inputs if len(inputs) > 1 else inputs[0]
    return parameters


def _inputs(given: Mapping[str, str]) -> list[str]:
    """Split `/a,/b` or `[/a, /b]` into its topics."""
    topics = (topic.strip("[]'\" ") for topic in given["input"].split(","))
    return [topic for topic in topics if topic]


def _full_namespace(given: Mapping[str, str]) -> str:
    """Return the node's namespace, within any that an including launch file has pushed. The root namespace is ""."""
    return os.path.join("/", given.get("ros_namespace") or "", given["namespace"]).rstrip("/")


def _parameter_files(params_file: str, parameters: dict[str, Any], scratch: Path) -> list[Path]:
    files = [Path(params_file).expanduser()] if params_file else []
    if files and not files[0].is_file():
        raise InputError(f"params_file: there is no file {params_file}")
    if parameters:
        files.append(scratch / "arguments.yaml")
        files[-1].write_text(yaml.dump({LAST_SECTION: {"ros__parameters": parameters}}, Dumper=_QuotingDumper))
    return files


class _QuotingDumper(yaml.SafeDumper):
    """Quotes all text. ROS would read a bare `y` as true and `1e3` as a number, though PyYAML does not."""


_QuotingDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def _launched_directly() -> bool:
    """Whether `ros2 launch` was given this file. Within a robot's own launch file, the node must not end the rest."""
    this_file = Path(__file__)
    by_package = (PACKAGE, this_file.name) in pairwise(sys.argv)
    return by_package or any(os.path.realpath(argument) == os.path.realpath(this_file) for argument in sys.argv)


def _end_launch(exited: Any, context: LaunchContext) -> list[Action]:
    """End the launch with the node. Only an exception makes `ros2 launch` exit with a failure, for a supervisor."""
    if context.is_shutdown:
        return []
    if exited.returncode != 0:
        raise RuntimeError(f"the node has exited with status {exited.returncode}")
    return [Shutdown(reason="the node has stopped")]
