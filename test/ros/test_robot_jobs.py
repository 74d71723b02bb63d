"""The two jobs of docs/moveit.md and docs/nav2.md, with the files in examples/."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Vector3
from helpers import colourless, executable, pointcloud2
from rclpy.qos import qos_profile_sensor_data
from ros_helpers import Tf, to_rclpy
from sensor_msgs.msg import PointCloud2
from warehouse_helpers import EYE, aisle, best_seen

from fs_pcseg_ros.geometry.rigid import moved, rigid
from fs_pcseg_ros.io.pointcloud2 import read_fields
from fs_pcseg_ros.msg import ObjectList
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.messages import matrix, point_message
from fs_pcseg_ros.scenes.places.shell import build_shell
from fs_pcseg_ros.scenes.sensors import depth_camera, look_at
from fs_pcseg_ros.scenes.world import Thing, World

EXAMPLES = Path(__file__).parents[2] / "examples"


def start(robot, example):
    """Start the node with an example's parameters, and with the robot's camera as its input."""
    arguments = ["--ros-args", "-r", f"__ns:={robot.namespace}", "--params-file", EXAMPLES / example]
    return robot.run(executable("segment_node"), *arguments, "-r", f"{settings(example)['input']}:=points")


def settings(example):
    return yaml.safe_load((EXAMPLES / example).read_text())["/**/fs_pcseg"]["ros__parameters"]


def run_script(robot, frame, script, *arguments):
    """Run one of the example clients while frames flow, and return what it prints."""
    command = [sys.executable, EXAMPLES / script, *arguments, "--ros-args", "-r", f"__ns:={robot.namespace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        try:
            robot.wait_for(lambda: client.poll() is not None, lambda: robot.camera.publish(frame))
        finally:
            client.kill()
        return client.stdout.read()


def table(mug_at):
    """Return a frame of a mug and three other things, with a finger of the gripper in its corner, and the mug."""
    world = World(np.random.default_rng(4), (4, 4, 2.6))
    build_shell(world, "stone", windows=0, columns=0)
    kit = world.kit()
    kit.paint("wood")
    kit.box((1.0, 0.8, 0.04), (2, 2, 0.71))
    world.add(Thing.of("table", kit.solids))
    mug = world.add(world.make("mug").moved((*mug_at, 0.75)))
    for name, at in (("packet", (1.75, 2.2)), ("fruit", (2.25, 2.2)), ("book", (2.0, 2.25))):
        world.add(world.make(name).moved((*at, 0.75), 0.5))
    scene = depth_camera(world, look_at(np.array([2, 1.35, 1.25]), np.array([2, 2, 0.75])), 320)
    scene.cloud.xyz[180:, :70] *= 0.12 / scene.cloud.xyz[180:, :70, 2:]
    return scene, mug


def test_an_arm_is_taught_a_mug_and_reads_its_pose(configured):
    lesson, _ = table((1.9, 1.95))
    query, mug = table((2.15, 1.9))
    robot = configured(**settings("arm.yaml") | {"input": "points"})
    Tf(robot).static("base_link", FRAME, lesson.cloud.pose)
    robot.label(camera_message(lesson.cloud))
    points = lesson.cloud.xyz[lesson.mask("mug")]
    assert robot.teach("mug", clicks=[point_message(points[3 * len(points) // 4])]).success
    with robot.listening(ObjectList, "objects") as lists:
        labelled = robot.label(camera_message(query.cloud))
        found = robot.wait_for(lambda: lists)[-1].objects[0]
    pose = query.cloud.pose @ matrix(found.pose.position, found.pose.orientation)
    assert np.linalg.norm(pose[:3, 3] - mug.centre) < 0.015 and pose[2, 2] > 0.99
    assert found.size.z == pytest.approx(mug.size[2], abs=0.02)
    finger = read_fields(labelled)
    assert not finger["confidence"][180:, :70].any() and np.nanmax(finger["z"][180:, :70]) == pytest.approx(0.12)


def ouster(scene):
    """Return the scene as an Ouster's message: with its driver's padding and fields, and zeros for no return."""
    xyz, number = np.nan_to_num(scene.cloud.xyz), np.arange(scene.cloud.size).reshape(scene.cloud.shape)
    columns = {axis: (4 * i, "f4", xyz[..., i]) for i, axis in enumerate("xyz")}
    return to_rclpy(pointcloud2(columns | {"t": (20, "u4", number), "ring": (26, "u2", number >> 10)}, 48), "lidar")


def test_a_base_keeps_people_and_pallets_out_of_its_map(robot, monkeypatch):
    """It also has no network and no image model, as an offline robot with only a lidar needs neither."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(robot.folder / "empty"))
    lesson, query = aisle(0), aisle(1)
    tf = Tf(robot)
    tf.static("odom", "base_link", rigid((*EYE[:2], 0), (0, 0, 0, 1)))
    tf.static("base_link", "lidar", rigid((-EYE[0], -EYE[1], 0), (0, 0, 0, 1)) @ query.cloud.pose)
    start(robot, "warehouse.yaml")
    sweep = ouster(query)
    with (
        robot.listening(PointCloud2, "remaining_points", qos_profile_sensor_data) as remaining,
        robot.listening(PointCloud2, "selected_points") as selected,
    ):

        def split():
            header = robot.label(sweep).header
            return [robot.wait_for(lambda p=p: [m for m in p if m.header == header])[0] for p in (remaining, selected)]

        everything, nothing = split()
        assert (everything.data, everything.height, nothing.width) == (sweep.data, 64, 0)
        robot.wait_for(lambda: "not taught: person, pallet" in robot.status.message)

        robot.label(ouster(lesson))
        for name in ("person", "pallet"):
            points = lesson.cloud.xyz[best_seen(lesson, name)]
            low, high = points.min(0) + (0, 0, 0.03), points.max(0)
            x, y, z = (high - low + 0.01).tolist()
            assert robot.teach(
                name, box_center=point_message((low + high) / 2), box_size=Vector3(x=x, y=y, z=z)
            ).success
        rest, taken = split()
        numbers = [read_fields(part)["t"] for part in (rest, taken)]
        assert sorted(np.concatenate(numbers)) == list(range(query.cloud.size)) and rest.fields == sweep.fields
        assert bytes(rest.data) == np.frombuffer(sweep.data, "V48")[numbers[0]].tobytes()
        gone = np.isin(np.arange(query.cloud.size), numbers[1]).reshape(query.cloud.shape)
        assert all(gone[query.mask(name)].mean() > 0.6 for name in ("person", "pallet"))
        assert gone[query.mask("wall") | query.mask("floor")].mean() < 0.01

        assert robot.set(filter_classes=["pallet"]).successful
        assert 0 < split()[1].width < taken.width


