"""PointCloud2 messages from ROS 1 and ROS 2 recordings, with no ROS installed."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from .errors import reading

_TYPE = "sensor_msgs/msg/PointCloud2"


def read_bag(path: str | Path, topic: str | None = None) -> Iterator[Any]:
    """Stream the clouds of a .bag, .mcap or .db3 file or a rosbag2 folder. `pointcloud2.decode` takes each one.

    `topic` may be left out where the recording has clouds on one topic only.
    """
    path = Path(path)
    with reading(path):
        yield from (_read_mcap if path.suffix.lower() == ".mcap" else _read_rosbag)(path, topic)


def deserialise(data: bytes, encoding: str = "cdr") -> Any:
    """One message from its wire form: `cdr` for ROS 2, or `ros1`."""
    types = _types(encoding)
    return (types.deserialize_ros1 if encoding == "ros1" else types.deserialize_cdr)(data, _TYPE)


@cache
def _types(encoding: str) -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)


def _read_rosbag(path: Path, topic: str | None) -> Iterator[Any]:
    from rosbags.highlevel import AnyReader

    with AnyReader([path], default_typestore=_types("cdr")) as reader:
        clouds = [connection for connection in reader.connections if connection.msgtype == _TYPE]
        topic = _choose({connection.topic for connection in clouds}, topic)
        for _, _, data in reader.messages([connection for connection in clouds if connection.topic == topic]):
            yield reader.deserialize(data, _TYPE)


def _read_mcap(path: Path, topic: str | None) -> Iterator[Any]:
    """rosbags refuses an MCAP file that holds ROS 1 messages."""
    from mcap.reader import make_reader

    with path.open("rb") as file:
        reader = make_reader(file)
        if (summary := reader.get_summary()) is None:
            raise ValueError("the recording has no summary; `mcap recover` rebuilds it")
        schemas = {key for key, schema in summary.schemas.items() if schema.name in (_TYPE, "sensor_msgs/PointCloud2")}
        topic = _choose({channel.topic for channel in summary.channels.values() if channel.schema_id in schemas}, topic)
        for _, channel, message in reader.iter_messages([topic]):
            yield deserialise(message.data, channel.message_encoding)


def _choose(topics: set[str], wanted: str | None) -> str:
    if wanted is None and len(topics) == 1:
        return next(iter(topics))
    if wanted is not None and wanted in topics:
        return wanted
    asked = "name a topic" if wanted is None else f"no clouds on {wanted}"
    raise ValueError(f"{asked}; the PointCloud2 topics are: {', '.join(sorted(topics)) or 'none'}")
