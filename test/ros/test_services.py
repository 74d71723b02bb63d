import numpy as np
import pytest
from geometry_msgs.msg import Point, Quaternion, Vector3
from helpers import colourless, iou
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_helpers import labels_of
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.msg import ClassList
from fs_pcseg_ros.ros.demo.camera import camera_message
from fs_pcseg_ros.ros.messages import as_bytes
from fs_pcseg_ros.srv import AddSupport, RemoveSupport, Segment


def point(xyz, kind=Point):
    return kind(**dict(zip("xyz", map(float, xyz), strict=True)))


@pytest.mark.parametrize("how", ["mask", "box", "click", "cut-out"])
def test_each_selection_teaches_from_the_stream(how, running, lesson, query):
    name = "person"
    running.label(camera_message(lesson.cloud))
    thing = lesson.mask(name)
    points = lesson.cloud.xyz[thing]
    # An upright box, in the frame of a camera that is pitched about its x axis.
    pitch = np.arctan2(*-lesson.cloud.pose[2, 2:0:-1])
    axes = np.array([[1, 0, 0], [0, np.cos(pitch), -np.sin(pitch)], [0, np.sin(pitch), np.cos(pitch)]])
    low, high = np.quantile(points @ axes, [0.02, 0.98], axis=0)
    selection = {
        "mask": {"mask": thing},
        "box": {
            "box_center": point(axes @ (low + high) / 2),
            "box_size": point(high - low, Vector3),
            "box_orientation": Quaternion(x=float(np.sin(pitch / 2)), w=float(np.cos(pitch / 2))),
        },
        "click": {"clicks": [point(points[np.linalg.norm(points - points.mean(0), axis=1).argmin()])]},
        "cut-out": {"cloud": camera_message(Cloud(points, lesson.cloud.rgb[thing]))},
    }[how]
    taught = running.teach(name, **selection)
    assert taught.success, taught.message
    assert taught.num_points == pytest.approx(thing.sum(), rel=0.25)
    assert iou(labels_of(running.label(camera_message(query.cloud))) == taught.class_id, query.mask(name)) > 0.6


def test_list_remove_clear_restore_and_the_latched_classes(running, lesson):
    cloud = camera_message(colourless(lesson))
    first, second, table = (running.teach(name, lesson.mask(name), cloud=cloud) for name in ("chair", "chair", "table"))
    heard = []
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    running.node.create_subscription(ClassList, "classes", lambda message: heard.append(message), latched)
    classes = running.wait_for(lambda: heard)[0].classes
    assert [(c.id, c.name, c.num_supports) for c in classes] == [
        (first.class_id, "chair", 2),
        (table.class_id, "table", 1),
    ]

    def remaining():
        return [support.id for support in running.supports()]

    assert running.call(RemoveSupport, "remove_support", support_id=first.support_id).success
    assert running.call(RemoveSupport, "remove_support", class_name="table").success
    assert remaining() == [second.support_id]
    assert "no class 'table'" in running.call(RemoveSupport, "remove_support", class_name="table").message
    assert "either" in running.call(RemoveSupport, "remove_support").message
    assert running.call(Trigger, "clear_supports").success
    running.wait_for(lambda: not heard[-1].classes)
    assert running.call(Trigger, "restore_support").success
    assert remaining() == [second.support_id]


def test_whatever_the_services_remove_can_be_restored(running, lesson):
    cloud = camera_message(colourless(lesson))
    taught = [running.teach(name, lesson.mask(name), cloud=cloud).support_id for name in ("chair", "table")]
    assert running.call(RemoveSupport, "remove_support", class_name="chair").success
    taught.append(running.teach("chair", lesson.mask("sofa"), cloud=cloud, specific=True).support_id)
    for _ in range(2):
        assert running.call(Trigger, "clear_supports").success
    running.reconfigure()
    for _ in range(2):
        assert running.call(Trigger, "restore_support").success
    assert [support.id for support in running.supports()] == taught
    assert running.supports()[-1].specific


