"""Messages from ROS 1 and ROS 2 recordings, with no ROS installed."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from .errors import reading

CLOUD, TRANSFORMS = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage"
_SUFFIXES = (".bag", ".mcap", ".db3")


class Recorded(NamedTuple):
    topic: str
    time: int  # ns, when it was recorded
    message: Any


@dataclass(frozen=True)
class Bag:
    types: dict[str, str]  # by topic
    counts: dict[str, int]
    messages: Callable[[Collection[str]], Iterator[Recorded]]  # of some topics, in the order recorded

    def cloud_topic(self, wanted: str | None) -> str:
        """`wanted` may be left out where the recording has clouds on one topic only."""
        topics = sorted(topic for topic, kind in self.types.items() if kind == CLOUD)
        matching = [topic for topic in topics if wanted is None or topic.lstrip("/") == wanted.lstrip("/")]
        if len(matching) == 1:
            return matching[0]
        asked = "name a topic" if wanted is None else f"no clouds on {wanted}"
        raise InputError(f"{asked}; the PointCloud2 topics are: {', '.join(topics) or 'none'}")


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() if path.is_dir() else path.suffix.lower() in _SUFFIXES


def read_bag(path: str | Path, topic: str | None = None) -> Iterator[Any]:
    """Stream the clouds of a .bag, .mcap or .db3 file or a rosbag2 folder. `pointcloud2.decode` takes each one."""
    with reading(Path(path)), open_bag(Path(path)) as bag:
        yield from (recorded.message for recorded in bag.messages([bag.cloud_topic(topic)]))


def open_bag(path: Path) -> AbstractContextManager[Bag]:
    return (_open_mcap if path.suffix.lower() == ".mcap" else _open_rosbag)(path)


def deserialise(data: bytes, encoding: str = "cdr", kind: str = CLOUD) -> Any:
    """One message from its wire form: `cdr` for ROS 2, or `ros1`."""
    types = message_types(encoding)
    return (types.deserialize_ros1 if encoding == "ros1" else types.deserialize_cdr)(data, kind)


@cache
def message_types(encoding: str) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))  # Noetic's lacks it
    return types


@contextmanager
def _open_rosbag(path: Path) -> Iterator[Bag]:
    from rosbags import rosbag1, rosbag2

    encoding, reader = (
        ("ros1", rosbag1.Reader(path)) if path.suffix.lower() == ".bag" else ("cdr", rosbag2.Reader(path))
    )

    def messages(topics: Collection[str]) -> Iterator[Recorded]:
        chosen = [connection for connection in reader.connections if connection.topic in topics]
        for connection, time, data in reader.messages(chosen) if chosen else ():  # it takes none to mean all
            yield Recorded(connection.topic, time, deserialise(data, encoding, _modern(connection.msgtype)))

    with reader:
        types = {connection.topic: _modern(connection.msgtype) for connection in reader.connections}
        yield Bag(types, {name: topic.msgcount for name, topic in reader.topics.items()}, messages)


@contextmanager
def _open_mcap(path: Path) -> Iterator[Bag]:
    """rosbags refuses an MCAP file that holds ROS 1 messages."""
    from mcap.reader import make_reader

    def messages(topics: Collection[str]) -> Iterator[Recorded]:
        for _, channel, message in reader.iter_messages(topics) if topics else ():
            content = deserialise(message.data, channel.message_encoding, types[channel.topic])
            yield Recorded(channel.topic, message.log_time, content)

    with path.open("rb") as file:
        reader = make_reader(file)
        if (summary := reader.get_summary()) is None:
            raise InputError("the recording has no summary; `mcap recover` rebuilds it")
        channels = [channel for channel in summary.channels.values() if channel.schema_id]
        types = {channel.topic: _modern(summary.schemas[channel.schema_id].name) for channel in channels}
        counted = summary.statistics.channel_message_counts if summary.statistics else None
        counted = counted or Counter(channel.id for _, channel, _ in reader.iter_messages())
        yield Bag(
            types, {topic: sum(counted.get(c.id, 0) for c in channels if c.topic == topic) for topic in types}, messages
        )


def _modern(kind: str) -> str:
    package, *_, name = kind.split("/")
    return TRANSFORMS if name == "tfMessage" else f"{package}/msg/{name}"
