from concurrent.futures import Executor, Future
from functools import partial

import numpy as np
import pytest
import torch
from helpers import iou
from stream_helpers import RED, camera, crate, lidar

from fs_pcseg_ros import Cloud, InputError, Segmenter, find_objects
from fs_pcseg_ros.geometry.rigid import moved, upright
from fs_pcseg_ros.runtime.openmp import sparing_one_core
from fs_pcseg_ros.stream import Stream
from fs_pcseg_ros.stream.carrying import Carrier
from fs_pcseg_ros.stream.range_image import RangeImage
from fs_pcseg_ros.stream.stream import KEY_FRAME_PERIOD

CRATES = [crate(2, 0.5), crate(1.8, -0.5)]


@pytest.fixture(scope="module")
def taught():
    segmenter = Segmenter(device="cpu")
    for shot in (camera(CRATES), camera([crate(2.2, -0.1), crate(1.5, 0.4)])):
        segmenter.teach("crate", shot.cloud, mask=shot.crate > 0, exhaustive=True)
    return segmenter


class SlowDevice(Executor):
    """Runs a job only when someone waits for it, or on `catch_up`."""

    def __init__(self):
        self.jobs, self.waits = [], 0

    def submit(self, job, *arguments, **options):
        future = Future()
        self.jobs.append((future, partial(job, *arguments, **options)))

        def result():
            self.waits += not future.done()
            self.catch_up()
            return Future.result(future)

        future.result = result
        return future

    def catch_up(self):
        while self.jobs:
            future, job = self.jobs.pop(0)
            future.set_result(job())


def beside(segmenter, monkeypatch):
    monkeypatch.setattr("fs_pcseg_ros.stream.stream._MAX_LOAD", 0)
    device = SlowDevice()
    return Stream(segmenter, "camera", executor=device), device


def panning(step, **options):
    return camera(CRATES, eye=(0, 0.005 * step, 1.3), target=(2, 0.025 * step - 0.2, 0.2), stamp=step / 30, **options)


def in_map_frame(cloud):
    pose = upright((4e5, 5e6, 0), 1.0) @ cloud.pose
    return Cloud(moved(pose, cloud.xyz), pose=np.eye(4), viewpoint=pose[:3, 3], stamp=cloud.stamp)


