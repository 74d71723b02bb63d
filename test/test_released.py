"""Files as released versions wrote them. They must open for ever, so they are never written again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import iou
from safetensors.numpy import load
from safetensors.torch import load_file

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.models import DefaultModel
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.scenes.showroom import circle, showroom
from fs_pcseg_ros.support.store import FILE, Store

RELEASED = Path(__file__).parent / "released"
EXAMPLES = [
    (1, "floor", 1226, False, False),
    (2, "椅子 / chair", 259, False, False),
    (3, "椅子 / chair", 124, True, False),
    (4, "sofa", 155, False, True),
]


@pytest.fixture(params=["format-1", "0.3.0"])
def release(request, tmp_path):
    """The folder of one release's files. Its store is copied to `tmp_path`."""
    shutil.copy(RELEASED / request.param / FILE, tmp_path)
    return RELEASED / request.param


def listed(segmenter):
    return [(s.id, s.class_name, s.num_points, s.negative, s.cut_out) for s in segmenter.list_supports()]


@pytest.mark.parametrize(
    "settings",
    [{}, {"voxel_size": 0.08}, {"model": "protonet", "voxel_size": 0.08}, {"model": "default.safetensors"}],
    ids=["as taught", "another voxel size", "another model", "its own checkpoint"],
)
def test_a_store_opens_whole_and_unchanged(release, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(release)
    segmenter, scene = Segmenter(store=tmp_path, **settings), circle(showroom(0), 0.25, width=64)
    assert listed(segmenter) == EXAMPLES
    assert iou(segmenter.segment(scene.cloud).mask("floor"), scene.mask("floor")) > 0.6
    assert (tmp_path / FILE).read_bytes() == (release / FILE).read_bytes()
    assert [s.class_name for s in segmenter.restore_support()] == ["person"]


def test_the_first_new_example_migrates_a_store_and_loses_nothing(release, tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        rows = db.execute("SELECT id, arrays, mask FROM supports JOIN clouds ON sha256 = cloud ORDER BY id").fetchall()
    with closing(Store(tmp_path)) as store:
        first = store.supports()[0]
        store.add(type(first)(**vars(first) | {"class_name": "tin", "specific": True}), store.read(first))

    with closing(Store(tmp_path)) as store:
        store.restore()
        *old, new = store.supports()
        assert new.specific and not any(info.specific for info in old)
        for info, (number, arrays, mask) in zip(old, rows, strict=True):
            example = store.read(info)
            assert info.id == number and np.packbits(example.mask).tobytes() == mask
            for name, array in load(arrays).items():
                np.testing.assert_array_equal(getattr(example if name == "last_up" else example.cloud, name), array)


def test_a_checkpoint_gives_every_tensor_to_the_model(release):
    path = release / "default.safetensors"
    written = {name: tensor for name, tensor in load_file(path).items() if not name.startswith("background.")}
    torch.testing.assert_close(DefaultModel.network_of(Checkpoint.load(path)).state_dict(), written, rtol=0, atol=0)
