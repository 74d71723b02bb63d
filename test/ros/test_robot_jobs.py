"""The two jobs of docs/moveit.md and docs/nav2.md, with their parameter files. Without tf2_ros, frames are left out."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Point, TransformStamped, Vector3
from helpers import executable, iou, pointcloud2
from rclpy.qos import qos_profile_sensor_data
from ros_helpers import labels_of, to_rclpy
from sensor_msgs.msg import PointCloud2
from warehouse_helpers import EYE, aisle, best_seen, hall

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.rigid import moved, rigid
from fs_pcseg_ros.io.pointcloud2 import read_fields
from fs_pcseg_ros.msg import ObjectList
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.messages import matrix, point_message, pose_message
from fs_pcseg_ros.scenes.places.shell import build_shell
from fs_pcseg_ros.scenes.sensors import depth_camera, look_at, rosette_lidar
from fs_pcseg_ros.scenes.world import Thing, World

EXAMPLES = Path(__file__).parents[2] / "examples"


def start(robot, example, **changes):
    content = yaml.safe_load((EXAMPLES / example).read_text())
    frames = {"fixed_frame": "", "crop_frame": ""}
    content["/**/fs_pcseg"]["ros__parameters"] |= {"input": "points", **frames, **changes}
    (robot.folder / example).write_text(yaml.safe_dump(content))
    arguments = ["--ros-args", "-r", f"__ns:={robot.namespace}", "--params-file", robot.folder / example]
    return robot.run(executable("segment_node"), *arguments)


def table(mug_at):
    """A frame of a mug and three other things, with a finger of the gripper in its corner; and the mug."""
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


def test_an_arm_is_taught_a_mug_and_reads_its_pose(robot):
    (lesson, _), (query, mug) = table((1.9, 1.95)), table((2.15, 1.9))
    start(robot, "arm.yaml").label(camera_message(lesson.cloud))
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
    """With its driver's padding and extra fields, and (0, 0, 0) for no return."""
    xyz, number = np.nan_to_num(scene.cloud.xyz), np.arange(scene.cloud.size).reshape(scene.cloud.shape)
    columns = {axis: (4 * i, "f4", xyz[..., i]) for i, axis in enumerate("xyz")}
    return to_rclpy(pointcloud2(columns | {"t": (20, "u4", number), "ring": (26, "u2", number >> 10)}, 48), "lidar")


def test_a_base_keeps_people_and_pallets_out_of_its_map(robot, monkeypatch):
    """It also has no network and no image model, as an offline robot with only a lidar needs neither."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(robot.folder / "empty"))
    lesson, query = aisle(0), aisle(1)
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


@pytest.mark.skipif(not find_spec("tf2_ros"), reason="needs tf2_ros")
def test_sparse_sweeps_are_merged_through_tf_while_the_robot_moves(robot):
    from tf2_ros import TransformBroadcaster

    broadcaster, world = TransformBroadcaster(robot.node), hall(0)
    start(robot, "warehouse.yaml", fixed_frame="odom", accumulate_frames=4)

    def sweep(step):
        turn = 0.2 + 0.03 * step
        pose = rigid(EYE + (0.15 * step, 0, -0.6), (0, 0, np.sin(turn), np.cos(turn)))
        scene, parts = rosette_lidar(world, pose, points=12_000)[0], pose_message(pose)
        message, transform = camera_message(Cloud(scene.cloud.xyz)), TransformStamped(child_frame_id=FRAME)
        transform.header.frame_id, transform.transform.rotation = "odom", parts.orientation
        transform.transform.translation = Vector3(x=parts.position.x, y=parts.position.y, z=parts.position.z)
        message.header.stamp.sec = transform.header.stamp.sec = 100 + step
        robot.labelled.clear()

        def send():
            broadcaster.sendTransform(transform)
            robot.camera.publish(message)

        robot.wait_for(lambda: robot.status)
        return scene, robot.wait_for(lambda: [m for m in robot.labelled if m.header == message.header], send)[0]

    for step in range(4):
        scene, _ = sweep(step)
    person = best_seen(scene, "person")
    x, y, _ = np.median(moved(scene.cloud.pose, scene.cloud.xyz[person]), 0).tolist()
    box = {"box_center": Point(x=x, y=y, z=1.05), "box_size": Vector3(x=0.9, y=0.9, z=2.0), "frame_id": "odom"}
    assert robot.teach("person", **box).num_points > 1.8 * person.sum()
    scene, labelled = sweep(4)
    assert labelled.width == 12_000 and iou(labels_of(labelled) > 0, scene.mask("person")) > 0.7
