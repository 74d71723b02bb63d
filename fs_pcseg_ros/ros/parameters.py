"""The node's parameters: each one's default, description and valid values, in one place."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.validate_topic_name import validate_topic_name

from ..errors import InputError
from ..support.example import check_class_name, is_voxel_size
from ..support.store import default_folder

# These can be set at any time. All others are read when the node is configured.
LIVE = ("min_confidence", "filter_classes", "teach_class", "teach_negative", "teach_specific", "teach_timeout")
# These name files, so they keep their values from the launch unless `allow_repointing` is true.
PATHS = ("store", "model", "image_model")


def _parameter(default: Any, description: str, rule: str = "", check: Callable[[Any], Any] = lambda _: True) -> Any:
    """`rule` completes the sentence "It must be ...", and `check` tests it."""
    return field(default=default, metadata={"description": description, "rule": rule, "check": check})


def _as_list(value: Any) -> list[Any]:
    """A parameter that takes a list of names also takes a single name."""
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def _are_names(value: Any) -> bool:
    return all(isinstance(name, str) for name in _as_list(value))


def _are_topics(value: Any) -> bool:
    try:
        return bool(value) and _are_names(value) and all(map(validate_topic_name, _as_list(value)))
    except InvalidTopicNameException:
        return False


def _is_class(name: str) -> bool:
    try:
        return not name or bool(check_class_name(name))
    except InputError:
        return False


def _is_corner(value: Any) -> bool:
    coordinates = _as_list(value)
    return len(coordinates) == 3 and all(type(each) in (int, float) and each == each for each in coordinates)


@dataclass(frozen=True)
class Settings:
    """The values of the node's parameters."""

    input: str | Sequence[str] = _parameter(
        "points",
        "The PointCloud2 topic to label, or a list of such topics.",
        "a topic's name, or a list of them",
        _are_topics,
    )
    input_reliability: str = _parameter(
        "auto",
        "The reliability QoS of the input subscriptions. With auto, each one matches its publishers.",
        "auto, reliable or best_effort",
        lambda value: value in ("auto", "reliable", "best_effort"),
    )
    model: str = _parameter(
        "default",
        "The segmentation model, by its name or by the path of a checkpoint.",
        "default, scat, capsule, attmpti, protonet or a checkpoint's path",
        bool,
    )
    device: str = _parameter(
        "auto",
        "The device on which inference runs. With auto, CUDA is used if it is available.",
        "auto, cpu, cuda or cuda:N",
        re.compile(r"auto|cpu|cuda(:\d+)?").fullmatch,
    )
    image_model: str = _parameter(
        "",
        "A folder that holds the DINOv2-S weights, which clouds with colour need. "
        "If it is empty, they are read from the Hugging Face cache, which `fs-pcseg download` fills.",
    )
    store: str = _parameter(
        "", "The folder in which examples are stored. If it is empty, $ROS_HOME/fs_pcseg/<namespace> is used."
    )
    allow_repointing: bool = _parameter(
        False, "Whether store, model and image_model may be changed at run time. It can only be set at launch."
    )
    fixed_frame: str = _parameter(
        "",
        "A TF frame whose z axis points up. If it is empty, the node uses odom, map, world, base_footprint or "
        "base_link where TF connects one to the sensor, and otherwise estimates gravity from each cloud.",
    )
    tf_timeout: float = _parameter(
        0.2, "The longest time, in seconds, to wait for a cloud's transform.", "from 0 to 10", lambda s: 0 <= s <= 10
    )
    voxel_size: float = _parameter(
        0.0,
        "The edge length of a voxel, in metres. 0 chooses it from the scene and from the examples.",
        "0, or from 0.001 to 1",
        lambda metres: metres == 0 or is_voxel_size(metres),
    )
    min_range: float = _parameter(
        0.0,
        "Points nearer to the sensor than this, in metres, are ignored and labelled background.",
        "0 or more metres",
        lambda metres: metres >= 0,
    )
    max_range: float = _parameter(
        0.0,
        "Points farther from the sensor than this, in metres, are ignored and labelled background. 0 means no limit.",
        "0 or more metres",
        lambda metres: metres >= 0,
    )
    crop_min: Sequence[float] = _parameter(
        (0.0, 0.0, 0.0),
        "The minimum corner of the crop box, in metres. Points outside the box are ignored and labelled background.",
        "[x, y, z]",
        _is_corner,
    )
    crop_max: Sequence[float] = _parameter(
        (0.0, 0.0, 0.0),
        "The maximum corner of the crop box, in metres. If it equals crop_min, nothing is cropped.",
        "[x, y, z]",
        _is_corner,
    )
    crop_frame: str = _parameter("", "The TF frame of the crop box. If it is empty, each cloud's own frame is used.")
    crop_negative: bool = _parameter(
        False, "Whether to ignore the points inside the crop box, such as the robot's body, instead of those outside."
    )
    accumulate_frames: int = _parameter(
        1,
        "The number of a sensor's sweeps that are merged to label each one. More than 1 needs fixed_frame.",
        "from 1 to 50",
        lambda count: 1 <= count <= 50,
    )
    key_frames: str = _parameter(
        "auto",
        "Which frames the model runs on. With auto, a camera that is faster than the model has labels carried to the "
        "frames between. With all, the frames that the model has no time for are dropped.",
        "auto or all",
        lambda value: value in ("auto", "all"),
    )
    object_map: bool = _parameter(
        True, "Whether to keep a map of the objects that have been seen, even while no output has a subscriber."
    )
    min_confidence: float = _parameter(
        0.0,
        "A point whose class has a lower probability than this is labelled background.",
        "from 0 to 1",
        lambda probability: 0 <= probability <= 1,
    )
    filter_classes: Sequence[str] = _parameter(
        ("",),
        "The classes whose points are published on selected_points. All other points go to remaining_points.",
        "a list of names",
        _are_names,
    )
    teach_class: str = _parameter(
        "",
        "While this names a class, each click on clicked_point adds an example of that class.",
        "a class's name, or empty",
        _is_class,
    )
    teach_negative: bool = _parameter(
        False, "Whether clicks are corrections, which say that the clicked object is not of teach_class."
    )
    teach_specific: bool = _parameter(
        False, "Whether clicks teach one specific object, such as a product, and not every object of its kind."
    )
    teach_timeout: float = _parameter(
        60.0,
        "The time without a click, in seconds, after which teach_class, teach_negative and teach_specific are reset.",
        "above 0",
        lambda seconds: seconds > 0,
    )
    autostart: bool = _parameter(
        True, "Whether the node configures and activates itself. False leaves that to a lifecycle manager."
    )

    @property
    def image_model_folder(self) -> Path | None:
        return Path(self.image_model).expanduser() if self.image_model else None

    def store_folder(self, namespace: str) -> Path:
        return Path(self.store).expanduser() if self.store else default_folder(namespace)


