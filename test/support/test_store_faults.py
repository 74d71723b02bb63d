"""Crashes, disks and damage. The node's part in them is tested in ros/test_faults.py."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from store_helpers import add, example_of, execute

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.support.example import DamagedExampleError
from fs_pcseg_ros.support.features import ExampleEncoder
from fs_pcseg_ros.support.store import FEATURES, FILE, Store, StoreError

# It says what it is about to remove, and each change once it is made.
CHURN = """
import sys
from pathlib import Path
from fs_pcseg_ros.support.store import Store
from store_helpers import add, example_of
store, name = Store(Path(sys.argv[1])), sys.argv[2]
for number in range(int(sys.argv[3])):
    added = add(store, name, example_of(20_000, number))
    print(f"added {added.id}", flush=True)
    if number % 2:
        print(f"removing {added.id}", flush=True)
        store.remove([added.id])
        print(f"removed {added.id}", flush=True)
"""


def churn(folder, name, count):
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command = [sys.executable, "-c", CHURN, folder, name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"PYTHONPATH": paths})


def said(output, verb):
    return {int(line.split()[1]) for line in output.splitlines() if line.startswith(verb)}


def test_whatever_was_acknowledged_survives_kill_9(tmp_path):
    rng, output = np.random.default_rng(0), ""
    for _ in range(12):
        with churn(tmp_path, "mug", 1000) as process:
            output += process.stdout.readline()
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
            output += process.stdout.read()
        with closing(Store(tmp_path)) as store:
            used, removed = ({s.id for s in store.supports(removed) if store.read(s)} for removed in (False, True))
        assert said(output, "added") - said(output, "removing") <= used
        assert said(output, "removed") <= removed and said(output, "added") <= used | removed
    assert execute(tmp_path, "PRAGMA integrity_check") == [("ok",)]


def test_processes_that_create_and_change_one_store_at_once_lose_nothing(tmp_path):
    processes = [churn(tmp_path, name, 20) for name in ("mug", "cup", "mug")]
    output = "".join(process.communicate()[0] for process in processes)
    assert [process.returncode for process in processes] == [0] * 3 and len(said(output, "added")) == 60
    store = Store(tmp_path)
    assert {s.id for s in store.supports() if store.read(s)} == said(output, "added") - said(output, "removed")
    assert sorted(Counter(s.class_id for s in store.supports()).values()) == [10, 20]
    assert execute(tmp_path, "PRAGMA integrity_check") == [("ok",)]


def test_a_full_disk_fails_the_change_and_the_store_carries_on(tmp_path):
    store = Store(tmp_path)
    before, content = [add(store, "mug")], (tmp_path / FILE).read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(content) + 100_000, limits[1]))
    try:
        with pytest.raises(StoreError, match="disk"):
            add(store, "cup", example_of(300_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert store.supports() == before and (tmp_path / FILE).read_bytes() == content
    assert add(store, "cup").id == 2


def test_a_read_only_store_is_used_and_refuses_changes():
    with tempfile.TemporaryDirectory() as scratch:  # pytest's own folders are closed to other users
        folder, user = Path(scratch), os.geteuid()
        before, content = [add(Store(folder), "mug")], (folder / FILE).read_bytes()
        (folder / FILE).chmod(0o444)
        folder.chmod(0o555)
        os.seteuid(user or 65534)  # root may write anywhere
        try:
            store = Store(folder)
            for change in (lambda: add(store, "cup"), lambda: store.remove([1])):
                with pytest.raises(StoreError, match="readonly"):
                    change()
            assert store.supports() == before and store.read(before[0])
        finally:
            os.seteuid(user)
            folder.chmod(0o755)
        assert (folder / FILE).read_bytes() == content


def test_a_garbled_store_is_refused_or_gives_only_points_that_were_stored(tmp_path):
    examples = [example_of(500, seed) for seed in range(3)]
    with closing(Store(tmp_path)) as store:
        for name, example in zip("abc", examples, strict=True):
            add(store, name, example)
    original, rng, outcomes = np.fromfile(tmp_path / FILE, np.uint8), np.random.default_rng(0), Counter()

    def outcome(store, info):
        try:
            found = store.read(info)
        except DamagedExampleError:
            return "damaged"
        assert store.digest(info) and any(np.array_equal(found.cloud.xyz, e.cloud.xyz) for e in examples)
        return "whole"

    for _ in range(int(os.environ.get("FS_PCSEG_FUZZ", 600))):
        content, count = original.copy(), rng.integers(1, 6)
        content[rng.choice(np.flatnonzero(original), count)] = rng.integers(0, 256, count)
        content = content[: rng.integers(1, len(content))] if rng.random() < 0.05 else content
        content.tofile(tmp_path / FILE)
        try:
            with closing(Store(tmp_path)) as store:
                outcomes.update(outcome(store, info) for info in store.supports())
        except StoreError:
            outcomes["refused"] += 1
        assert (tmp_path / FILE).read_bytes() == content.tobytes()
    assert min(outcomes[kind] for kind in ("damaged", "whole", "refused")) > 20


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE supports SET mask = zeroblob(length(mask)) WHERE id = 1",
        "UPDATE supports SET voxel_size = 'large' WHERE id = 1",
        "UPDATE supports SET cloud = 7 WHERE id = 1",
        "DELETE FROM classes WHERE id = 1",
        "a page",
    ],
)
def test_damage_costs_only_its_own_example_even_if_its_features_are_cached(damage, tmp_path):
    with closing(Segmenter(device="cpu", store=tmp_path, voxel_size=0.2)) as first:
        for seed, name in enumerate(("mug", "cup")):
            example = example_of(3000, seed)
            first.add_support(name, example.cloud, example.mask)
    if damage == "a page":
        content = bytearray((tmp_path / FILE).read_bytes())
        page = content.index(example_of(3000).cloud.xyz[1500].tobytes()) // 4096 * 4096
        content[page : page + 4096] = b"\xff" * 4096
        (tmp_path / FILE).write_bytes(content)
    else:
        execute(tmp_path, damage)
    second = Segmenter(device="cpu", store=tmp_path, voxel_size=0.2)
    assert (list(second.classes.values()), list(second.damaged_supports())) == (["cup"], [1])
    assert execute(tmp_path, "SELECT count(*) FROM supports") == [(2,)]


def test_cached_features_spare_the_encoding_and_are_never_trusted_blindly(tmp_path, monkeypatch):
    example, encoded, encode = example_of(3000), [], ExampleEncoder.at
    first = Segmenter(device="cpu", store=tmp_path, voxel_size=0.1)
    first.add_support("mug", example.cloud, example.mask)
    expected, (cached,) = first.segment(example.cloud).confidence, (tmp_path / FEATURES).iterdir()
    monkeypatch.setattr(ExampleEncoder, "at", lambda *a, **k: (encoded.append(1), encode(*a, **k))[1])

    def encodings_on_opening():
        encoded.clear()
        reopened, count = Segmenter(device="cpu", store=tmp_path, voxel_size=0.1), len(encoded)
        assert np.array_equal(reopened.segment(example.cloud).confidence, expected)
        return count

    assert encodings_on_opening() == 0
    cached.write_bytes(cached.read_bytes()[:-9] + b"\1" * 9)
    assert [encodings_on_opening(), encodings_on_opening()] == [1, 0]
    monkeypatch.setattr("fs_pcseg_ros.support.cache.FEATURES_VERSION", "an upgrade")
    assert encodings_on_opening() == 1
    first.clear_supports()
    Store(tmp_path).purge()
    assert [path.name for path in tmp_path.iterdir()] == [FILE]
