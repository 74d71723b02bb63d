"""The installed node as a process, and a client of it."""

import itertools
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped, Transform, TransformStamped, Vector3
from helpers import executable
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from fs_pcseg_ros.io.pointcloud2 import read_fields
from fs_pcseg_ros.ros.messages import as_bytes, point_message, pose_message
from fs_pcseg_ros.ros.parameters import Settings
from fs_pcseg_ros.srv import AddSupport, ListSupports

PATIENCE = 90
_numbers = itertools.count(1)


def to_rclpy(message, frame_id):
    layout = {name: getattr(message, name) for name in ("height", "width", "point_step", "row_step", "is_bigendian")}
    fields = [PointField(name=f.name, offset=f.offset, datatype=f.datatype, count=f.count) for f in message.fields]
    converted = PointCloud2(**layout, fields=fields, data=as_bytes(np.frombuffer(message.data, np.uint8)))
    converted.header.frame_id = frame_id
    return converted


def labels_of(message):
    return read_fields(message)["label"]


def values_of(status):
    return {pair.key: pair.value for pair in status.values}


class Robot:
    """Runs a node in a namespace of its own, and plays its sensors, its operator and its consumers."""

    def __init__(self, folder):
        self.namespace = f"/robot{os.getpid()}_{next(_numbers)}"  # Two test runs at once may share a DDS domain.
        self.folder = self.home = folder
        self.process = None
        self.changed_parameters = {}
        self._log_start = 0
        self._connect()

    def _connect(self):
        self.node = rclpy.create_node("client", namespace=self.namespace)
        self.companions = []  # Further nodes that live as long as the client does.
        self.labelled = []
        self.status = None  # The node's latest status.
        self.sensor_statuses = []
        self._clients = {}
        self._mice = {}
        self.camera = self.node.create_publisher(PointCloud2, "points", 5)
        self.subscribe()
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_status, 10)

    def _disconnect(self):
        for node in (self.node, *self.companions):
            node.destroy_node()

    def subscribe(self):
        self.subscription = self.node.create_subscription(PointCloud2, "labelled_points", self.labelled.append, 50)

    @contextmanager
    def listening(self, kind, topic, qos=50):
        """Yield a list that the topic's messages are added to."""
        received = []
        subscription = self.node.create_subscription(kind, topic, received.append, qos)
        try:
            self.wait_for(subscription.get_publisher_count)
            self.pause(0.2)  # for the node to learn of it too
            yield received
        finally:
            self.node.destroy_subscription(subscription)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() > end)

    def set(self, **values):
        changes = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.call(SetParametersAtomically, "fs_pcseg/set_parameters_atomically", parameters=changes).result

    def change_state(self, *transitions):
        for label in transitions:
            assert self.call(ChangeState, "fs_pcseg/change_state", transition=Transition(label=label)).success, self.log

    def reconfigure(self, **parameters):
        """Make the node and its client as good as new but for the store, which is far quicker than a new process."""
        self.change_state("deactivate", "cleanup")
        self._disconnect()
        self._log_start += len(self.log)
        self._connect()
        defaults = {name: value for name, value in asdict(Settings()).items() if name != "allow_repointing"}
        self.status = DiagnosticStatus()  # The node is known to be up, so there is no need to wait for its status.
        outcome = self.set(**defaults | parameters)
        assert outcome.successful, outcome.reason
        self.changed_parameters = parameters
        self.change_state("configure", "activate")
        self.status = None
        return self

    def click(self, xyz, frame_id, topic="clicked_point"):
        """Click as RViz does, with the time of the click as the stamp."""
        if topic not in self._mice:
            self._mice[topic] = self.node.create_publisher(PointStamped, topic, 5)
            self.wait_for(self._mice[topic].get_subscription_count)
            self.pause(0.3)
        header = Header(stamp=self.node.get_clock().now().to_msg(), frame_id=frame_id)
        self._mice[topic].publish(PointStamped(header=header, point=point_message(np.array(xyz, float))))

    def start(self, **parameters):
        options = [a for name, value in parameters.items() for a in ("-p", f"{name}:={value}")]
        return self.run(executable("segment_node"), "--ros-args", "-r", f"__ns:={self.namespace}", *options)

    def run(self, *command):
        self.status = None
        self._log_start = 0
        with (self.folder / "log.txt").open("w") as log:
            environment = os.environ | {"ROS_HOME": str(self.home)}
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment, start_new_session=True)
        return self

    def stop(self, how=signal.SIGINT):
        """Send a signal as a terminal does, to the whole process group. Return the exit status."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, how)
        for client in self._clients.values():
            self.node.destroy_client(client)
        self._clients = {}
        return self.process.wait(PATIENCE)

    def close(self):
        if self.process:
            self.stop()
        self._disconnect()

    @property
    def log(self):
        return (self.folder / "log.txt").read_text()[self._log_start :]

    @property
    def values(self):
        return values_of(self.status) if self.status else {}

    def wait_for(self, condition, meanwhile=None):
        """`meanwhile` is called every two seconds."""
        deadline, due = time.monotonic() + PATIENCE, 0
        while not (outcome := condition()):
            assert time.monotonic() < deadline, f"timed out; the node said:\n{self.log}"
            assert self.process.poll() is None, f"the node has exited:\n{self.log}"
            if meanwhile and time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + 2
            rclpy.spin_once(self.node, timeout_sec=0.05)
        return outcome

    def ask(self, kind, name, /, **fields):
        self.wait_for(lambda: self.status)
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.wait_for(self._clients[name].service_is_ready)
        return self._clients[name].call_async(kind.Request(**fields))

    def call(self, kind, name, /, **fields):
        future = self.ask(kind, name, **fields)
        self.wait_for(future.done)
        return future.result()

    def teach(self, name, mask=None, **fields):
        if mask is not None:
            fields["mask"] = as_bytes(mask)
        return self.call(AddSupport, "add_support", class_name=name, **fields)

    def supports(self):
        return self.call(ListSupports, "list_supports").supports

    def label(self, message, publisher=None):
        """Publish until the answer comes: a frame sent before discovery is complete is lost."""
        self.wait_for(lambda: self.status)
        message.header.stamp.nanosec = next(_numbers)
        self.labelled.clear()
        return self.wait_for(
            lambda: next((m for m in self.labelled if m.header == message.header), None),
            lambda: (publisher or self.camera).publish(message),
        )

    def _note_status(self, report):
        if report.status[0].name.startswith(f"{self.namespace}/"):
            self.status, *self.sensor_statuses = report.status


class Tf:
    """Broadcasts transforms in a robot's namespace, where no other test's node hears them."""

    def __init__(self, robot):
        import tf2_ros

        self._node = rclpy.create_node(
            "tf", namespace=robot.namespace, cli_args=["--ros-args", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
        )
        robot.companions.append(self._node)
        self._static = tf2_ros.StaticTransformBroadcaster(self._node)
        self._moving = tf2_ros.TransformBroadcaster(self._node)

    def static(self, parent, child, pose):
        self._static.sendTransform(self._transform(parent, child, pose))

    def moving(self, parent, child, pose):
        """Send the pose as it is now."""
        self._moving.sendTransform(self._transform(parent, child, pose))

    def _transform(self, parent, child, pose):
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=parent)
        parts = pose_message(pose)
        shift = Vector3(x=parts.position.x, y=parts.position.y, z=parts.position.z)
        transform = Transform(translation=shift, rotation=parts.orientation)
        return TransformStamped(header=header, child_frame_id=child, transform=transform)