FIELDS = {entry.name: entry for entry in fields(Settings)}


def declare(node: Node) -> None:
    """Declare every parameter. Raises InputError if one was launched with a value that it cannot have."""
    for name, entry in FIELDS.items():
        descriptor = ParameterDescriptor(
            description=entry.metadata["description"],
            additional_constraints=entry.metadata["rule"],
            read_only=name == "allow_repointing",
            dynamic_typing=entry.type not in (str, bool, int),  # This lets `0` stand for `0.0`, and a name for a list.
        )
        default = list(entry.default) if isinstance(entry.default, tuple) else entry.default
        if node.declare_parameter(name, default, descriptor).value is None and isinstance(default, list):
            # In a parameter file, `[]` has no type, and rclpy reads it as no value at all.
            node.set_parameters([Parameter(name, value=default)])
        validate(name, node.get_parameter(name).value)


def read(node: Node) -> Settings:
    """Return the current values."""
    return Settings(**{name: node.get_parameter(name).value for name in FIELDS})


def input_topics(node: Node) -> list[str]:
    """Return the names in `input`, as they were given."""
    return _as_list(node.get_parameter("input").value)


def filter_classes(node: Node) -> list[str]:
    """Return the names in `filter_classes`, without the empty one that stands for an empty list."""
    return [name.strip() for name in _as_list(node.get_parameter("filter_classes").value) if name.strip()]


def validate(name: str, value: Any) -> None:
    """Raise InputError if the parameter cannot have this value."""
    entry = FIELDS[name]
    if entry.type is float:
        well_typed = type(value) in (int, float)
    else:
        well_typed = type(value) is entry.type or entry.type not in (str, bool, int)  # A list's check tests its type.
    if not (well_typed and entry.metadata["check"](value)):
        rule = entry.metadata["rule"] or f"a {type(entry.default).__name__}"
        raise InputError(f"{name} must be {rule}, not {value!r}")


def validate_change(node: Node, change: Parameter, configured: bool) -> None:
    """Raise InputError if a running node must refuse this change to one of its parameters."""
    name = change.name
    validate(name, change.value)
    if name in LIVE or change.value == node.get_parameter(name).value:
        return
    if name in PATHS and not node.get_parameter("allow_repointing").value:
        raise InputError(f"{name} can only be set at launch, unless the node is launched with allow_repointing:=true")
    if configured:
        raise InputError(f"{name} is read when the node is configured: deactivate it and clean it up first")
