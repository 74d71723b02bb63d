import resource
import signal
import sys

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from helpers import colourless, packed, pointcloud2
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from ros_helpers import labels_of, to_rclpy
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from store_helpers import execute

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.io.pointcloud2 import read_fields
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.messages import as_bytes
from fs_pcseg_ros.scenes.showroom import circle, showroom
from fs_pcseg_ros.srv import AddSupport, RemoveSupport, Segment

# This is the real node, except that it is impatient and that a frame's name can make its stream fail.
SABOTAGED = """
import sys, time, torch
sys.path = list(filter(None, sys.path))
from fs_pcseg_ros.ros import diagnostics, labeller
from fs_pcseg_ros.ros.main import main
from fs_pcseg_ros.stream import Stream

FAULTS = {"memory": torch.OutOfMemoryError("CUDA out of memory"), "bug": KeyError(7), "death": SystemExit("gone")}
segment = Stream.segment
diagnostics._STUCK = labeller._FORGET_AFTER = 1.0

def sabotaged(stream, cloud, **options):
    time.sleep(3 * (stream.source == "hang"))
    if stream.source in FAULTS:
        raise FAULTS[stream.source]
    return segment(stream, cloud, **options)

Stream.segment = sabotaged
sys.exit(main())
"""


# In this node, the device is lost as soon as anyone clears the examples.
LOSING_THE_GPU = """
import sys
sys.path = list(filter(None, sys.path))
from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.ros import node
from fs_pcseg_ros.ros.main import main

def lose_device(*_):
    node.is_lost = lambda device: True
    raise RuntimeError("CUDA error: an illegal memory access was encountered")

Segmenter.clear_supports = lose_device
sys.exit(main())
"""


@pytest.fixture(scope="module")
def small():
    return circle(showroom(0), 0.25, width=96)


def test_a_fault_costs_its_frame_and_a_dead_worker_ends_the_node(robot, small):
    good, bad = (camera_message(colourless(small)) for _ in range(2))
    robot.run(sys.executable, "-c", SABOTAGED, "--ros-args", "-r", f"__ns:={robot.namespace}")
    assert robot.teach("floor", small.mask("floor"), cloud=good).success
    expected = labels_of(robot.label(good))
    for bad.header.frame_id, cause in (("memory", "out of memory"), ("bug", "KeyError"), ("hang", "for over 1 s")):
        robot.camera.publish(bad)
        robot.wait_for(lambda cause=cause: cause in robot.status.message)
        assert robot.status.level != DiagnosticStatus.OK
        assert np.array_equal(labels_of(robot.label(good)), expected)
    assert robot.values["rejected"] == "2"

    # The last frame of a camera that has been switched off can no longer be used by whoever asks.
    robot.node.destroy_publisher(robot.camera)
    robot.wait_for(lambda: robot.values["sensors"] == "0")
    assert "none has been received" in robot.teach("floor", small.mask("floor")).message

    bad.header.frame_id = "death"
    robot.camera = robot.node.create_publisher(PointCloud2, "points", 5)
    robot.wait_for(robot.camera.get_subscription_count)
    robot.pause(0.3)
    robot.camera.publish(bad)
    robot.wait_for(lambda: "the worker has died" in robot.status.message)
    assert robot.status.level == DiagnosticStatus.ERROR and robot.process.wait(60) == 1


def test_a_lost_cuda_context_ends_the_node(robot):
    robot.run(sys.executable, "-c", LOSING_THE_GPU, "--ros-args", "-r", f"__ns:={robot.namespace}")
    assert not robot.supports()
    robot.node.create_client(Trigger, "clear_supports").call_async(Trigger.Request())
    robot.wait_for(lambda: "the CUDA context is lost" in robot.log)
    assert robot.process.wait(60) == 1