def test_the_reply_says_when_an_example_overlaps_another_class(running, lesson):
    cloud = camera_message(colourless(lesson))
    assert "sofa" not in running.teach("person", lesson.mask("person"), cloud=cloud).message
    assert "person" not in running.teach("sofa", lesson.mask("sofa"), cloud=cloud).message
    reply = running.teach("couch", lesson.mask("sofa"), cloud=cloud)
    assert reply.success and "sofa" in reply.message
    running.wait_for(lambda: reply.message in running.log)


def test_segment_takes_a_cloud_or_the_next_frame(running, lesson, query):
    running.teach("chair", lesson.mask("chair"), cloud=camera_message(colourless(lesson)))
    message = camera_message(colourless(query))
    given = running.call(Segment, "segment", cloud=message)
    assert iou(labels_of(given.labelled) == given.classes[0].id, query.mask("chair")) > 0.5
    waiting = running.ask(Segment, "segment")
    assert running.supports()  # others are answered meanwhile
    running.wait_for(waiting.done, lambda: running.camera.publish(message))
    assert np.array_equal(labels_of(waiting.result().labelled), labels_of(given.labelled))


def test_a_bad_request_names_its_cause_and_changes_nothing(running, lesson):
    cloud, chairs = camera_message(colourless(lesson)), lesson.mask("chair")
    short = camera_message(colourless(lesson))
    short.data = short.data[:1000]
    assert running.teach("chair", chairs, cloud=cloud).success
    store = running.folder / "fs_pcseg" / running.namespace[1:] / "supports.sqlite3"
    before, box = store.read_bytes(), point((1, 1, 1), Vector3)
    for name, fields, cause in [
        ("", {"cloud": cloud}, "empty or blank"),
        ("mug", {}, "say what to learn"),
        ("mug", {"sensor": "sonar", "mask": chairs}, "received"),
        ("mug", {"cloud": cloud, "sensor": "points", "mask": chairs}, "not both"),
        ("mug", {"cloud": short}, "data is 1000 bytes"),
        ("mug", {"cloud": PointCloud2(fields=cloud.fields)}, "no valid point"),
        ("mug", {"cloud": cloud, "mask": chairs[:5]}, "a value for each"),
        ("mug", {"cloud": cloud, "mask": chairs & False}, "marks no valid point"),
        ("mug", {"cloud": cloud, "mask": chairs, "box_size": box}, "not mask and box"),
        ("mug", {"cloud": cloud, "box_center": point((0, 0, 2))}, "three positive lengths"),
        ("mug", {"cloud": cloud, "box_size": box, "box_center": point((0, 0, -9))}, "holds none"),
        ("mug", {"cloud": cloud, "box_size": box, "frame_id": "nowhere"}, "nowhere"),
        ("mug", {"cloud": cloud, "clicks": [point((0, 0, -9))]}, "nothing at"),
        ("mug", {"cloud": cloud, "mask": chairs, "negative": True}, "teach it first"),
    ]:
        response = running.teach(name, **fields)
        assert not response.success
        assert cause in response.message
    assert "data is 1000 bytes" in running.call(Segment, "segment", cloud=short).message
    assert store.read_bytes() == before
    assert labels_of(running.label(cloud)).any()


def test_requests_that_arrive_together_are_all_answered_while_frames_flow(running, lesson):
    frame, mask = camera_message(colourless(lesson)), as_bytes(lesson.mask("chair"))
    running.label(frame)
    timer = running.node.create_timer(0.05, lambda: running.camera.publish(frame))
    asked = [running.ask(AddSupport, "add_support", class_name=f"class {i}", mask=mask) for i in range(6)]
    asked += [running.ask(Segment, "segment") for _ in range(3)]
    running.wait_for(lambda: all(future.done() for future in asked))
    running.node.destroy_timer(timer)
    assert [future.result().success for future in asked] == [True] * 9
    assert [support.class_name for support in running.supports()] == [f"class {i}" for i in range(6)]
