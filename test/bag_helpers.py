"""Recordings, written with rosbags and mcap and none of the package's own code."""

import numpy as np
from helpers import packed, pointcloud2
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from fs_pcseg_ros.geometry.rigid import quaternion_of

CLOUD, TF = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage"


def record(path, frames=(), transforms=(), topic="/camera/points"):
    """`frames` are (second, scene); `transforms` are (second or None for static, parent, child, pose)."""
    old = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if old else Stores.ROS2_JAZZY)
    if old:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))

    def make(kind, *values):
        return store.types[kind.replace("/", "/msg/")](*values)

    def header(second, frame):
        stamp = make("builtin_interfaces/Time", int(second), round(second % 1 * 1e9))
        return make("std_msgs/Header", *[0] * old, stamp, "/" * old + frame)

    entries = []
    for second, parent, child, pose in transforms:
        parts = make("geometry_msgs/Vector3", *pose[:3, 3]), make("geometry_msgs/Quaternion", *quaternion_of(pose))
        stamped = make(
            "geometry_msgs/TransformStamped",
            header(second or 0, parent),
            child,
            make("geometry_msgs/Transform", *parts),
        )
        entries.append((second or 1, "/tf" if second else "/tf_static", TF, store.types[TF]([stamped])))
    for second, scene in frames:
        columns = {axis: (4 * i, "f4", scene.cloud.xyz[..., i]) for i, axis in enumerate("xyz")}
        columns |= {} if scene.cloud.rgb is None else {"rgb": (12, "u4", packed(scene.cloud.rgb))}
        m = pointcloud2(columns | {"label": (16, "u1", scene.category)}, 20)
        fields = [make("sensor_msgs/PointField", f.name, f.offset, f.datatype, 1) for f in m.fields]
        layout = m.height, m.width, fields, False, m.point_step, m.row_step, np.frombuffer(m.data, np.uint8), False
        entries.append((second, topic, CLOUD, store.types[CLOUD](header(second, "camera"), *layout)))

    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if old else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer:
        kinds = {name: kind for _, name, kind, _ in entries}
        connections = {name: writer.add_connection(name, kind, typestore=store) for name, kind in kinds.items()}
        for second, name, kind, message in sorted(entries, key=lambda entry: entry[0]):
            data = (store.serialize_ros1 if old else store.serialize_cdr)(message, kind)
            writer.write(connections[name], round(second * 1e9), data)
    return path
