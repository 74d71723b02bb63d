"""The node's parameters: each one's default, description and valid values, in one place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from ..errors import InputError
from ..support.example import check_class_name, is_voxel_size
from ..support.store import default_folder


def _parameter(default: Any, description: str, rule: str = "", check: Any = lambda value: True) -> Any:
    return field(default=default, metadata={"description": description, "rule": rule, "check": check})


def _is_topic(name: str) -> bool:
    try:
        return bool(validate_topic_name(name))
    except InvalidTopicNameException:
        return False


def _is_class(name: str) -> bool:
    try:
        return not name or bool(check_class_name(name))
    except InputError:
        return False


def _is_corner(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) == 3 and all(type(v) in (int, float) and v == v for v in value)


def _are_names(value: Any) -> bool:
    return isinstance(value, Sequence) and all(isinstance(name, str) for name in value)


@dataclass(frozen=True)
class Settings:
    input: str = _parameter("points", "The PointCloud2 topic to label.", "a topic's name", _is_topic)
    input_reliability: str = _parameter(
        "auto",
        "The reliability of that subscription. auto matches the publisher.",
        "auto, reliable or best_effort",
        lambda value: value in ("auto", "reliable", "best_effort"),
    )
    model: str = _parameter(
        "default", "The model.", "default, scat, capsule, attmpti, protonet or a checkpoint's path", bool
    )
    device: str = _parameter(
        "auto",
        "Where to compute. auto takes CUDA where it exists.",
        "auto, cpu, cuda or cuda:N",
        re.compile(r"auto|cpu|cuda(:\d+)?").fullmatch,
    )
    image_model: str = _parameter("", "A folder that holds DINOv2-S. Empty: its hub's cache.")
    store: str = _parameter("", "The folder in which examples are kept. Empty: $ROS_HOME/fs_pcseg/<namespace>.")
    fixed_frame: str = _parameter("", 'A TF frame with z up. Empty: "up" is estimated from each cloud.')
    tf_timeout: float = _parameter(
        0.2, "Seconds to wait for a cloud's transform.", "from 0 to 10", lambda value: 0 <= value <= 10
    )
    voxel_size: float = _parameter(
        0.0,
        "The voxels' size in metres. 0: chosen from the scene and from what was taught.",
        "0, or from 0.001 to 1",
        lambda value: value == 0 or is_voxel_size(value),
    )
    min_range: float = _parameter(0.0, "Nearer points are not looked at.", "0 or more metres", lambda value: value >= 0)
    max_range: float = _parameter(
        0.0, "Nor are farther ones. 0: no limit.", "0 or more metres", lambda value: value >= 0
    )
    crop_min: Sequence[float] = _parameter((0.0,) * 3, "The crop box's lowest corner.", "[x, y, z]", _is_corner)
    crop_max: Sequence[float] = _parameter(
        (0.0,) * 3, "Its highest. The same as crop_min: no box.", "[x, y, z]", _is_corner
    )
    crop_frame: str = _parameter("", "The crop box's frame. Empty: the cloud's.")
    crop_negative: bool = _parameter(False, "Leave out what is inside the box, such as the robot, and keep the rest.")
    accumulate_frames: int = _parameter(
        1,
        "How many sweeps are merged, through fixed_frame, to label one.",
        "from 1 to 50",
        lambda value: 1 <= value <= 50,
    )
    min_confidence: float = _parameter(
        0.0, "A point whose class is less probable than this is background.", "from 0 to 1", lambda v: 0 <= v <= 1
    )
    filter_classes: Sequence[str] = _parameter(
        ("",), "The classes that go to selected_points, and not to remaining_points.", "a list of names", _are_names
    )
    teach_class: str = _parameter(
        "",
        "While it names a class, each click on clicked_point adds an example.",
        "a class's name, or empty",
        _is_class,
    )
    teach_negative: bool = _parameter(False, "Clicks are corrections: the thing clicked is not teach_class.")
    teach_timeout: float = _parameter(
        60.0, "Seconds without a click after which teach_class is emptied.", "above 0", lambda value: value > 0
    )
    autostart: bool = _parameter(True, "Configure and activate at start. False leaves that to a lifecycle manager.")

    def store_folder(self, namespace: str) -> Path:
        return Path(self.store).expanduser() if self.store else default_folder(namespace)


FIELDS = {entry.name: entry for entry in fields(Settings)}
# The others are read on configuring.
LIVE = ("min_confidence", "filter_classes", "teach_class", "teach_negative", "teach_timeout")


def declare(node: Node) -> None:
    for name, entry in FIELDS.items():
        descriptor = ParameterDescriptor(
            description=entry.metadata["description"],
            additional_constraints=entry.metadata["rule"],
            dynamic_typing=entry.type not in (str, bool, int),  # so that `0` is as good as `0.0`
        )
        node.declare_parameter(
            name, list(entry.default) if isinstance(entry.default, tuple) else entry.default, descriptor
        )


def read(node: Node) -> Settings:
    return Settings(**{name: node.get_parameter(name).value for name in FIELDS if name not in LIVE})


def filter_classes(node: Node) -> list[str]:
    value = node.get_parameter("filter_classes").value
    return [name.strip() for name in ([value] if isinstance(value, str) else value) if name.strip()]


def objection(name: str, value: Any) -> str:
    """Why a parameter cannot have this value; empty if it can."""
    entry = FIELDS[name]
    listed = isinstance(entry.default, tuple)  # its own check looks at the type
    typed = listed or type(value) is entry.type or (entry.type is float and type(value) is int)
    if typed and entry.metadata["check"](value):
        return ""
    return f"{name} must be {entry.metadata['rule'] or f'a {type(entry.default).__name__}'}, not {value!r}"
