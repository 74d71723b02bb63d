from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from stream_helpers import camera, crate, lidar

from fs_pcseg_ros import Cloud, InputError, ObjectMap, Segmentation
from fs_pcseg_ros.geometry.rigid import moved, upright
from fs_pcseg_ros.stream import Tracked
from fs_pcseg_ros.stream.mapping.surface import MAX_POINTS

CRATES = [crate(2, 0.5), crate(1.8, -0.5)]
BEHIND = crate(-2, 0.3)


def mapped(*shots, into=None):
    found = into or ObjectMap()
    for shot in shots:
        found.add(shot.cloud, shot.truth)
    return found


def tracked(shot, **fields):
    truth = shot.truth
    return Tracked(truth.labels, truth.confidence, truth.classes, truth.instances, objects={}, **fields)


def places(found):
    return {thing.id: tuple(thing.centre[:2].round(1)) for thing in found.objects}


def shifted(shot, jump):
    return shot._replace(cloud=Cloud(shot.cloud.xyz, pose=jump @ shot.cloud.pose, stamp=shot.cloud.stamp))


@pytest.fixture(scope="module")
def shared_room():
    return mapped(*[camera([BEHIND], target=(-2, 0, 0.2))] * 2, camera(CRATES, stamp=1.0), camera(CRATES, stamp=1.5))


@pytest.fixture
def room(shared_room):
    """A map of two crates in front of the camera, and one behind it."""
    return deepcopy(shared_room)


def test_views_of_several_sensors_merge_and_the_box_grows_to_the_whole():
    bench = [crate(1.5, -0.6, (0.4, 3.0, 0.4))]
    found = mapped(*[camera(bench, eye=(0, 0.6, 1.3), target=(1.5, 0.6, 0.2), stamp=5.0)] * 2)
    (part,) = found.objects
    mapped(*[lidar(bench, at=(-1, -0.6, 1.0), stamp=7.0)] * 2, into=found)
    (whole,) = found.objects
    assert part.size[0] < 2 and (part.id, part.last_seen) == (1, 5.0)
    assert (whole.id, whole.class_name, whole.last_seen, whole.sightings) == (1, "crate", 7.0, 4)
    assert np.allclose(whole.size, (3, 0.4, 0.4), atol=0.15) and np.allclose(whole.centre, bench[0][0], atol=0.1)


def test_two_ends_that_turn_out_to_be_one_object_merge_under_the_older_id():
    bench = [crate(1.5, -1, (0.4, 5.0, 0.4))]
    ends = [camera(bench, eye=(0.3, y, 1.0), target=(1.5, y, 0.2), stamp=5.0 - y) for y in (1, 1, -3, -3)]
    found = mapped(*ends)
    assert len(found.objects) == 2
    assert list(places(mapped(lidar(bench, at=(-1, -1, 1.0)), into=found))) == [1]


def test_neighbours_stay_apart_although_they_are_once_seen_as_one():
    shot = camera([crate(2, 0.22), crate(2, -0.22)])
    found = mapped(shot, shot, shot, shot._replace(crate=shot.crate.clip(max=1)))
    assert sorted(places(found).values()) == [(2.0, -0.2), (2.0, 0.2)]


def test_a_stray_detection_never_enters_however_many_frames_carry_it():
    shot, found = camera(CRATES), ObjectMap()
    for is_fresh in (True, False, False, False):
        found.add(shot.cloud, tracked(shot, is_fresh=is_fresh))
        assert not found.objects
    for _ in range(4):
        mapped(shot._replace(crate=shot.crate * 0), into=found)
    assert not mapped(shot, into=found).objects


def test_what_is_seen_to_be_gone_is_removed_and_what_is_hidden_or_out_of_view_stays(room):
    before = places(room)
    screen = camera([*CRATES, crate(1, 0, (0.1, 2, 1.2))])
    assert places(mapped(*[screen._replace(crate=screen.crate * 0)] * 5, into=room)) == before
    assert sorted(places(mapped(camera(CRATES[:1]), into=room)).values()) == [(-2.0, 0.3), (2.0, 0.5)]
    assert places(mapped(camera(CRATES), into=room)) == before  # one bad frame does not cost its id
    mapped(*[camera([CRATES[0], crate(1.5, 0)])] * 2, into=room)
    assert sorted(places(room).values()) == [(-2.0, 0.3), (1.5, 0.0), (2.0, 0.5)] and max(places(room)) == 4


def test_what_moves_is_not_mapped(room):
    shot, found = camera(CRATES[:1]), ObjectMap()
    moving = replace(room.objects[0], velocity=np.array([1.0, 0, 0]))
    for _ in range(3):
        found.add(shot.cloud, replace(tracked(shot), objects={1: moving}))
    assert not found.objects


