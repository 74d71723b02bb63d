"""On a GPU, one index out of bounds ends the process's use of it. On a CPU it raises, so these tests would see it."""

from contextlib import suppress

import numpy as np
import pytest

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.scenes.showroom import circle, showroom
from fs_pcseg_ros.stream import Stream


def wild_cloud(rng, good):
    size = rng.choice([1e-30, 1e6, -1e6, 1e12, -3e37, 3e38])
    shape = [(50,), (30, 30), good.shape][rng.integers(3)]
    xyz = size * (1 - rng.choice([0, 1e-3, 1]) * rng.random((*shape, 3)))
    if shape == good.shape:
        xyz = np.where(rng.random((*shape, 1)) < rng.choice([0.01, 0.6]), xyz, good.xyz)
    rgb = rng.integers(0, 256, xyz.shape, np.uint8)
    return Cloud(xyz.astype(np.float32), rgb, pose=good.pose if rng.random() < 0.5 else None)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_a_stream_recovers_from_any_frame(segmenter, seed, monkeypatch):
    monkeypatch.setattr("fs_pcseg_ros.models.default.views.camera.PATCHES", 12)
    monkeypatch.setattr("fs_pcseg_ros.models.default.views.scan.PATCHES", 2)
    scene, rng = circle(showroom(0), 0.25, width=96), np.random.default_rng(seed)
    good = scene.cloud
    segmenter.teach("sofa", good, mask=scene.mask("sofa"))
    stream = Stream(segmenter, "camera", key_frames="all")
    labelled = np.count_nonzero(stream.segment(good)[0].labels)
    for _ in range(16):
        with suppress(InputError):
            result, _ = stream.segment(wild_cloud(rng, good))
            assert np.isfinite(result.confidence).all()
        assert np.count_nonzero(stream.segment(good)[0].labels) > labelled / 2
