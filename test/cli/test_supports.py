import json
from pathlib import Path

import numpy as np
import pytest

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.support.store import FILE

CLOUDS = np.random.default_rng(0).random((3, 500, 3), np.float32)


@pytest.fixture
def open_store(cli):
    """A segmenter that keeps the default store open, as a node does."""
    segmenter = Segmenter(device="cpu", store="ros/fs_pcseg")
    for name, xyz in zip(("mug", "mug", "7"), CLOUDS, strict=True):
        segmenter.add_support(name, Cloud(xyz), xyz[:, 2] > 0.5)
    yield segmenter
    segmenter.close()


def listed(cli, *options):
    return [(e["id"], e["class_id"], e["class_name"]) for e in json.loads(cli("supports", "list", "--json", *options))]


def test_an_open_segmenter_takes_up_each_change(cli, open_store):
    assert not open_store.refresh() and "| 3       | 7 " in cli("supports")
    for command, classes in [
        (("rename", "mug", "=cup/../к"), {1: "=cup/../к", 2: "7"}),
        (("remove", "7"), {1: "=cup/../к"}),
        (("remove", "--all"), {}),
        (("restore",), {1: "=cup/../к"}),
    ]:
        cli("supports", *command)
        assert open_store.refresh() and open_store.segment(Cloud(CLOUDS[0])).classes == classes
    assert listed(cli, "--removed") == [(3, 2, "7")]


def test_purging_leaves_no_trace_and_frees_no_id(cli, open_store):
    cli("supports", "remove", "7", "--id", 1)
    assert "Deleted 2" in cli("supports", "purge") and "no removal" in cli("supports", "restore", fails=True)
    content = Path("ros/fs_pcseg", FILE).read_bytes()
    assert [any(row.tobytes() in content for row in xyz) for xyz in CLOUDS] == [False, True, False]
    added = open_store.add_support("7", Cloud(CLOUDS[2]))
    assert (added.id, added.class_id) == (4, 3)


def test_exported_classes_label_alike_on_another_robot(cli, open_store):
    assert "2 examples of 'mug'" in cli("supports", "export", "mugs.sqlite3", "mug")
    assert "Added 2" in cli("supports", "--namespace", "/other", "import", "mugs.sqlite3")
    assert "1 example of '7'; 2 were here already" in cli("supports", "import", "ros/fs_pcseg", "--namespace", "other")
    other = Segmenter(device="cpu", store="ros/fs_pcseg/other")
    assert (other.segment(Cloud(CLOUDS[1])).confidence == open_store.segment(Cloud(CLOUDS[1])).confidence).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("remove",), "--all"),
        (("remove", "mug", "cat"), "no class 'cat'"),
        (("rename", "mug", "7"), "already"),
        (("rename", "mug", ""), "blank"),
        (("export", f"ros/fs_pcseg/{FILE}", "--overwrite"), "never overwritten"),
        (("export", "notes.txt"), "--overwrite"),
        (("import", "notes.txt"), "not a database"),
        (("import", "missing"), "missing"),
        (("import", "ros/fs_pcseg"), "itself"),
        (("purge", "--store", "nowhere"), "nothing has been taught"),
    ],
)
def test_a_refusal_changes_nothing(arguments, cause, cli, open_store):
    Path("notes.txt").write_text("not a store, but long enough to be taken for one" * 9)
    assert cause in cli("supports", *arguments, fails=True)
    assert len(listed(cli)) == 3 and not open_store.refresh()
    assert sorted(path.name for path in Path().iterdir()) == ["notes.txt", "ros"]