FORMS = {
    "posed": lambda cloud: cloud,
    "without a pose": lambda cloud: Cloud(cloud.xyz, stamp=cloud.stamp),
    "without rows or stamps": lambda cloud: Cloud(cloud.xyz.reshape(-1, 3), pose=cloud.pose),
    "in a map's frame": in_map_frame,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_moving_camera_needs_few_key_frames(taught, form):
    stream, shots = Stream(taught, "camera"), [panning(step) for step in range(16)]
    results = [stream.segment(FORMS[form](shot.cloud))[0] for shot in shots]
    assert 2 <= sum(result.is_key_frame for result in results) == stream.report.number <= 4
    for shot, result in zip(shots, results, strict=True):
        assert iou(result.labels.ravel() > 0, shot.crate.ravel() > 0) > 0.85
        assert set(np.unique(result.instances)) == {0, *result.objects}
        assert {np.median(result.instances.ravel()[shot.crate.ravel() == which]) for which in (1, 2)} == {1, 2}
        for number in (1, 2):
            thing = result.objects[number]
            points = FORMS[form](shot.cloud).xyz[result.instances == number]
            assert thing.num_points == len(points) and not thing.velocity.any()
            assert np.linalg.norm(thing.centre - points.mean(0)) < 0.2


def test_a_still_scene_has_a_key_frame_now_and_then_and_all_means_all(taught):
    clouds = [camera(CRATES, stamp=step * KEY_FRAME_PERIOD / 2.5).cloud for step in range(5)]
    for key_frames, expected in (("auto", [True, False, False, True, False]), ("all", [True] * 5)):
        stream = Stream(taught, "camera", key_frames=key_frames)
        assert [stream.segment(cloud)[0].is_key_frame for cloud in clouds] == expected
    with pytest.raises(InputError, match="key_frames"):
        Stream(taught, "camera", key_frames="some")


@pytest.mark.parametrize("after", [CRATES[:1], [*CRATES, crate(1.4, 0, (0.15,) * 3)], [CRATES[0], crate(1.8, -0.3)]])
def test_what_comes_goes_or_moves_brings_a_key_frame(taught, after):
    stream = Stream(taught, "camera")
    stream.segment(camera(CRATES).cloud)
    assert stream.segment(camera(after).cloud)[0].is_key_frame


def test_sweeps_and_unrelated_frames_are_labelled_as_they_are_alone(taught):
    stream, empty = Stream(taught, "sensor"), Cloud(np.full((120, 160, 3), np.nan))
    other = camera([crate(-2, 1)], target=(-2, 1, 0))
    for cloud in (camera(CRATES).cloud, other.cloud, empty, other.cloud, lidar(CRATES).cloud, lidar(CRATES).cloud):
        result, _ = stream.segment(cloud)
        assert result.is_key_frame and np.array_equal(result.labels, taught.segment(cloud).labels)


def test_a_carried_frame_has_its_own_holes_and_its_own_encoding(taught):
    stream, cloud = Stream(taught, "camera"), panning(2).cloud
    stream.segment(panning(0).cloud)
    cloud.xyz[60:70, :50], cloud.xyz[70:75, :50], cloud.xyz[75:80, :50] = np.nan, 0, np.inf
    result, encoded = stream.segment(cloud)
    valid, alone = cloud.valid, taught.segment(cloud)
    cloud.xyz[:] = 1  # a driver may reuse its buffer
    assert not result.is_key_frame and np.array_equal(result.confidence > 0, valid) and not result.labels[~valid].any()
    assert np.array_equal(taught.segment(encoded).labels, alone.labels)
    assert {thing.id for thing in find_objects(encoded, result)} == set(result.objects)


@pytest.mark.parametrize("concurrent", [False, True])
def test_a_change_of_supports_or_settings_takes_effect_at_once(segmenter, monkeypatch, concurrent):
    shot = camera(CRATES)
    stream = beside(segmenter, monkeypatch)[0] if concurrent else Stream(segmenter, "camera")
    segmenter.teach("crate", shot.cloud, mask=shot.crate > 0)
    stream.segment(camera(CRATES[:1]).cloud)
    stream.segment(shot.cloud)  # beside the stream, this key frame is still under way
    segmenter.teach("wall", shot.cloud, clicks=[shot.cloud.xyz[2, 80]])
    assert stream.segment(shot.cloud)[0].mask("wall").any()
    monkeypatch.setattr(segmenter, "min_confidence", 1.0)
    assert np.array_equal(stream.segment(shot.cloud)[0].labels, segmenter.segment(shot.cloud).labels)


def test_beside_a_slow_device_no_frame_waits_and_a_moving_thing_takes_its_label_along(taught, monkeypatch):
    stream, device = beside(taught, monkeypatch)
    for step in range(24):
        shot = camera([crate(2, -0.5 + step / 30)], stamp=step / 30)
        result, _ = stream.segment(shot.cloud)
        if step % 3 == 0:
            device.catch_up()
        assert (result.labels[shot.crate == 0] > 0).sum() < 0.15 * shot.crate.sum()
        if step > 9:
            (thing,) = result.objects.values()
            assert thing.id == 1 and iou(result.instances == 1, shot.crate == 1) > 0.8
            assert np.allclose(thing.transformed(shot.cloud.pose).velocity, (0, 1, 0), atol=0.25)
    assert device.waits == 1


def test_beside_a_slow_device_a_frame_that_is_suddenly_different_waits_for_the_model(taught, monkeypatch):
    stream, _ = beside(taught, monkeypatch)
    stream.segment(camera(CRATES).cloud)
    rearranged = camera([crate(1.4, 0.1), crate(2.4, -0.3)])
    assert iou(stream.segment(rearranged.cloud)[0].labels > 0, rearranged.crate > 0) > 0.85


@pytest.mark.parametrize("posed", [False, True])
def test_a_fresh_streams_first_frame_is_labelled_as_it_is_alone(taught, posed):
    cloud = camera(CRATES, posed=posed).cloud
    streamed, alone = Stream(taught, "camera").segment(cloud)[0], taught.segment(cloud)
    assert np.array_equal(streamed.labels, alone.labels) and np.array_equal(streamed.confidence, alone.confidence)
    objects = find_objects(taught.encode(cloud), alone)
    assert len(objects) == 2
    for ours, theirs in zip(streamed.objects.values(), objects, strict=True):
        assert np.array_equal(streamed.instances == ours.id, alone.instances == theirs.id)
        assert streamed.scores[ours.id] == ours.score == theirs.score
        assert np.allclose(ours.pose, theirs.pose) and np.allclose(ours.size, theirs.size)


def test_a_device_that_keeps_up_labels_every_frame(taught, monkeypatch):
    stream, cloud = Stream(taught, "camera", executor=SlowDevice()), camera(CRATES).cloud
    monkeypatch.setattr("fs_pcseg_ros.stream.stream._MAX_LOAD", 1.0)  # each call comes after the last has returned
    assert all(stream.segment(cloud)[0].is_key_frame for _ in range(3))


def test_a_camera_that_stands_still_keeps_every_points_label(taught):
    stream = Stream(taught, "camera")
    first, second = (stream.segment(camera(CRATES, stamp=stamp).cloud)[0] for stamp in (0.0, 0.03))
    assert not second.is_key_frame and np.array_equal(first.instances, second.instances)


def test_a_flat_thing_that_slides_away_is_missed_by_its_colour():
    before, after = (camera([crate(2, y, (0.5, 0.5, 0.002))], coloured=True) for y in (0.0, 0.3))
    carrier = Carrier(RangeImage.of(before.cloud, 20_000), before.cloud, before.truth)
    assert carrier.survey(after.cloud, np.eye(4)).has_changed
    assert not carrier.survey(before.cloud, np.eye(4)).has_changed
    labels = carrier.labels_of(carrier.match(after.cloud, np.eye(4), check_colour=True)).labels
    assert labels.any() and not labels[after.crate == 0].any()


def test_colours_that_slip_in_a_moving_camera_are_no_change():
    before, after = (camera(CRATES, target=(2, y, 0.2)).cloud for y in (0.0, 0.06))
    world = [moved(cloud.pose, cloud.xyz) for cloud in (before, after)]
    stripes = [np.repeat(200 * (np.sin(6 * xyz[..., 1:2]) > 0), 3, axis=2).astype(np.uint8) for xyz in world]
    key_frame = Cloud(before.xyz, stripes[0])
    carrier = Carrier(RangeImage.of(key_frame, 20_000), key_frame, camera(CRATES).truth)
    motion = np.linalg.inv(before.pose) @ after.pose
    slipped = carrier.survey(Cloud(after.xyz, np.roll(stripes[1], 4, axis=1)), motion)
    assert slipped.differs and not slipped.has_changed
    stripes[1][20:40, 30:60] = RED
    assert carrier.survey(Cloud(after.xyz, stripes[1]), motion).has_changed


def test_a_tiny_flat_thing_leaves_no_label_although_its_going_is_not_noticed():
    before, after = camera([crate(2, 0, (0.1, 0.05, 0.002))], coloured=True), camera([], coloured=True)
    carrier = Carrier(RangeImage.of(before.cloud, 20_000), before.cloud, before.truth)
    assert carrier.labels_of(carrier.match(before.cloud, np.eye(4), check_colour=False)).labels.any()
    assert not carrier.labels_of(carrier.match(after.cloud, np.eye(4), check_colour=False)).labels.any()


def test_a_core_is_spared_only_meanwhile(monkeypatch):
    before = torch.get_num_threads()
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    with sparing_one_core():
        assert torch.get_num_threads() == 1
    assert torch.get_num_threads() == before
