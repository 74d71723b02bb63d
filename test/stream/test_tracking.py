import numpy as np
import pytest
from stream_helpers import camera, crate, lidar

from fs_pcseg_ros import Cloud, Object
from fs_pcseg_ros.geometry.rigid import upright
from fs_pcseg_ros.stream.clock import NOMINAL_PERIOD, Clock
from fs_pcseg_ros.stream.odometry import Odometry, View, align
from fs_pcseg_ros.stream.range_image import RangeImage
from fs_pcseg_ros.stream.tracking import MAX_COASTING, MAX_UNSEEN, Tracker


def thing(x, y=0.0, class_id=1, size=(0.4, 0.4, 0.4), yaw=0.0):
    return Object(0, class_id, "", 1.0, 100, upright((x, y, size[2] / 2), yaw), np.array(size))


def ids(objects):
    return [each.id for each in objects]


def view_of(shot):
    return View(RangeImage.of(shot.cloud, 20_000), shot.cloud.pose)


def test_each_class_has_its_own_tracks():
    tracker = Tracker()
    assert ids(tracker.follow([thing(0), thing(1), thing(0, class_id=2)], 0.0)) == [1, 2, 3]
    assert ids(tracker.follow([thing(1, class_id=2), thing(0, class_id=2), thing(0)], 0.01)) == [4, 3, 1]


@pytest.mark.parametrize("seed", range(10))
def test_things_in_single_file_keep_their_ids_when_frames_are_dropped(seed):
    rng, tracker = np.random.default_rng(seed), Tracker()
    for now in np.cumsum([0.1] * 5 + list(0.1 * rng.permutation([1, 1, 5, 6, 7, 8]))):
        order = rng.permutation(3) if now > 0.1 else np.arange(3)
        followed = tracker.follow([thing(i + 1.4 * now + rng.normal(0, 0.01)) for i in order], now)
        assert ids(followed) == list(order + 1)
    assert np.allclose([each.velocity for each in followed], (1.4, 0, 0), atol=0.1)


def test_a_thing_that_passes_behind_another_keeps_its_id_and_its_speed():
    tracker, found = Tracker(), []
    for now in np.arange(30) / 10:
        low, high = now - 0.2, now + 0.2  # what lies between 1 and 2 is hidden
        low, high = (low, min(high, 1)) if now < 1.5 else (max(low, 2), high)
        seen = [thing((low + high) / 2, size=(high - low, 0.4, 0.4))] if high - low > 0.05 else []
        found += tracker.follow(seen, now)
    assert set(ids(found)) == {1} and all(abs(each.velocity[0] - 1) < 0.5 for each in found[1:])


def test_a_thing_that_stops_while_it_is_hidden_keeps_its_id():
    tracker = Tracker()
    for now in np.arange(6) / 10:
        tracker.follow([thing(4 * now)], now)
    assert ids(tracker.follow([thing(2.1)], 1.0)) == [1]


def test_a_thing_that_is_uncovered_or_trembles_has_no_velocity():
    rng, tracker = np.random.default_rng(0), Tracker()
    for step in range(20):
        length = 0.5 + 0.1 * step
        (sofa,) = tracker.follow([thing(length / 2, rng.normal(0, 0.005), size=(length, 0.4, 0.4))], step / 10)
        assert sofa.id == 1 and not sofa.velocity.any()


def test_a_thing_out_of_sight_is_remembered_and_lends_its_id_to_no_other():
    tracker, away = Tracker(), view_of(camera([], target=(-2, 0, 0)))
    tracker.follow([thing(2)], 0.0)
    tracker.follow([], 0.1, away)
    assert ids(tracker.follow([thing(2, 1)], 2 * MAX_COASTING, away)) == [2]
    assert ids(tracker.follow([thing(2)], 3 * MAX_COASTING)) == [1]
    assert ids(tracker.follow([thing(2)], 4 * MAX_COASTING + MAX_UNSEEN)) == [3]


