import numpy as np
import pytest
from helpers import colourless, degrees_between
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from fs_pcseg_ros.msg import ObjectList
from fs_pcseg_ros.ros.demo.camera import camera_message
from fs_pcseg_ros.ros.messages import matrix, vector
from fs_pcseg_ros.scenes.showroom import circle, showroom
from fs_pcseg_ros.srv import Segment


@pytest.fixture
def taught(running, lesson):
    assert running.teach(
        "person", lesson.mask("person"), cloud=camera_message(colourless(lesson)), exhaustive=True
    ).success
    return running


def test_an_object_keeps_its_id_and_its_marker_goes_with_it(taught):
    room, ids = showroom(1), set()
    with taught.listening(ObjectList, "objects") as lists, taught.listening(MarkerArray, "markers") as arrays:
        for turn in (0.5, 0.51, 0.52):
            scene = circle(room, turn, width=320)
            header = taught.label(camera_message(colourless(scene))).header
            person = taught.wait_for(lambda header=header: [m for m in lists if m.header == header])[0].objects[0]
            pose = matrix(person.pose.position, person.pose.orientation)
            assert np.linalg.norm(pose[:3, 3] - scene.cloud.xyz[scene.mask("person")].mean(0)) < 0.25
            assert degrees_between(pose[:3, 2], scene.cloud.pose[2, :3]) < 3 and 1.2 < person.size.z < 2.1
            assert person.class_name == "person" and person.score > 0.5
            ids.add(person.id)
        (number,) = ids
        drawn = taught.wait_for(lambda: [a for a in arrays if a.markers and a.markers[-1].header == header])[0]
        box, name = (marker for marker in drawn.markers if marker.id == number)
        assert name.text == f"person {number}" and len(box.points) == 24 and box.points[-1].z == person.size.z / 2

        assert taught.call(Trigger, "clear_supports").success
        taught.label(camera_message(colourless(scene)))
        taught.wait_for(lambda: (box.ns, number, Marker.DELETE) in [(m.ns, m.id, m.action) for m in arrays[-1].markers])


def test_the_segment_service_answers_with_objects(taught, query):
    response = taught.call(Segment, "segment", cloud=camera_message(colourless(query)))
    centre = vector(response.objects.objects[0].pose.position)
    assert np.linalg.norm(centre - query.cloud.xyz[query.mask("person")].mean(0)) < 0.25


def test_vision_msgs_carries_the_same_objects(taught, query):
    kind = pytest.importorskip("vision_msgs.msg").Detection3DArray
    with taught.listening(kind, "detections") as arrays, taught.listening(ObjectList, "objects") as lists:
        taught.label(camera_message(colourless(query)))
        found, ours = taught.wait_for(lambda: arrays and lists and (arrays[-1].detections[0], lists[-1].objects[0]))
    assert (found.id, found.results[0].hypothesis.class_id, found.bbox.center) == (str(ours.id), "person", ours.pose)


def test_with_no_subscriber_nothing_is_computed(taught, query):
    taught.node.destroy_subscription(taught.subscription)
    try:
        taught.wait_for(
            lambda: taught.status.message.startswith("idle"),
            lambda: taught.camera.publish(camera_message(colourless(query))),
        )
        before = taught.values
        taught.camera.publish(camera_message(colourless(query)))
        taught.wait_for(lambda: int(taught.values["unwanted"]) > int(before["unwanted"]))
        assert taught.values["published"] == before["published"]
    finally:
        taught.subscribe()
