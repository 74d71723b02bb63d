"""The files that hold a recording's messages: ROS 1 bags, and rosbag2's SQLite and MCAP files."""

import logging
import os
import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ..errors import InputError

_MCAP_SIGNATURE = b"\x89MCAP0\r\n"  # It begins every MCAP file, and ends a finished one.
_SQLITE_JOURNALS = ("-wal", "-journal")

_log = logging.getLogger(__name__)


class EmptyStorageError(InputError):
    """The recorder was stopped before it wrote a whole message into this file."""


class Channel(NamedTuple):
    """A topic, with the type and the encoding of its messages."""

    topic: str
    kind: str  # the message type, as the file spells it
    encoding: str  # "cdr" for ROS 2, or "ros1"


class RawMessage(NamedTuple):
    """A message that has not been deserialised."""

    channel: Channel
    time: int  # ns, when it was recorded
    data: bytes


class Storage(Protocol):
    """One file of a recording. It is open only while its messages are being read."""

    counts: Counter[Channel]

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """In the order in which they were recorded."""


def open_storage(path: Path, scratch: Path) -> Storage:
    """`scratch` is an empty folder for any copy that is needed, and must last as long as the storage."""
    if path.stat().st_size < len(_MCAP_SIGNATURE):
        raise EmptyStorageError(f"{path.name} is empty: the recording was cut short before anything was written")
    if path.suffix.lower() == ".zstd":
        import zstandard

        with zstandard.open(path) as compressed, (scratch / path.stem).open("wb") as plain:
            shutil.copyfileobj(compressed, plain)
        path = scratch / path.stem
    if path.suffix.lower() == ".mcap":
        return _Mcap(path)
    return _Sqlite(path, scratch) if path.suffix.lower() == ".db3" else _Ros1(path)


class _Ros1:
    """A ROS 1 bag, read by rosbags."""

    def __init__(self, path: Path) -> None:
        from rosbags.rosbag1 import Reader, ReaderError

        self._path = path
        self.counts: Counter[Channel] = Counter()
        try:
            with Reader(path) as reader:
                for connection in reader.connections:
                    self.counts[self._channel(connection)] += len(reader.indexes[connection.id])
        except ReaderError as error:
            if "index" not in str(error).lower():
                raise
            raise InputError("the bag is unfinished or cut short; `rosbag reindex` recovers it") from error

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        from rosbags.rosbag1 import Reader

        with Reader(self._path) as reader:
            chosen = [connection for connection in reader.connections if connection.topic in topics]
            for connection, time, data in reader.messages(chosen) if chosen else ():  # It takes none to mean all.
                yield RawMessage(self._channel(connection), time, data)

    @staticmethod
    def _channel(connection: Any) -> Channel:
        return Channel(connection.topic, connection.msgtype, "ros1")


class _Sqlite:
    """A rosbag2 database. rosbags would ignore the journal of an interrupted one, and so its latest messages."""

    def __init__(self, path: Path, scratch: Path) -> None:
        journals = [path.with_name(path.name + ending) for ending in _SQLITE_JOURNALS]
        journals = [journal for journal in journals if journal.exists() and journal.stat().st_size]
        if journals:  # Applying a journal changes the database, so it is done to a copy.
            for file in (path, *journals):
                shutil.copyfile(file, scratch / file.name)
            self._uri = (scratch / path.name).as_uri()
        else:
            self._uri = f"{path.absolute().as_uri()}?immutable=1"
        try:
            with closing(sqlite3.connect(self._uri, uri=True)) as database:
                topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
                self._channels = {number: Channel(*channel) for number, *channel in topics}
                counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path.name} is damaged or cut short ({error}); sqlite3's .recover may help") from error
        self.counts: Counter[Channel] = Counter()
        for number, channel in self._channels.items():
            self.counts[channel] += counts.get(number, 0)

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        chosen = ", ".join(str(int(number)) for number, channel in self._channels.items() if channel.topic in topics)
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({chosen}) ORDER BY timestamp"
        with closing(sqlite3.connect(self._uri, uri=True, check_same_thread=False)) as database:
            for number, time, data in database.execute(query):
                yield RawMessage(self._channels[number], time, data)


class _Mcap:
    """An MCAP file, read by the mcap library. rosbags refuses one that is unfinished or holds ROS 1 messages."""

    def __init__(self, path: Path) -> None:
        from mcap.reader import make_reader

        self._path = path
        with path.open("rb") as file:
            reader = make_reader(file)
            file.seek(-len(_MCAP_SIGNATURE), os.SEEK_END)
            finished = file.tell() > 0 and file.read() == _MCAP_SIGNATURE
            summary = reader.get_summary() if finished else None

        self.counts: Counter[Channel] = Counter()
        counted = summary and summary.statistics and summary.statistics.channel_message_counts
        self._indexed = bool(summary and counted and summary.chunk_indexes and summary.channels and summary.schemas)
        if summary and counted and self._indexed:
            for number, channel in summary.channels.items():
                self.counts[self._channel(summary.schemas.get(channel.schema_id), channel)] += counted.get(number, 0)
        else:
            self.counts.update(message.channel for message in self._scan())
        if not finished:
            if not self.counts:
                raise EmptyStorageError(f"{path.name} is cut short inside its first chunk; `mcap recover` may help")
            _log.warning("%s is unfinished; the %d messages before the cut are read", path, self.counts.total())

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        from mcap.reader import make_reader

        if not self._indexed:
            yield from (message for message in self._scan() if message.channel.topic in topics)
            return
        with self._path.open("rb") as file:
            for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages(list(topics)):
                yield RawMessage(self._channel(schema, channel), message.log_time, message.data)

    def _scan(self) -> Iterator[RawMessage]:
        """Every whole message, from the start of the file to wherever it ends."""
        from mcap import records
        from mcap.stream_reader import StreamReader

        schemas = {}
        channels = {}
        with self._path.open("rb") as file:
            try:
                for record in StreamReader(file).records:
                    if isinstance(record, records.Schema):
                        schemas[record.id] = record
                    elif isinstance(record, records.Channel):
                        channels[record.id] = self._channel(schemas.get(record.schema_id), record)
                    elif isinstance(record, records.Message):
                        yield RawMessage(channels[record.channel_id], record.log_time, record.data)
            except Exception:  # A record that is cut short fails in many ways, but always at the end of the file.
                if file.read(1):
                    raise

    @staticmethod
    def _channel(schema: Any, channel: Any) -> Channel:
        return Channel(channel.topic, schema.name if schema else "", channel.message_encoding)
