import os
import subprocess

import numpy as np
import pytest
from helpers import colourless, executable, iou
from rcl_interfaces.srv import GetParameters
from ros_helpers import labels_of
from visualization_msgs.msg import Marker, MarkerArray

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.msg import ClassList
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.messages import vector
from fs_pcseg_ros.scenes import CATEGORIES
from fs_pcseg_ros.srv import RemoveSupport


@pytest.fixture
def armed(running, lesson):
    assert running.set(teach_class="person", teach_negative=False, teach_specific=False, teach_timeout=60).successful
    running.label(camera_message(colourless(lesson)))
    yield running
    running.set(teach_class="")


def test_a_click_teaches_shows_its_selection_and_can_be_undone(armed, lesson, query):
    person = lesson.cloud.xyz[lesson.mask("person")]
    with armed.listening(MarkerArray, "markers") as arrays:
        armed.click(np.median(person, 0), FRAME)
        selections = armed.wait_for(lambda: [a for a in arrays if a.markers and a.markers[0].ns == "selection"])
        dots, name = selections[0].markers
        (example,) = armed.supports()
        assert name.text == f"person\nexample {example.id}" and f"{{support_id: {example.id}}}" in armed.log
        assert np.linalg.norm(np.mean([*map(vector, dots.points)], 0) - person.mean(0)) < 0.1
        assert iou(labels_of(armed.label(camera_message(colourless(query)))) > 0, query.mask("person")) > 0.7

        assert armed.call(RemoveSupport, "remove_support", support_id=example.id).success
        armed.wait_for(lambda: any((m.ns, m.action) == ("selection", Marker.DELETE) for a in arrays for m in a.markers))


def test_a_click_finds_the_frame_that_was_on_screen(armed, lesson):
    armed.pause(0.6)
    armed.label(camera_message(colourless(lesson)))
    armed.label(camera_message(Cloud(lesson.cloud.xyz + np.float32([0, 0, 30]))))
    armed.click(np.median(lesson.cloud.xyz[lesson.mask("person")], 0), FRAME)
    (example,) = armed.wait_for(armed.supports)
    assert example.num_points == pytest.approx(lesson.mask("person").sum(), rel=0.2)


def test_a_still_cloud_is_labelled_again_and_a_correction_is_stored_as_one(armed, lesson):
    armed.pause(1.1)
    armed.labelled.clear()
    armed.click(np.median(lesson.cloud.xyz[lesson.mask("person")], 0), FRAME)
    assert iou(labels_of(armed.wait_for(lambda: armed.labelled)[0]) > 0, lesson.mask("person")) > 0.7
    assert armed.set(teach_negative=True).successful
    armed.click(np.median(lesson.cloud.xyz[lesson.mask("sofa")], 0), FRAME)
    armed.wait_for(lambda: [example.negative for example in armed.supports()] == [False, True])


def test_a_click_can_teach_a_specific_object(armed, lesson):
    assert armed.set(teach_specific=True).successful
    armed.click(np.median(lesson.cloud.xyz[lesson.mask("person")], 0), FRAME)
    assert [example.specific for example in armed.wait_for(armed.supports)] == [True]


def test_a_click_in_another_namespace_teaches_nothing(armed, lesson):
    armed.click(np.median(lesson.cloud.xyz[lesson.mask("person")], 0), FRAME, "/clicked_point")
    armed.wait_for(
        lambda: f"set the topic of RViz's Publish Point tool to {armed.namespace}/clicked_point" in armed.log
    )
    assert "either" in armed.call(RemoveSupport, "remove_support").message  # It would be answered after the click.
    assert armed.supports() == []


def test_stray_clicks_are_not_stored(armed, lesson):
    armed.click((0, 0, -50), FRAME)
    armed.wait_for(lambda: "refused a click: there is nothing at" in armed.log)
    assert "class's name" in armed.set(teach_class=" ").reason
    assert armed.set(teach_timeout=0.3).successful
    armed.wait_for(lambda: "clicks no longer teach 'person'" in armed.log)
    assert armed.call(GetParameters, "fs_pcseg/get_parameters", names=["teach_class"]).values[0].string_value == ""
    armed.click(np.median(lesson.cloud.xyz[lesson.mask("person")], 0), FRAME)
    armed.wait_for(lambda: "ignored a click" in armed.log)
    assert armed.supports() == []


def test_the_node_notices_what_the_command_line_does(running, lesson, tmp_path):
    np.savez(tmp_path / "lesson.npz", xyz=lesson.cloud.xyz, label=lesson.category)

    def fs_pcseg(*arguments):
        command = [executable("fs-pcseg"), *arguments, "--namespace", running.namespace]
        subprocess.run(command, check=True, env=os.environ | {"ROS_HOME": str(running.folder)})

    with running.listening(ClassList, "classes") as lists:
        fs_pcseg("teach", "person", tmp_path / "lesson.npz", "--label", str(CATEGORIES.index("person")))
        running.wait_for(lambda: lists and [c.name for c in lists[-1].classes] == ["person"])
        assert iou(labels_of(running.label(camera_message(colourless(lesson)))) > 0, lesson.mask("person")) > 0.7
        fs_pcseg("supports", "rename", "person", "visitor")
        running.wait_for(lambda: [c.name for c in lists[-1].classes] == ["visitor"])