def test_the_costmap_never_clears_what_it_cannot_mark_again():
    costmaps = yaml.safe_load((EXAMPLES / "nav2_costmaps.yaml").read_text())
    assert list(costmaps) == ["global_costmap"]  # The user's local costmap stays as it is.
    parameters = costmaps["global_costmap"]["global_costmap"]["ros__parameters"]
    (layer,) = (parameters[name] for name in parameters["plugins"] if name in parameters)
    sources = [layer[name] for name in layer["observation_sources"].split()]
    (marking,) = (source for source in sources if source["marking"])
    (clearing,) = (source for source in sources if source["clearing"])
    assert layer["plugin"] == "nav2_costmap_2d::VoxelLayer"  # It alone keeps what a ray passes over.
    assert layer["origin_z"] + layer["z_voxels"] * layer["z_resolution"] >= marking["max_obstacle_height"]
    assert clearing["raytrace_min_range"] >= marking["obstacle_min_range"]
    assert clearing["topic"] == settings("warehouse.yaml")["input"]


def test_the_octomap_reads_the_camera_itself():
    sensors = yaml.safe_load((EXAMPLES / "sensors_3d.yaml").read_text())
    assert [sensors[name]["point_cloud_topic"] for name in sensors["sensors"]] == [settings("arm.yaml")["input"]]


def test_the_example_client(running, lesson):
    pytest.importorskip("sensor_msgs_py")
    frame = camera_message(colourless(lesson))
    assert running.teach("person", lesson.mask("person"), cloud=frame, exhaustive=True).success
    where, points = run_script(running, frame, "client.py", "person").splitlines()
    assert where.endswith(FRAME) and int(points.split()[0]) == pytest.approx(lesson.mask("person").sum(), rel=0.3)


def test_the_nearest_object_becomes_moveits_target(running, lesson):
    collision_object = pytest.importorskip("moveit_msgs.msg").CollisionObject
    frame = camera_message(colourless(lesson))
    assert running.teach("person", lesson.mask("person"), cloud=frame, exhaustive=True).success
    received = []
    running.node.create_subscription(collision_object, "collision_object", received.append, 1)
    run_script(running, frame, "moveit_target.py", "person")
    (target,) = running.wait_for(lambda: received)
    inside = moved(np.linalg.inv(matrix(target.pose.position, target.pose.orientation)), lesson.cloud.xyz)
    inside = (np.abs(inside) < np.array(target.primitives[0].dimensions) / 2 + 0.03).all(-1)
    assert target.header.frame_id == FRAME and inside[lesson.mask("person")].mean() > 0.9
