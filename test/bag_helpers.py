"""Recordings, written with rosbags and none of the package's own code, and a result to write into files.

An entry is (second, topic, message). Its message is a description that `write_entries` builds for ROS 1 or ROS 2.
"""

from typing import NamedTuple

import numpy as np
from helpers import packed, pointcloud2
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from fs_pcseg_ros import Segmentation
from fs_pcseg_ros.geometry.rigid import quaternion_of

STORES = {False: get_typestore(Stores.ROS2_JAZZY), True: get_typestore(Stores.ROS1_NOETIC)}
STORES[True].register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))


class Message(NamedTuple):
    kind: str
    values: tuple


def message(kind, *values):
    return Message(kind.replace("/", "/msg/"), values)


def header(second, frame):
    return message("std_msgs/Header", message("builtin_interfaces/Time", int(second), round(second % 1 * 1e9)), frame)


def build(value, ros1):
    if isinstance(value, list):
        return [build(each, ros1) for each in value]
    if not isinstance(value, Message):
        return value
    values = build(list(value.values), ros1)
    if ros1 and value.kind == "std_msgs/msg/Header":
        values = [0, values[0], "/" + values[1]]
    return STORES[ros1].types[value.kind](*values)


def transform_entries(transforms, namespace=""):
    """`transforms` are (second or None for static, parent, child, pose)."""
    entries = []
    for second, parent, child, pose in transforms:
        position = message("geometry_msgs/Vector3", *pose[:3, 3])
        transform = message(
            "geometry_msgs/Transform", position, message("geometry_msgs/Quaternion", *quaternion_of(pose))
        )
        stamped = message("geometry_msgs/TransformStamped", header(second or 0, parent), child, transform)
        topic = namespace + ("/tf" if second else "/tf_static")
        entries.append((second or 1, topic, message("tf2_msgs/TFMessage", [stamped])))
    return entries


def cloud_entries(frames, topic="/camera/points"):
    """`frames` are (second, scene)."""
    entries = []
    for second, scene in frames:
        columns = {axis: (4 * i, "f4", scene.cloud.xyz[..., i]) for i, axis in enumerate("xyz")}
        columns |= {} if scene.cloud.rgb is None else {"rgb": (12, "u4", packed(scene.cloud.rgb))}
        m = pointcloud2(columns | {"label": (16, "u1", scene.category)}, 20)
        fields = [message("sensor_msgs/PointField", f.name, f.offset, f.datatype, 1) for f in m.fields]
        layout = m.height, m.width, fields, False, m.point_step, m.row_step, np.frombuffer(m.data, np.uint8), False
        entries.append((second, topic, message("sensor_msgs/PointCloud2", header(second, "camera"), *layout)))
    return entries


def image_entry(topic, second, pixels, encoding, frame="camera", row_padding=0):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, row_padding)))
    layout = *pixels.shape[:2], encoding, int(pixels.dtype.byteorder == ">"), rows.shape[1], rows.ravel()
    return second, topic, message("sensor_msgs/Image", header(second, frame), *layout)


def compressed_entry(topic, second, data, format, frame="camera"):
    data = np.frombuffer(data, np.uint8)
    return second, topic, message("sensor_msgs/CompressedImage", header(second, frame), format, data)


def info_entry(topic, shape, fx, fy, cx, cy, frame="camera", model="plumb_bob", distortion=(0,) * 5):
    projection = np.array([[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, 0]], float)
    matrices = np.array(distortion, float), projection[:, :3].ravel(), np.eye(3).ravel(), projection.ravel()
    window = message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    return 1, topic, message("sensor_msgs/CameraInfo", header(1, frame), *shape, model, *matrices, 0, 0, window)


def write_entries(path, entries, compression=None):
    """A ROS 1 bag for `.bag`, and otherwise a rosbag2 folder: in MCAP if its name says so, and else in sqlite3."""
    ros1 = path.suffix == ".bag"
    store = STORES[ros1]
    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3
    writer = rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        kinds = {topic: content.kind for _, topic, content in entries}
        connections = {topic: writer.add_connection(topic, kind, typestore=store) for topic, kind in kinds.items()}
        for second, topic, content in sorted(entries, key=lambda entry: entry[0]):
            data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(build(content, ros1), content.kind)
            writer.write(connections[topic], round(second * 1e9), data)
    return path


def record(path, frames=(), transforms=(), topic="/camera/points"):
    return write_entries(path, transform_entries(transforms) + cloud_entries(frames, topic))


def result_for(shape):
    rng = np.random.default_rng(1)
    labels = rng.integers(0, 3, shape).astype(np.int32)
    return Segmentation(labels, rng.random(shape, np.float32), {1: "a", 2: "b"}, instances=labels * 7)