def test_removing_a_class_removes_its_objects(room):
    shot = camera([])
    room.add(shot.cloud, replace(shot.truth, classes={2: "drum"}))
    assert not room.objects


def test_find_gives_one_class_nearest_first(room):
    assert [round(thing.centre[1], 1) for thing in room.find("crate", near=(2, 1, 0))] == [0.5, -0.5, 0.3]
    assert len(room.find()) == 3 and room.find("drum") == []
    with pytest.raises(InputError, match="near"):
        room.find(near=(1, np.nan, 0))


@pytest.mark.parametrize("jump", [upright((0.6, 0.5, 0), 0.0), upright((40, -7, 0), 2.0)])
def test_the_map_follows_a_jump_of_its_frame(room, jump):
    before = {thing.id: moved(jump, thing.centre) for thing in room.objects}
    later = [camera(CRATES, stamp=2.0)] * 2 + [camera([BEHIND], target=(-2, 0, 0.2))] * 2
    mapped(*(shifted(shot, jump) for shot in later), into=room)
    assert [thing.id for thing in room.objects] == list(before)
    assert all(np.allclose(thing.centre, before[thing.id], atol=0.05) for thing in room.objects)


def test_a_jump_is_followed_with_no_object_in_view_only_between_one_sensors_consecutive_frames(room):
    jump, aside = upright((5, 0, 0), 0.0), {"target": (2.5, -2.5, 0.5)}
    for stamps, expected in (((2.0, 60.0), -2.0), ((63.0, 63.5), 3.0)):
        for shot in (camera([], stamp=stamps[0], **aside), shifted(camera([], stamp=stamps[1], **aside), jump)):
            room.add(shot.cloud, tracked(shot, source="camera"))
        assert places(room)[1] == (expected, 0.3)


def test_a_replay_from_the_start_leaves_no_doubles_and_needs_no_more_memory(room):
    before = places(room)
    for lap in range(10):
        mapped(camera(CRATES, eye=(0, 0.05 * lap, 1.3), stamp=0.5), lidar([*CRATES, BEHIND], stamp=0.1), into=room)
    assert places(room) == before and {thing.last_seen for thing in room.objects} == {0.1}
    assert len(room._entries) == 3 and all(len(entry.surface) <= MAX_POINTS for entry in room._entries)


def test_a_map_far_from_its_origin_is_saved_loaded_and_continued(tmp_path):
    far, path = upright((4e5, 5e6, 0), 1.0), tmp_path / "kitchen.map"
    found = mapped(*[shifted(camera(CRATES, stamp=3.0), far)] * 2, into=ObjectMap("utm"))
    found.save(path)
    loaded = ObjectMap.load(path)
    assert loaded.frame == "utm" and len(loaded.objects) == 2
    for before, after in zip(found.objects, loaded.objects, strict=True):
        assert all(np.array_equal(value, vars(after)[name]) for name, value in vars(before).items())
    mapped(*[shifted(lidar([*CRATES, BEHIND]), far)] * 2, into=loaded)
    assert list(places(loaded)) == [1, 2, 3]
    ObjectMap().save(path)
    assert not ObjectMap.load(path).objects


@pytest.mark.parametrize("seed", range(20))
def test_a_damaged_file_is_refused_or_reads_whole(room, tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "map.npz"
    room.save(path)
    data = bytearray(path.read_bytes())
    data[rng.integers(len(data))] ^= 0xFF
    path.write_bytes(data[: rng.integers(len(data))] if seed % 2 else data)
    try:
        assert places(ObjectMap.load(path)) == places(room)
    except InputError as error:
        assert "damaged" in str(error)


def test_bad_input_is_refused_and_odd_input_is_not(room):
    shot, before = camera(CRATES), places(room)
    with pytest.raises(InputError, match="pose"):
        room.add(Cloud(shot.cloud.xyz), shot.truth)
    with pytest.raises(InputError, match="shape"):
        room.add(lidar([]).cloud, shot.truth)
    room.add(Cloud(shot.cloud.xyz * np.nan, pose=np.eye(4)), shot.truth)
    assert places(room) == before


def test_labels_of_ones_own_need_no_instances():
    shot, found = camera(CRATES), ObjectMap()
    for _ in range(2):
        found.add(shot.cloud, Segmentation(shot.truth.labels, shot.truth.confidence, {1: "crate"}))
    assert len(found.objects) == 2


def test_an_object_enters_by_its_own_score_and_not_by_its_points_confidence():
    shot, found = camera(CRATES), ObjectMap()
    for _ in range(3):
        found.add(shot.cloud, replace(shot.truth, scores={1: 0.8, 2: 0.3}))
    assert [thing.score for thing in found.objects] == pytest.approx([0.8])
