"""Floors under the headline accuracies, on a few real scenes. Each lies about five points under what is measured."""

import numpy as np
import pytest
from fs_pcseg_training.evaluation.objects import match

from fs_pcseg_ros.io.files import read_cloud


@pytest.mark.parametrize(
    ("scenes", "label", "how", "least_iou", "least_f1"),
    [
        ("tabletop/learn12 learn02 learn04 learn35", 2, "class", 0.69, 0.7),
        ("clutter/test46 test43 test45 test48", 4, "specific", 0.92, 0.85),
        ("products/hots_mix2-06_0 hots_mix3-01_0 hots_mix2-02_0 hots_mix1-02_0", 3, "specific", 0.82, 0.8),
        ("s3dis/Area_6_office_12 Area_6_office_19 Area_6_office_18", 8, "object", 0.79, 0.55),
        ("walk/frame258 frame036 frame168 frame228 frame264", 15, "class", 0.32, 0.2),
        ("traffic/kitti_000021 kitti_000050 kitti_000057 kitti_000046", 1, "object", 0.62, 0.6),
    ],
    ids=["tabletop", "pile", "products", "rooms", "flat", "traffic"],
)
def test_real_scenes(segmenter, data, scenes, label, how, least_iou, least_f1):
    folder, names = scenes.split("/")
    lesson, *queries = (read_cloud(data / folder / f"{name}.npz") for name in names.split())
    mask = (lesson.labels() == label) & lesson.cloud.valid
    if how != "class":
        mask &= lesson.labels("instance") == np.bincount(lesson.labels("instance")[mask]).argmax()
    segmenter.teach("it", lesson.cloud, mask=mask, exhaustive=how == "class", specific=how == "specific")

    both = either = matched = objects = 0
    for query in queries:
        result = segmenter.segment(query.cloud)
        scored = query.cloud.valid & ((query.labels() > 0) | (folder == "s3dis"))  # elsewhere 0 is unannotated
        found, true = result.mask("it") & scored, (query.labels() == label) & scored
        pairs, predicted, wanted = match(result.instances * found, (query.labels("instance") + 2) * true)
        both += (found & true).sum()
        either += (found | true).sum()
        matched += len(pairs)
        objects += predicted + wanted
    assert both / either > least_iou and 2 * matched / objects >= least_f1
