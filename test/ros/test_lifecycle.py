import json
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from helpers import colourless, executable
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from ros_helpers import labels_of

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.ros.demo.camera import camera_message
from fs_pcseg_ros.ros.messages import as_bytes
from fs_pcseg_ros.ros.parameters import FIELDS, Settings, validate
from fs_pcseg_ros.srv import AddSupport, Segment


def test_the_config_file_shows_the_defaults():
    (section,) = yaml.safe_load((Path(__file__).parents[2] / "config/segment.yaml").read_text()).values()
    assert section["ros__parameters"] == json.loads(json.dumps(asdict(Settings())))


def test_it_can_be_managed_and_reconfigured(robot, lesson):
    def set_voxel_size(value):
        parameters = [Parameter("voxel_size", value=value).to_parameter_msg()]
        return robot.call(SetParameters, "fs_pcseg/set_parameters", parameters=parameters).results[0]

    config = robot.folder / "empty_list.yaml"
    config.write_text("/**: {ros__parameters: {autostart: false, filter_classes: []}}")
    robot.run(executable("segment_node"), "--ros-args", "-r", f"__ns:={robot.namespace}", "--params-file", config)
    described = robot.call(DescribeParameters, "fs_pcseg/describe_parameters", names=list(FIELDS))
    assert [bool(d.description) for d in described.descriptors] == [True] * len(FIELDS)
    assert robot.status.message == "not configured"
    robot.change_state("configure")
    cloud = camera_message(colourless(lesson))
    assert "none has been received" in robot.teach("chair", lesson.mask("chair")).message
    assert robot.teach("chair", lesson.mask("chair"), cloud=cloud).success
    robot.change_state("activate")
    assert "clean it up first" in set_voxel_size(0.08).reason
    robot.change_state("deactivate", "cleanup")
    assert "from 0.001 to 1" in set_voxel_size(-1).reason
    assert set_voxel_size(0.08).successful
    for name in ("store", "model", "image_model"):
        assert "allow_repointing:=true" in robot.set(**{name: str(robot.folder / "elsewhere")}).reason
    assert "read-only" in robot.set(allow_repointing=True, store=str(robot.folder / "elsewhere")).reason
    assert robot.set(model="default").successful  # Loading the same parameter file again changes nothing.
    assert robot.set(filter_classes=[]).successful and not robot.set(filter_classes=None).successful
    robot.change_state("configure", "activate")
    assert labels_of(robot.label(cloud)).any()
    robot.wait_for(lambda: robot.values.get("voxel size (m)") == "0.08")
    robot.change_state("shutdown")
    assert robot.stop() == 0
    assert "Traceback" not in robot.log


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("input", []),
        ("input", ["points", 3]),
        ("input", "a b"),
        ("max_range", "far"),
        ("crop_min", [0, 1]),
        ("store", 7),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        validate(name, value)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"device": "gpu"}, "device must be auto, cpu"),
        ({"model": "/no/such.safetensors"}, "there is no file"),
        pytest.param(
            {"fixed_frame": "map"},
            "needs tf2_ros",
            marks=pytest.mark.skipif("stand_ins" not in find_spec("tf2_ros").origin, reason="tf2_ros is installed"),
        ),
    ],
)
def test_bad_settings_stop_it_with_the_reason(robot, parameters, cause, monkeypatch):
    if cause == "needs tf2_ros":
        monkeypatch.delenv("PYTHONPATH")
    assert robot.start(**parameters).process.wait(90) == 1
    assert cause in robot.log
    assert "Traceback" not in robot.log


def test_ctrl_c_with_requests_under_way_is_a_clean_exit(robot, lesson):
    robot.start().ask(Segment, "segment")
    cloud, mask = camera_message(lesson.cloud), as_bytes(lesson.mask("chair"))
    asked = [robot.ask(AddSupport, "add_support", class_name="chair", cloud=cloud, mask=mask) for _ in range(4)]
    robot.wait_for(asked[0].done)
    assert robot.stop() == 0
    assert "Traceback" not in robot.log
