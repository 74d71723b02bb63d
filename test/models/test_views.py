import numpy as np
import pytest
import torch
from helpers import prepared

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.models.default.views import BATCH, scan, take_views
from fs_pcseg_ros.scenes import generate


@pytest.mark.parametrize("kind", ["organised", "unorganised", "upside down", "scan", "large scan"])
def test_a_voxel_has_its_own_colour_where_the_pictures_show_it(kind, lesson, monkeypatch):
    monkeypatch.setattr(scan, "AREA", 20_000 if kind == "large scan" else 10**6)
    frame = lesson.cloud
    cloud = {
        "organised": lambda: frame,
        "unorganised": lambda: Cloud(frame.xyz[frame.valid], frame.rgb[frame.valid]),
        "upside down": lambda: Cloud(frame.xyz[::-1, ::-1], frame.rgb[::-1, ::-1], pose=frame.pose),
        "scan": lambda: generate("office", "scan", 0).cloud,
    }[kind.removeprefix("large ")]()
    result = prepared(cloud)
    views = take_views(result, 14)
    assert len(views.images) == {"scan": BATCH, "large scan": BATCH * -(-len(result.voxels) // 20_000)}.get(kind, 1)
    best = views.weight.argmax(1), torch.arange(len(views.image))
    image, uv = views.image.T[best], views.uv.transpose(0, 1)[best].clamp(0, 0.999)
    height, width = views.images.shape[2:]
    seen = views.images[image, :, (uv[:, 1] * height).long(), (uv[:, 0] * width).long()]
    assert ((seen - result.voxels.rgb).abs().amax(1) < 0.1).float().mean() > 0.8
    if "scan" not in kind:  # the image is upright
        assert np.corrcoef(uv[1:, 1], result.voxels.centroids[1:, 2])[0, 1] < -0.5
