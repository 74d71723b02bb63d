from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from helpers import colourless, degrees_between

from fs_pcseg_ros import Cloud, InputError
from fs_pcseg_ros.geometry.rigid import upright_pose
from fs_pcseg_ros.scenes import generate
from fs_pcseg_ros.scenes.showroom import circle, showroom
from fs_pcseg_ros.stream import Stream
from fs_pcseg_ros.stream.scale import PATIENCE, SteadyScale


def shrunk(scene, factor):
    return Cloud(scene.cloud.xyz[::3, ::3] * factor)


def test_the_scale_follows_a_wider_view_at_once_and_does_not_waver(segmenter, lesson):
    stream = Stream(segmenter, "camera")
    assert [stream.encode(shrunk(lesson, factor)).voxel_size for factor in (1, 0.1, 1)] == [0.04, 0.01, 0.04]
    scale = SteadyScale()
    sizes = [scale.update(size) for size in [0.04, 0.02, 0.04] + [0.02] * PATIENCE + [0.04]]
    assert sizes == [0.04] * (2 + PATIENCE) + [0.02, 0.04]


@pytest.mark.parametrize("value", [1e6, -3e37])
def test_an_absurd_frame_costs_only_itself(segmenter, lesson, value):
    cloud, stream = colourless(lesson), Stream(segmenter, "camera")
    segmenter.teach("chair", cloud, mask=lesson.mask("chair"))
    before = stream.segment(cloud)[0].labels
    with suppress(InputError):
        stream.segment(Cloud(np.full((50, 3), value, "f4"), pose=np.eye(4)))
    assert before.any() and np.array_equal(stream.segment(cloud)[0].labels, before)


def test_instances_are_the_objects_lasting_ids(segmenter, lesson):
    segmenter.teach("chair", colourless(lesson), mask=lesson.mask("chair"))
    stream = Stream(segmenter, "camera", count(100))
    result, encoded = stream.segment(colourless(lesson))
    objects = stream.objects(result, encoded)
    assert len(objects) > 1 and set(np.unique(result.instances)) == {0, *objects} and min(objects) == 100
    assert all((result.instances == number).sum() == thing.num_points for number, thing in objects.items())


def test_up_does_not_flip_when_a_camera_comes_to_look_straight_down(segmenter):
    grid = np.stack([*np.meshgrid(*[np.linspace(-0.5, 0.5, 80)] * 2), np.zeros((80, 80))], -1)
    stream = Stream(segmenter, "camera")
    for pitch in np.radians([50, 70, 88]):
        up = np.array([0, -np.cos(pitch), -np.sin(pitch)])
        table = Cloud(grid @ upright_pose(up)[:3, :3] + (0, 0, 1))
        assert degrees_between(stream.encode(table).up, up) < 1
    assert degrees_between(segmenter.encode(table).up, up) > 45  # alone, that frame is a wall


def test_earlier_frames_leave_no_trace_on_a_clear_one(segmenter):
    first, second = (Cloud(generate("tabletop", "camera", seed, width=160).cloud.xyz) for seed in (0, 1))
    stream = Stream(segmenter, "camera")
    stream.encode(first)
    assert np.array_equal(stream.encode(second).up, segmenter.encode(second).up)


def test_a_still_scene_keeps_its_labels_and_a_new_view_starts_afresh(segmenter, lesson):
    for name in ("chair", "sofa"):
        segmenter.add_support(name, Cloud(lesson.cloud.xyz), lesson.mask(name))
    rng, xyz = np.random.default_rng(0), circle(showroom(2), 0.1, width=480).cloud.xyz
    stream = Stream(segmenter, None, key_frames="all")
    frames = [Cloud(xyz * rng.normal(1, 0.002, (*xyz.shape[:2], 1))) for _ in range(5)]
    alone, steady = (
        np.count_nonzero(np.diff([segment(frame).labels for frame in frames], axis=0))
        for segment in (segmenter.segment, lambda frame: stream.segment(frame)[0])
    )
    assert steady < 0.6 * alone
    moved = Cloud(circle(showroom(2), 0.13, width=160).cloud.xyz)
    assert np.array_equal(stream.segment(moved)[0].confidence, segmenter.segment(moved).confidence)
    segmenter.add_support("sofa", moved, segmenter.segment(moved).mask("sofa"), negative=True)
    assert np.array_equal(stream.segment(moved)[0].labels, segmenter.segment(moved).labels)
