"""Recordings that are compressed, split, interrupted or damaged."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from bag_helpers import STORES, build, cloud_entries, record, write_entries
from mcap.writer import CompressionType, Writer

from fs_pcseg_ros import Cloud, InputError
from fs_pcseg_ros.io.frames import open_frames

SCENE = SimpleNamespace(cloud=Cloud(np.ones((2, 3, 3), np.float32)), category=np.zeros((2, 3)))
FRAMES = [(second, SCENE) for second in (1, 2, 3)]


def seconds(path):
    return [frame.recorded.time // 10**9 for frame in open_frames(path).read()]


@pytest.mark.parametrize("name", ["sqlite #1?", "mcap"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_a_compressed_bag_is_read_with_its_metadata_or_without(name, compression, tmp_path):
    bag = write_entries(tmp_path / name[:6], cloud_entries(FRAMES), compression).rename(tmp_path / name)
    assert seconds(bag) == [1, 2, 3]
    (bag / "metadata.yaml").write_text("")
    assert seconds(bag) == [1, 2, 3]
    (bag / "metadata.yaml").unlink()
    assert seconds(bag) == seconds(*bag.iterdir()) == [1, 2, 3]


def test_the_parts_of_a_split_recording_are_read_in_order(tmp_path):
    (tmp_path / "drive").mkdir()
    for part in (2, 10):
        record(tmp_path / f"drive/drive_{part}.bag", [(part, SCENE)])
    (tmp_path / "drive/drive_11.bag.active").touch()
    assert seconds(tmp_path / "drive") == [2, 10]
    record(tmp_path / "drive/other.bag", FRAMES)
    with pytest.raises(InputError, match="must hold one recording"):
        seconds(tmp_path / "drive")


def test_a_missing_part_is_named(tmp_path):
    (record(tmp_path / "drive", FRAMES) / "drive.db3").unlink()
    with pytest.raises(InputError, match=r"drive\.db3, which is missing"):
        seconds(tmp_path / "drive")


def test_the_messages_in_an_interrupted_databases_journal_are_read_and_it_is_not_changed(tmp_path):
    record(tmp_path / "live", FRAMES)
    with closing(sqlite3.connect(tmp_path / "live/live.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT 9, topic_id, 4000000000, data FROM messages LIMIT 1")
        shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    before = {path: path.read_bytes() for path in (tmp_path / "crashed").iterdir()}
    assert seconds(tmp_path / "crashed") == [1, 2, 3, 4]
    assert before == {path: path.read_bytes() for path in (tmp_path / "crashed").iterdir()}


@pytest.mark.parametrize(
    "options", [{"use_chunking": False}, {"chunk_size": 1}, {"chunk_size": 1, "compression": CompressionType.NONE}]
)
def test_an_mcap_that_is_cut_anywhere_gives_its_whole_messages(options, tmp_path):
    with (tmp_path / "whole.mcap").open("wb") as file:
        writer = Writer(file, **options)
        writer.start()
        writer.register_channel("/log", "json", writer.register_schema("foxglove.Log", "jsonschema", b"{}"))
        channel = writer.register_channel("/points", "cdr", writer.register_schema("sensor_msgs/PointCloud2", "", b""))
        for second, _, message in cloud_entries(FRAMES):
            data = bytes(STORES[False].serialize_cdr(build(message, False), message.kind))
            writer.add_message(channel, second * 10**9, data, 0)
        writer.finish()
    whole = (tmp_path / "whole.mcap").read_bytes()
    counts = []
    for size in [*range(3, len(whole), 23), len(whole)]:
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        try:
            counts.append(len(seconds(tmp_path / "cut.mcap")))
        except InputError as error:
            assert "cut short" in str(error)
            counts.append(0)
    assert counts == sorted(counts) and set(counts) == {0, 1, 2, 3}


@pytest.mark.parametrize(("name", "cure"), [("old.bag", "rosbag reindex"), ("drive/drive.db3", "cut short")])
def test_a_file_that_cannot_be_read_when_cut_names_the_cure(name, cure, tmp_path):
    record(tmp_path / name.partition("/")[0], FRAMES)
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 3 // 5])
    with pytest.raises(InputError, match=cure):
        seconds(tmp_path / name)
