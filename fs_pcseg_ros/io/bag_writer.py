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
from .bags import CLOUD, TRANSFORMS, Recorded, message_types
from .frames import is_static
from .pointcloud2 import LABELLED_FIELDS, pack_labelled

TOPIC = "/labelled_points"


def write_bag(path: Path, clouds: Iterable[tuple[Recorded, Cloud, Segmentation]], tf: Iterable[Recorded]) -> None:
    """`.bag` is ROS 1's format and `.mcap` one ROS 2 file. Any other name becomes a rosbag2 folder in sqlite3."""
    suffix = path.suffix.lower()
    encoding = "ros1" if suffix == ".bag" else "cdr"
    types = message_types(encoding)
    serialise = types.serialize_ros1 if encoding == "ros1" else types.serialize_cdr
    labelled = (Recorded(TOPIC, r.time, _cloud(types, r.message, cloud, result)) for r, cloud, result in clouds)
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
    unset, kept = QosTime(0, 0), (QosHistory.KEEP_LAST, 100, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL)
    return {"offered_qos_profiles": [Qos(*kept, unset, unset, QosLiveliness.AUTOMATIC, unset, False)]}


def _header(types: Any, source: Any) -> Any:
    """ROS 1's has a `seq`, and ROS 2's frames have no leading slash."""
    header = types.types["std_msgs/msg/Header"]
    sequence = {"seq": 0} if "seq" in header.__dataclass_fields__ else {}
    return header(**sequence, stamp=source.stamp, frame_id=source.frame_id.lstrip("/"))


def _cloud(types: Any, source: Any, cloud: Cloud, result: Segmentation) -> Any:
    field, step = types.types["sensor_msgs/msg/PointField"], 4 * len(LABELLED_FIELDS)
    fields = [field(name, 4 * i, datatype, 1) for i, (name, datatype) in enumerate(LABELLED_FIELDS)]
    data = np.frombuffer(pack_labelled(cloud, result, array("B")), np.uint8)
    header = _header(types, source.header)
    return types.types[CLOUD](
        header, source.height, source.width, fields, False, step, step * source.width, data, False
    )


def _transforms(types: Any, source: Any) -> Any:
    stamped = types.types["geometry_msgs/msg/TransformStamped"]
    entries = [stamped(_header(types, t.header), t.child_frame_id.lstrip("/"), t.transform) for t in source.transforms]
    return types.types[TRANSFORMS](entries)