def test_a_full_disk_a_kill_and_a_damaged_example(robot, small, lesson):
    frame, floor = camera_message(colourless(small)), small.mask("floor")
    assert robot.start().teach("first", floor, cloud=camera_message(small.cloud)).success
    limits = resource.prlimit(robot.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(robot.process.pid, resource.RLIMIT_FSIZE, (500_000, limits[1]))
    refused = robot.teach("large", lesson.mask("floor"), cloud=camera_message(colourless(lesson)))
    assert not refused.success and "disk" in refused.message
    assert [s.class_name for s in robot.supports()] == ["first"] and labels_of(robot.label(frame)).any()
    resource.prlimit(robot.process.pid, resource.RLIMIT_FSIZE, limits)

    request = {"class_name": "later", "cloud": frame, "mask": as_bytes(floor)}
    asked = [robot.ask(AddSupport, "add_support", **request) for _ in range(8)]
    robot.wait_for(asked[2].done)
    robot.stop(signal.SIGKILL)
    store = robot.folder / "fs_pcseg" / robot.namespace[1:]
    execute(store, "UPDATE supports SET mask = x'00' WHERE id = 1")
    kept = {s.id for s in robot.start().supports()}
    assert kept >= {future.result().support_id for future in asked if future.done()} and 1 not in kept
    robot.wait_for(lambda: "damaged examples are set aside: 1" in robot.status.message)
    assert execute(store, "SELECT count(*) FROM supports WHERE id = 1") == [(1,)]


def test_one_scene_in_any_layout_gets_the_same_labels(running, small):
    xyz, rgb = small.cloud.xyz.copy(), small.cloud.rgb
    xyz[::7, ::5] = np.nan
    holes = np.isnan(xyz)
    assert running.teach("chair", small.mask("chair"), cloud=camera_message(small.cloud)).success

    def message(offsets, step, code="f4", hole=np.nan, colour=None, changes=(), **options):
        points = np.where(holes, hole, xyz)
        columns = {name: (at, code, points[..., i]) for i, (name, at) in enumerate(zip("xyz", offsets, strict=False))}
        made = pointcloud2(columns | (colour or {"rgb": (offsets[3], "u4", packed(rgb))}), step, **options)
        vars(made).update(changes)
        return to_rclpy(made, "demo_camera")

    separate = {name: (12 + i, "u1", rgb[..., i]) for i, name in enumerate("rgb")}
    first, *others = (
        running.label(each)
        for each in (
            message((0, 4, 8, 16), 32),
            message((13, 1, 6, 23), 27, hole=0, changes={"row_step": 0}),
            message((0, 4, 8, 12), 22, hole=np.inf, big_endian=True, row_padding=13),
            message((0, 8, 16, 24), 28, "f8", hole=-np.inf, changes={"row_step": 96}),
            message((0, 4, 8), 26, colour=separate | {"intensity": (16, "u2", rgb[..., 0])}),
            message((0, 4, 8), 16, colour={"rgba": (12, "f4", packed(rgb).view("f4"))}),
        )
    )
    assert labels_of(first).any() and all(np.array_equal(labels_of(m), labels_of(first)) for m in others)
    assert all(np.array_equal(read_fields(m)["confidence"] == 0, holes[..., 0]) for m in others)


def test_degenerate_clouds_and_map_coordinates(running, small):
    xyz = small.cloud.xyz[small.cloud.valid] @ small.cloud.pose[:3, :3].T + 100
    floor = small.mask("floor")[small.cloud.valid]
    assert running.teach("floor", floor, cloud=camera_message(Cloud(xyz))).success

    def labelled(points):
        columns = {name: (8 * i, "f8", points[None, :, i]) for i, name in enumerate("xyz")}
        return labels_of(running.label(to_rclpy(pointcloud2(columns, 24), "map")))

    near = labelled(xyz)
    assert near.any() and (labelled(xyz + (500_000, 5_400_000, 0)) == near).mean() > 0.995
    assert (labelled(np.vstack([xyz, [1e4, 0, 0]]))[:-1] == near).mean() > 0.97
    for points in (xyz[:1], xyz[floor], xyz * np.nan):
        assert labelled(points).shape == (len(points),)


def test_names_stay_text(running, small):
    names, frame = ["a b", "../../etc/x", "椅子", "=1+1", "%s {0}", "007"], camera_message(colourless(small))
    assert all(running.teach(name, small.mask("floor"), cloud=frame).success for name in names)
    assert [s.class_name for s in running.supports()] == names
    assert running.call(RemoveSupport, "remove_support", class_name=names[1]).success
    assert "blank" in running.teach(" \t", small.mask("floor"), cloud=frame).message
    assert {path.name for path in running.folder.iterdir()} <= {"fs_pcseg", "log", "log.txt"}


def test_a_publisher_restarts_and_its_clock_jumps(running, small):
    frame = camera_message(colourless(small))
    assert running.teach("floor", small.mask("floor"), cloud=frame).success
    for qos, frame.header.stamp.sec in ((qos_profile_sensor_data, 2_000_000_000), (5, 3), (qos_profile_sensor_data, 0)):
        driver = running.node.create_publisher(PointCloud2, "points", qos)
        assert labels_of(running.label(frame, driver)).any()
        running.node.destroy_publisher(driver)


def test_min_confidence_is_live(running, small):
    frame = camera_message(colourless(small))
    assert running.teach("chair", small.mask("chair"), cloud=frame).success
    every = labels_of(running.label(frame)) > 0
    assert not running.set(min_confidence=1.5).successful and running.set(min_confidence=0.9).successful
    strict = read_fields(running.label(frame))
    assert running.set(min_confidence=0).successful
    assert strict["confidence"][strict["label"] > 0].min() >= 0.9 and (strict["label"] > 0).sum() < every.sum()


def test_two_nodes_and_several_clients_under_full_load(running, robot, small):
    frame, mask = camera_message(colourless(small)), as_bytes(small.mask("floor"))
    robot.home = running.home
    assert robot.start().teach("theirs", small.mask("chair"), cloud=frame).success
    running.label(frame)
    executor, asked = SingleThreadedExecutor(), []
    timer = running.node.create_timer(0.005, lambda: running.camera.publish(frame))
    for number in range(3):
        executor.add_node(client := rclpy.create_node(f"client{number}", namespace=running.namespace))
        teacher, asker = client.create_client(AddSupport, "add_support"), client.create_client(Segment, "segment")
        running.wait_for(teacher.service_is_ready)
        running.wait_for(asker.service_is_ready)
        asked += [
            teacher.call_async(AddSupport.Request(class_name=f"{number} {i}", mask=mask, sensor=FRAME))
            for i in range(3)
        ]
        asked += [asker.call_async(request) for request in (Segment.Request(), Segment.Request(cloud=frame))]
    running.wait_for(lambda: executor.spin_once(0) or all(future.done() for future in asked))
    running.node.destroy_timer(timer)
    assert all(future.result().success for future in asked)
    assert len(running.supports()) == 9 and running.call(Trigger, "clear_supports").success
    assert [s.class_name for s in robot.supports()] == ["theirs"] and not robot.labelled
    for client in executor.get_nodes():
        client.destroy_node()
    fates = ("published", "dropped", "rejected", "unwanted")
    running.wait_for(lambda: int(running.values["received"]) == sum(int(running.values[key]) for key in fates))
