"""A store holds what its robot saw, so it keeps little and shows it to its user alone."""

import stat
from contextlib import closing

import numpy as np
import pytest
from staged_scenes import can, table_with

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.cli.main import main
from fs_pcseg_ros.support.store import Store

BYSTANDER = (255, 0, 255)


@pytest.mark.parametrize("layout", ["rows", "no rows"])
def test_an_example_keeps_nothing_far_from_the_marked_points(layout, tmp_path):
    scene = table_with(can(0, 0))
    xyz, rgb, mask = scene.cloud.xyz.copy(), scene.cloud.rgb.copy(), scene.mask("can")
    xyz[:12, :30] = (-1, -1, 3) + np.random.default_rng(0).normal(0, 0.05, (12, 30, 3))
    rgb[:12, :60] = BYSTANDER  # half of them with depth, and half without
    assert not scene.cloud.valid[:20, :70].any()
    if layout == "no rows":
        xyz, rgb, mask = xyz.reshape(-1, 3), rgb.reshape(-1, 3), mask.ravel()
    cloud = Cloud(xyz, rgb)
    with closing(Segmenter(device="cpu", store=tmp_path)) as segmenter:
        taught = segmenter.teach("can", cloud, mask=mask)
        labels = segmenter.segment(cloud).labels
    assert np.array_equal(taught.mask, mask) and labels[mask].mean() > 0.9

    with closing(Store(tmp_path)) as store:
        example = store.read(taught)
        store.purge()  # which deletes the cached features
    assert np.array_equal(example.cloud.xyz[example.mask], xyz[mask])
    assert example.cloud.valid.sum() == scene.cloud.valid.sum() and not (example.cloud.rgb == BYSTANDER).all(-1).any()
    assert np.array_equal(Segmenter(device="cpu", store=tmp_path).segment(cloud).labels, labels)


def test_stores_caches_and_exports_are_their_users_alone(tmp_path):
    scene = table_with(can(0, 0))
    Segmenter(device="cpu", store=tmp_path / "store").teach("can", Cloud(scene.cloud.xyz), mask=scene.mask("can"))
    assert main(["supports", "export", str(tmp_path / "cans.db"), "--store", str(tmp_path / "store")]) == 0
    modes = {path.name: path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in tmp_path.rglob("*")}
    assert len(modes) > 4 and not any(modes.values())
