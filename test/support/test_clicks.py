import numpy as np
import pytest
from helpers import colourless, iou, real_frame

from fs_pcseg_ros.scenes import generate


def middle(cloud, mask):
    points = cloud.xyz[mask & cloud.valid]
    return points[np.linalg.norm(points - points.mean(0), axis=1).argmin()]


@pytest.mark.parametrize("coloured", [True, False])
def test_things_are_selected_without_the_table(segmenter, coloured):
    scene = generate("tabletop", "camera", 2, colour=coloured, width=320)
    encoded, sizes = segmenter.encode(scene.cloud), np.bincount(scene.instance[scene.cloud.valid])
    things = [scene.instance == i for i in np.flatnonzero((sizes > 600) & (sizes < 8000))[:5]]
    assert np.mean([iou(segmenter.select(encoded, [middle(scene.cloud, mask)]), mask) for mask in things]) > 0.75


def test_surfaces_are_selected_and_clicks_add_up(segmenter, lesson):
    encoded = segmenter.encode(colourless(lesson))
    clicks = [middle(lesson.cloud, lesson.mask(name)) for name in ("floor", "person")]
    floor, person, both = (segmenter.select(encoded, some) for some in (clicks[:1], clicks[1:], clicks))
    assert iou(floor, lesson.mask("floor")) > 0.8 and iou(person, lesson.mask("person")) > 0.8
    assert (both == floor | person).all()


def test_real_things_in_a_pile_are_selected_one_by_one(segmenter, data):
    cloud, label = real_frame(data / "clutter/test44.npz")
    encoded, masks = segmenter.encode(cloud), [label == value for value in range(1, 5) if (label == value).any()]
    assert min(iou(segmenter.select(encoded, [middle(cloud, mask)]), mask & cloud.valid) for mask in masks) > 0.75
