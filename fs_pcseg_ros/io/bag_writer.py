"""Labelled clouds as a recording that RViz can show: `/labelled_points`, and the input's TF."""

from array import array
from collections.abc import Iterable
from heapq import merge
from pathlib import Path
from typing import Any

import numpy as np

from ..cloud import Cloud
from ..runtime.staging import staged
from ..segmentation import Segmentation
from .bag_poses import is_static
from .bags import CLOUD, TRANSFORMS, Recorded, message_types
from .pointcloud2 import LABELLED_FIELDS, pack_labelled

TOPIC = "/labelled_points"


def write_bag(path: Path, clouds: Iterable[tuple[Recorded, Cloud, Segmentation]], tf: Iterable[Recorded]) -> None:
    """`.bag` is ROS 1's format and `.mcap` one ROS 2 file. Any other name becomes a rosbag2 folder in sqlite3."""
    suffix = path.suffix.lower()
    encoding = "ros1" if suffix == ".bag" else "cdr"
    types = message_types(encoding)
    serialise = types.serialize_ros1 if encoding == "ros1" else types.serialize_cdr
    labelled = (
        Recorded(TOPIC, source.time, _cloud(types, source.message, cloud, result)) for source, cloud, result in clouds
    )
    transforms = (recorded._replace(message=_transforms(types, recorded.message)) for recorded in tf)
    with staged(path) as partial:
        folder = partial.with_name("bag") if suffix == ".mcap" else partial
        connections = {}
        with _writer(folder, suffix) as writer:
            for topic, time, message in merge(transforms, labelled, key=lambda recorded: recorded.time):
                kind = CLOUD if topic == TOPIC else TRANSFORMS
                if topic not in connections:
                    latched = _latching(encoding) if is_static(topic) else {}
                    connections[topic] = writer.add_connection(topic, kind, typestore=types, **latched)
                writer.write(connections[topic], time, serialise(message, kind))
        if suffix == ".mcap":
            next(folder.glob("*.mcap")).rename(partial)


def _writer(path: Path, suffix: str) -> Any:
    from rosbags import rosbag1, rosbag2

    if suffix == ".bag":
        return rosbag1.Writer(path)
    # Version 8 writes QoS as Humble reads it, and later releases read that too.
    plugin = rosbag2.StoragePlugin.MCAP if suffix == ".mcap" else rosbag2.StoragePlugin.SQLITE3
    return rosbag2.Writer(path, version=8, storage_plugin=plugin)


def _latching(encoding: str) -> dict[str, Any]:
    """RViz hears static transforms only from a publisher that keeps them."""
    from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime

    if encoding == "ros1":
        return {"latching": 1}
    unset = QosTime(0, 0)
    latched = Qos(
        history=QosHistory.KEEP_LAST,
        depth=100,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
    return {"offered_qos_profiles": [latched]}


def _header(types: Any, source: Any) -> Any:
    """A copy of a header for the output. ROS 1 needs a `seq`, and ROS 2 forbids a leading slash in a frame's name."""
    header = types.types["std_msgs/msg/Header"]
    sequence = {"seq": 0} if "seq" in header.__dataclass_fields__ else {}
    return header(**sequence, stamp=source.stamp, frame_id=source.frame_id.lstrip("/"))


def _cloud(types: Any, source: Any, cloud: Cloud, result: Segmentation) -> Any:
    point_field = types.types["sensor_msgs/msg/PointField"]
    fields = [
        point_field(name=name, offset=4 * number, datatype=datatype, count=1)
        for number, (name, datatype) in enumerate(LABELLED_FIELDS)
    ]
    height, width = (1, *cloud.shape)[-2:]
    return types.types[CLOUD](
        header=_header(types, source.header),
        height=height,
        width=width,
        fields=fields,
        is_bigendian=False,
        point_step=4 * len(fields),
        row_step=4 * len(fields) * width,
        data=np.frombuffer(pack_labelled(cloud, result, array("B")), np.uint8),
        is_dense=False,
    )


def _transforms(types: Any, source: Any) -> Any:
    stamped = types.types["geometry_msgs/msg/TransformStamped"]
    entries = [stamped(_header(types, t.header), t.child_frame_id.lstrip("/"), t.transform) for t in source.transforms]
    return types.types[TRANSFORMS](entries)
