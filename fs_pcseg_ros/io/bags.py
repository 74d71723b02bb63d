"""Messages from ROS 1 and ROS 2 recordings, with no ROS installed."""

import logging
import re
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from .bag_storage import EmptyStorageError, Storage, open_storage
from .errors import reading
from .folders import holds_clouds, natural_order
from .transform_tree import nanoseconds

CLOUD = "sensor_msgs/msg/PointCloud2"
TRANSFORMS = "tf2_msgs/msg/TFMessage"

_STORAGE_NAME = re.compile(r"(?P<stem>[^.].*?)(?P<number>_\d+)?(\.bag(\.active)?|\.(mcap|db3)(\.zstd)?)", re.IGNORECASE)
_ROS1_DATE = re.compile(r"\d{4}(-\d\d){5}")  # `rosbag record --split` dates each part.
_ZSTD_SIGNATURE = b"\x28\xb5\x2f\xfd"
_RAW_LIDAR = re.compile(r"packet|velodynescan|pandarscan|custommsg", re.IGNORECASE)
_MOST_TOPICS_LISTED = 12

_log = logging.getLogger(__name__)


class Recorded(NamedTuple):
    """A message, and where and when it was recorded."""

    topic: str
    time: int  # ns
    message: Any

    @property
    def stamp(self) -> int:
        """The header's stamp in ns, or the time of recording if the driver left the stamp at zero."""
        return nanoseconds(self.message.header.stamp) or self.time


class Bag:
    """A recording: one file, or a folder of its parts."""

    def __init__(self, path: Path) -> None:
        self._scratch = tempfile.mkdtemp(prefix="fs_pcseg_bag_")  # for decompressed copies
        weakref.finalize(self, shutil.rmtree, self._scratch, ignore_errors=True)
        files = _parts(path) if path.is_dir() else [path]
        self._storages: list[Storage] = []
        for file in files:
            self._add_part(file)
        self.types: dict[str, str] = {}  # by topic
        self.counts: Counter[str] = Counter()
        for storage in self._storages:
            for channel, count in storage.counts.items():
                readable = channel.encoding in ("cdr", "ros1")
                self.types[channel.topic] = _ros2_name(channel.kind) if readable else f"{channel.encoding} messages"
                self.counts[channel.topic] += count

    def _add_part(self, file: Path) -> None:
        try:
            self._storages.append(open_storage(file, Path(self._scratch)))
        except EmptyStorageError as error:
            if not self._storages:
                raise
            _log.warning("%s: %s", file.parent, error)  # The recorder had only just begun this part.

    def topics_of(self, *kinds: str) -> list[str]:
        """The topics that have messages of one of these types."""
        return sorted(topic for topic, kind in self.types.items() if kind in kinds and self.counts[topic])

    def messages(self, topics: Collection[str]) -> Iterator[Recorded]:
        """The messages of these topics, in the order in which they were recorded."""
        for storage in self._storages if topics else ():
            for channel, time, data in storage.messages(topics):
                if channel.encoding == "cdr" and data[:4] == _ZSTD_SIGNATURE:  # rosbag2 can compress each message.
                    import zstandard

                    data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                yield Recorded(channel.topic, time, deserialise(data, channel.encoding, _ros2_name(channel.kind)))

    def choose_topic(self, wanted: str | None, depth_topics: Collection[str] = ()) -> str:
        """The PointCloud2 topic that `wanted` names. If it is None, the only such topic, or the only depth topic."""
        clouds = self.topics_of(CLOUD)
        matching = [topic for topic in clouds or depth_topics if wanted is None or same_topic(topic, wanted)]
        if len(matching) == 1:
            return matching[0]
        offers = [
            f"the {kind} topics are: {', '.join(topics)}"
            for kind, topics in (("PointCloud2", clouds), ("depth image", depth_topics))
            if topics
        ]
        if offers:
            raise InputError("; ".join(["name a topic" if wanted is None else f"no clouds on {wanted}", *offers]))
        raise InputError(f"it has no point clouds and no depth images; {self._what_it_has()}")

    def _what_it_has(self) -> str:
        raw = [topic for topic, kind in self.types.items() if _RAW_LIDAR.search(kind)]
        if raw:
            return f"{raw[0]} is a lidar's raw data, so play it through the lidar's driver and record the PointCloud2"
        listed = [f"{topic} ({self.counts[topic]} {kind})" for topic, kind in sorted(self.types.items())]
        more = ["..."] * (len(listed) > _MOST_TOPICS_LISTED)
        return f"its topics are: {', '.join(listed[:_MOST_TOPICS_LISTED] + more) or 'none'}"


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return bool(_STORAGE_NAME.fullmatch(path.name))
    return bool(_listed_parts(path) or (_storage_files(path) and not holds_clouds(path)))


def same_topic(first: str, second: str) -> bool:
    return first.lstrip("/") == second.lstrip("/")


def read_bag(path: str | Path, topic: str | None = None) -> Iterator[Any]:
    """Stream the clouds of a .bag, .mcap or .db3 file or a rosbag2 folder. `pointcloud2.decode` takes each one."""
    with reading(Path(path)):
        bag = Bag(Path(path))
        yield from (recorded.message for recorded in bag.messages([bag.choose_topic(topic)]))


def deserialise(data: bytes, encoding: str = "cdr", kind: str = CLOUD) -> Any:
    """One message from its wire form: `cdr` for ROS 2, or `ros1`."""
    types = message_types(encoding)
    return (types.deserialize_ros1 if encoding == "ros1" else types.deserialize_cdr)(data, kind)


@cache
def message_types(encoding: str) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))  # Noetic's lacks it.
    return types


def _parts(folder: Path) -> list[Path]:
    """The files of the recording in a folder: those that its metadata lists, or else all that are there."""
    present = _storage_files(folder)
    by_name = {file.name.removesuffix(".zstd"): file for file in reversed(present)}  # A plain copy goes first.
    listed = [name.removesuffix(".zstd") for name in _listed_parts(folder)]
    missing = [name for name in listed if name not in by_name]
    if listed and not missing:
        return [by_name[name] for name in listed]
    if missing and len(by_name) != len(listed):  # If the numbers agree, the files were only renamed.
        raise InputError(f"metadata.yaml lists {missing[0]}, which is missing; `ros2 bag reindex` lists what is left")
    files = sorted(by_name.values(), key=natural_order)
    names = [match for file in files if (match := _STORAGE_NAME.fullmatch(file.name))]
    stems = {_ROS1_DATE.sub("", name["stem"]) for name in names}
    numbered_parts = len(stems) == 1 and all(name["number"] for name in names)
    if len(files) != 1 and not numbered_parts:
        raise InputError(f"it must hold one recording, and holds: {', '.join(file.name for file in files) or 'none'}")
    return files


def _storage_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.is_file() and _STORAGE_NAME.fullmatch(file.name))


def _listed_parts(folder: Path) -> list[str]:
    """The file names in metadata.yaml. An interrupted recording has no such file, or a broken one."""
    import yaml

    try:
        metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return [re.split(r"[/\\]", path)[-1] for path in paths]
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError):
        return []


def _ros2_name(kind: str) -> str:
    """ROS 1 leaves `msg` out of a type's name, and has an older type for transforms."""
    package = kind.partition("/")[0]
    name = kind.rpartition("/")[2]
    return TRANSFORMS if name == "tfMessage" else f"{package}/msg/{name}"
