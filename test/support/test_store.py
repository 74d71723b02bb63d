import numpy as np
import pytest
from helpers import colourless
from store_helpers import CLOUD, EXAMPLE, add, example_of, execute

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.support.rows import ARRAYS
from fs_pcseg_ros.support.store import FILE, MAX_CLASSES, MAX_EXAMPLES, Store, StoreError


@pytest.mark.parametrize("name", ["mug", "../up and/over", "椅子", "'; DROP TABLE supports; --"])
def test_an_example_comes_back_whole(name, tmp_path):
    added = add(Store(tmp_path), name)
    reopened = Store(tmp_path)
    assert reopened.supports() == [added]
    example = reopened.read(added)
    assert np.array_equal(example.mask, EXAMPLE.mask)
    assert np.array_equal(example.last_up, EXAMPLE.last_up)
    for array in ARRAYS:
        assert np.array_equal(getattr(example.cloud, array), getattr(CLOUD, array))
    assert [path.name for path in tmp_path.iterdir()] == [FILE]


def test_removals_are_undone_latest_first_and_ids_are_not_reused(tmp_path):
    store = Store(tmp_path)
    mug, cup = add(store, "mug"), add(store, "cup")
    store.remove([mug.id])
    store.remove([cup.id])
    store.remove([])
    new_mug = add(store, "mug")
    assert (new_mug.id, new_mug.class_id) == (3, 3)
    assert [store.restore(), store.restore()] == [[cup.id], [mug.id]]
    with pytest.raises(ValueError, match="no removal"):
        store.restore()
    assert [s.class_id for s in store.supports()] == [new_mug.class_id, cup.class_id, new_mug.class_id]
    assert execute(tmp_path, "SELECT count(*) FROM clouds") == [(1,)]


def test_a_failed_write_changes_nothing(tmp_path):
    store = Store(tmp_path)
    before = [add(store, "mug")]
    execute(tmp_path, "CREATE TRIGGER full BEFORE INSERT ON supports BEGIN SELECT raise(ABORT, 'disk is full'); END")
    with pytest.raises(StoreError, match="disk is full"):
        add(store, "cup")
    assert store.supports() == before
    assert execute(tmp_path, "SELECT name FROM classes") == [("mug",)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: execute(folder, "PRAGMA user_version = 99"), "format 99"),
        (lambda folder: execute(folder, "PRAGMA application_id = 5"), "other program"),
        (lambda folder: (folder / FILE).write_bytes(b"notes" * 999), "not a database"),
    ],
)
def test_a_store_that_cannot_be_understood_is_refused_untouched(spoil, cause, tmp_path):
    add(Store(tmp_path), "mug")
    spoil(tmp_path)
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(StoreError, match=cause):
        Store(tmp_path)
    assert (tmp_path / FILE).read_bytes() == before


def test_a_damaged_example_is_reported_and_kept_and_the_others_load(tmp_path, lesson, caplog):
    add(Store(tmp_path), "mug")
    execute(tmp_path, "UPDATE clouds SET arrays = zeroblob(64)")
    Segmenter(device="cpu", store=tmp_path).add_support("chair", colourless(lesson), lesson.mask("chair"))
    assert list(Segmenter(device="cpu", store=tmp_path).classes.values()) == ["chair"]
    assert "checksum" in caplog.text
    assert len(Store(tmp_path).supports()) == 2


def test_the_limits_refuse_what_would_pass_them_and_change_nothing():
    store = Store(None)
    for number in range(MAX_CLASSES):
        add(store, str(number))
    with pytest.raises(ValueError, match="201 classes, and the limit is 200"):
        add(store, "one more")
    for number in range(MAX_EXAMPLES - MAX_CLASSES):
        last = add(store, str(number % MAX_CLASSES))
    with pytest.raises(ValueError, match="2,001 examples, and the limit is 2,000"):
        store.merge([(last, example_of(5))])
    store.remove([last.id])
    add(store, "0")
    assert len(store.supports()) == MAX_EXAMPLES and store.restore() == [last.id]


def test_a_store_that_is_past_the_limits_still_opens_whole(tmp_path, monkeypatch):
    before = [add(Store(tmp_path), name) for name in "abc"]
    monkeypatch.setattr("fs_pcseg_ros.support.store.MAX_CLASSES", 1)
    store = Store(tmp_path)
    assert store.supports() == before
    store.remove([before[0].id])
    assert store.supports() == before[1:]