@pytest.mark.parametrize(("crates", "expected"), [([], 2), ([crate(2, 0)], 1)])
def test_a_track_ends_when_its_place_is_seen_to_be_empty(crates, expected):
    tracker = Tracker()
    tracker.follow([thing(2)], 0.0)
    tracker.follow([], 2 * MAX_COASTING, view_of(camera(crates)))
    assert ids(tracker.follow([thing(2)], 3 * MAX_COASTING)) == [expected]


@pytest.mark.parametrize(("size", "symmetry"), [((2.0, 1.0, 1.0), np.pi), ((1.0, 0.95, 1.0), np.pi / 2)])
def test_a_heading_follows_a_full_turn_without_a_flip(size, symmetry):
    tracker = Tracker()
    for step, yaw in enumerate(np.arange(0, 7, 0.2)):
        (box,) = tracker.follow([thing(0, size=size, yaw=yaw % symmetry)], step / 10)
        assert np.allclose(box.pose[:2, 0], (np.cos(yaw), np.sin(yaw)))


def test_time_advances_whatever_the_stamps_do():
    clock = Clock()
    moments = [clock.advance(stamp) for stamp in (100.0, 100.5, 100.5, None, 101.0, 100.9, 3.0, 3.1, 1e300, -1e300)]
    steps = np.diff([moment.seconds for moment in moments])
    assert np.allclose(steps[:5], [0.5] + [NOMINAL_PERIOD] * 4) and steps[5] > MAX_UNSEEN and (steps > 0).all()
    assert [moment.is_measured for moment in moments[:4]] == [False, True, False, False]


@pytest.mark.parametrize("pose", ["none", "upright only", "jumps"])
@pytest.mark.parametrize("sensor", ["camera", "lidar"])
def test_a_sensors_motion_is_found_from_its_clouds(sensor, pose):
    crates = [crate(2, 0.5), crate(1.8, -0.6)]
    if sensor == "camera":
        first, second = camera(crates).cloud, camera(crates, eye=(0.04, 0.03, 1.3), target=(2, 0.12, 0.2)).cloud
    else:
        first, second = lidar(crates).cloud, lidar(crates, at=(0.2, -0.1, 0.8), yaw=0.4).cloud
    given = {"none": (None, None), "upright only": (first.pose, first.pose)}
    poses = given.get(pose, (first.pose, upright((30, 5, 0), 2) @ second.pose))
    odometry = Odometry()
    start = odometry.locate(Cloud(first.xyz, pose=poses[0]), 0.0, None)
    end = odometry.locate(Cloud(second.xyz, pose=poses[1]), 0.1, View(RangeImage.of(first, 20_000), start))
    assert np.allclose(np.linalg.inv(start) @ end, np.linalg.inv(first.pose) @ second.pose, atol=0.015)


def test_a_lidar_that_turns_without_a_pose_is_followed_across_dropped_frames():
    odometry, view = Odometry(), None
    for now in (0.0, 0.1, 0.8):
        cloud = lidar([], yaw=1.5 * now, posed=False).cloud
        view = View(RangeImage.of(cloud, 20_000), odometry.locate(cloud, now, view))
    assert np.allclose(view.pose, upright((0, 0, 0), 1.2), atol=0.02)


def test_parcels_on_a_belt_do_not_pass_for_the_cameras_motion():
    first, second = (
        camera([crate(x + shift, 0.1) for x in (0.2, 1.0)], eye=(-0.8, 0, 1.5), target=(0.2, 0, 0), posed=False)
        for shift in (0.0, 0.04)
    )
    image = RangeImage.of(first.cloud, 20_000)
    assert align(second.cloud, View(image, np.eye(4)), [np.eye(4)])[:3, 3].any()
    known = View(image, np.eye(4), on_objects=first.crate.take(image.points) > 0)
    assert np.array_equal(align(second.cloud, known, [np.eye(4)]), np.eye(4))
