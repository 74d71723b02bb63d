"""The Fast DDS profiles: what gets through them, where they listen, and what they leave behind."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from fs_pcseg_ros.ros.system import profile
from fs_pcseg_ros.ros.system.profile import profile_environment, receive_buffer_advice
from fs_pcseg_ros.ros.system.shared_memory import remove_orphaned_segments

VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
KILTED_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
DEFAULT_SEGMENT = 512 * 2**10
LARGE_SEGMENT = 64 * 2**20

# A best-effort driver, which sends one cloud of 3.7 MB for each line that it reads.
DRIVER = """
import array, sys, rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2, PointField
rclpy.init()
publisher = rclpy.create_node("driver").create_publisher(PointCloud2, sys.argv[1], qos_profile_sensor_data)
fields = [PointField(name=name, offset=4 * i, datatype=7, count=1) for i, name in enumerate("xyz")]
cloud = PointCloud2(height=480, width=640, point_step=12, fields=fields, data=array.array("B", bytes(480 * 640 * 12)))
for line in sys.stdin:
    cloud.header.stamp.sec = int(line)
    publisher.publish(cloud)
"""


def test_the_profile_yields_to_the_users_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert profile_environment({})
    assert profile_environment({KILTED_VARIABLE: "mine.xml"}) == {}
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert profile_environment({}) == {}


@pytest.mark.parametrize(
    ("rclpy_version", "variable", "name"),
    [
        ("3.3.16", VARIABLE, "large_clouds_localhost.xml"),
        ("7.1.5", VARIABLE, "large_clouds_localhost.xml"),
        ("9.1.2", KILTED_VARIABLE, "large_clouds.xml"),
    ],
)
def test_each_release_gets_the_profile_that_it_understands(monkeypatch, rclpy_version, variable, name):
    monkeypatch.setattr(profile, "version", lambda _: rclpy_version)
    variables = profile_environment({"ROS_LOCALHOST_ONLY": "1"})
    assert {key: Path(path).name for key, path in variables.items()} == {variable: name}


def test_large_best_effort_clouds_get_in_and_out_on_loopback_alone(robot, monkeypatch):
    """The node chooses its own profile. The driver has Fast DDS's default room, and is confined to loopback."""
    if receive_buffer_advice(2 * 480 * 640 * 12):
        pytest.skip("net.core.rmem_max is too low for large best-effort clouds")
    small = robot.folder / "driver.xml"
    small.write_text(Path(os.environ[VARIABLE]).read_text().replace(str(LARGE_SEGMENT), str(DEFAULT_SEGMENT)))
    driver_environment = os.environ | {VARIABLE: str(small), KILTED_VARIABLE: str(small)}
    monkeypatch.delenv(VARIABLE)
    monkeypatch.delenv(KILTED_VARIABLE)
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    robot.start()
    command = [sys.executable, "-c", DRIVER, f"{robot.namespace}/points"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, env=driver_environment, text=True) as driver,
        robot.listening(PointCloud2, "labelled_points", qos_profile_sensor_data) as received,
    ):
        robot.wait_for(lambda: received, lambda: print(1, file=driver.stdin, flush=True))
        for second in range(2, 22):
            print(second, file=driver.stdin, flush=True)
            robot.wait_for(lambda second=second: received[-1].header.stamp.sec == second)  # Each is sent only once.

    assert "Error" not in robot.log  # Fast DDS only logs a profile that it cannot use.
    for process in (psutil.Process(robot.process.pid), psutil.Process()):
        sockets = [connection.laddr for connection in process.net_connections("udp")]
        listening = {address.ip for address in sockets if address.port < 32768}  # Those above it only send.
        assert listening == {"127.0.0.1"}


def test_a_small_socket_buffer_is_named_with_its_cure(tmp_path, monkeypatch):
    monkeypatch.setattr(profile, "_RMEM_MAX", tmp_path / "rmem_max")
    (tmp_path / "rmem_max").write_text("212992\n")
    assert receive_buffer_advice(400_000) == ""
    assert "sysctl -w net.core.rmem_max=33554432" in receive_buffer_advice(6_000_000)


def test_only_large_segments_with_no_owner_are_removed(tmp_path):
    sizes = {"a": LARGE_SEGMENT, "b": LARGE_SEGMENT, "c": DEFAULT_SEGMENT}
    for digit, size in sizes.items():
        (tmp_path / f"fastrtps_{16 * digit}_el").touch()
        with (tmp_path / f"fastrtps_{16 * digit}").open("wb") as segment:
            segment.truncate(size)
    with (tmp_path / f"fastrtps_{16 * 'b'}_el").open() as owner:
        fcntl.flock(owner, fcntl.LOCK_EX)
        remove_orphaned_segments(tmp_path)
    assert sorted(file.name[9] for file in tmp_path.iterdir()) == ["b", "b", "c", "c"]
