import numpy as np
import pytest
from helpers import iou

from fs_pcseg_ros import Cloud, InputError
from fs_pcseg_ros.scenes import CATEGORIES
from fs_pcseg_ros.scenes.showroom import circle, showroom
from fs_pcseg_ros.sources import teach_all
from fs_pcseg_ros.sources.shortlist import frames_to_test_on, shortlist

CLASSES = {CATEGORIES.index(name): name for name in ("person", "sofa")}


@pytest.fixture(scope="module")
def frames():
    room = showroom(0)
    scenes = [circle(room, turn, width=128) for turn in np.arange(6) / 6]
    return [(Cloud(scene.cloud.xyz, pose=scene.cloud.pose), scene.category) for scene in scenes]


def test_the_report_is_of_frames_that_were_left_out_and_a_second_run_adds_nothing(segmenter, frames):
    result = teach_all(segmenter, iter(frames), CLASSES | {250: "ghost"}, examples_per_class=2)
    assert result.added == segmenter.list_supports() and 2 < len(result.added) <= 4
    assert result.examples["ghost"] == 0 and "ghost" not in result.iou

    (number,) = result.left_out
    cloud, labels = frames[number]
    for value, name in CLASSES.items():
        assert result.iou[name] == pytest.approx(iou(segmenter.segment(cloud).mask(name), labels == value))
        assert result.iou[name] > 0.6
        assert (labels == value).sum() not in [example.num_points for example in result.added]

    again = teach_all(segmenter, frames, CLASSES | {250: "ghost"}, examples_per_class=2)
    assert not again.added and (again.examples, again.iou) == (result.examples, result.iou)


def test_a_bad_frame_is_refused_before_anything_is_taught(segmenter, frames):
    cloud, labels = frames[0]
    with pytest.raises(InputError, match="frame 6 needs whole numbers"):
        teach_all(segmenter, [*frames, (cloud, labels[1:])], CLASSES)
    with pytest.raises(InputError, match="none of the 6 frames"):
        teach_all(segmenter, frames, {250: "ghost"})
    assert not segmenter.list_supports()


@pytest.mark.parametrize("seed", range(5))
def test_a_long_recording_is_cut_down_to_frames_that_show_every_class(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(10, 9000, (3000, 12)) * (rng.random((3000, 12)) < np.geomspace(3e-4, 0.9, 12))
    chosen = shortlist(counts, np.full(3000, 300_000))
    assert len(chosen) == len(set(chosen)) == 40 and np.diff(chosen).max() < 600
    taught = np.delete(counts[chosen], frames_to_test_on(counts[chosen]), 0)
    assert 32 <= len(taught) < 40 and (taught.any(0) == counts.any(0)).all()
