from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from helpers import colourless, iou

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.scenes import generate
from fs_pcseg_ros.scenes.showroom import EXHIBITS


def teach(segmenter, cloud, scene, names=EXHIBITS):
    encoded = segmenter.encode(cloud)
    return [segmenter.add_support(name, encoded, scene.mask(name), exhaustive=True) for name in names]


def mean_iou(result, scene, names=EXHIBITS):
    return np.mean([iou(result.mask(name).reshape(scene.category.shape), scene.mask(name)) for name in names])


@pytest.mark.parametrize("taught_in_colour", [True, False])
@pytest.mark.parametrize("asked_in_colour", [True, False])
def test_finds_in_one_room_what_was_taught_in_another(segmenter, lesson, query, taught_in_colour, asked_in_colour):
    teach(segmenter, lesson.cloud if taught_in_colour else colourless(lesson), lesson)
    result = segmenter.segment(query.cloud if asked_in_colour else colourless(query))
    assert mean_iou(result, query) > 0.6
    assert result.labels.shape == result.confidence.shape == query.cloud.shape
    assert not result.labels[~query.cloud.valid].any()
    assert ((result.confidence > 0) == query.cloud.valid).all()


@pytest.mark.parametrize(("place", "sensor", "name"), [("street", "lidar", "car"), ("office", "scan", "floor")])
def test_sweeps_and_scans(segmenter, place, sensor, name):
    first, second = generate(place, sensor, 1), generate(place, sensor, 2)
    teach(segmenter, first.cloud, first, [name])
    assert mean_iou(segmenter.segment(second.cloud), second, [name]) > 0.7


def test_a_frame_without_rows_or_pose(segmenter, lesson, query):
    teach(segmenter, lesson.cloud, lesson)
    flat = Cloud(query.cloud.xyz.reshape(-1, 3), query.cloud.rgb.reshape(-1, 3))
    assert mean_iou(segmenter.segment(flat), query) > 0.6


def test_the_same_input_gives_the_same_labels(segmenter, lesson, query):
    teach(segmenter, lesson.cloud, lesson)
    first, again = segmenter.segment(query.cloud), segmenter.segment(segmenter.encode(query.cloud))
    assert np.array_equal(first.labels, again.labels)
    assert np.array_equal(first.confidence, again.confidence)


def test_map_coordinates_give_the_labels_of_local_ones(segmenter):
    scene = generate("office", "scan", 3, colour=False)
    teach(segmenter, scene.cloud, scene, ["floor", "wall"])
    far = Cloud(scene.cloud.xyz + np.array([500_000.0, 5_400_000.0, 300.0]))
    assert (segmenter.segment(far).labels == segmenter.segment(scene.cloud).labels).mean() > 0.999


def test_the_order_of_classes_does_not_matter(segmenter, lesson, query):
    encoded, masks = segmenter.encode(colourless(query)), []
    for names in (EXHIBITS, EXHIBITS[::-1]):
        segmenter.clear_supports()
        teach(segmenter, colourless(lesson), lesson, names)
        masks.append(segmenter.segment(encoded).mask("chair"))
    assert iou(*masks) > 0.995


def test_encoded_owns_its_points(segmenter, lesson):
    xyz = lesson.cloud.xyz.copy()
    encoded = segmenter.encode(Cloud(xyz))
    xyz[:] = 0
    assert np.array_equal(encoded.cloud().xyz, lesson.cloud.xyz, equal_nan=True)


PLANE = np.stack([*np.meshgrid(*[np.linspace(-1, 1, 40)] * 2), np.ones((40, 40))], -1)


@pytest.mark.parametrize("coloured", [False, True])
@pytest.mark.parametrize(
    "xyz",
    [
        np.empty((0, 3)),
        np.empty((0, 5, 3)),
        np.full((4, 4, 3), np.nan),
        np.zeros((9, 3)),
        np.ones((1, 3)),
        np.ones((50, 3)),
        np.array([[1.0, 0, 0], [-1, 0, 0]]),
        PLANE,
        PLANE[:1],
        np.vstack([PLANE.reshape(-1, 3), [[1e4, 0, 0], [0, -1e300, 0]]]),
    ],
    ids=["empty", "no-rows", "nan", "zeros", "point", "repeated", "pair", "plane", "line", "strays"],
)
def test_degenerate_clouds_get_a_result(segmenter, lesson, xyz, coloured):
    cloud = Cloud(xyz, np.random.default_rng(0).integers(0, 256, xyz.shape, np.uint8) if coloured else None)
    teach(segmenter, colourless(lesson), lesson, ["floor"])
    if len(np.unique(cloud.xyz[cloud.valid], axis=0)) > 10:
        segmenter.add_support("odd", cloud)
    result = segmenter.segment(cloud)
    assert result.labels.shape == cloud.shape
    on_the_grid = cloud.valid & (np.abs(xyz) < 1e100).all(-1)
    assert ((result.confidence > 0) == on_the_grid).all()


def one_chair(scene):
    instances = scene.instance[scene.mask("chair")]
    return scene.instance == np.bincount(instances).argmax()


def test_marking_one_chair_does_not_make_the_others_background(segmenter, lesson):
    encoded, marked = segmenter.encode(colourless(lesson)), one_chair(lesson)
    others, found = lesson.mask("chair") & ~marked, {}
    for exhaustive in (False, True):
        segmenter.clear_supports()
        segmenter.add_support("chair", encoded, marked, exhaustive=exhaustive)
        result = segmenter.segment(encoded)
        found[exhaustive] = (result.mask("chair") * result.confidence)[others].mean()
    assert found[False] > 0.7
    assert found[False] > found[True]


@pytest.mark.parametrize("name", ["person", "chair", "table"])
def test_a_cut_out_leans_on_the_generic_background(segmenter, lesson, query, name):
    frame, part = lesson.cloud, lesson.mask(name)
    assert segmenter.add_support(name, Cloud(frame.xyz[part], frame.rgb[part], pose=frame.pose)).cut_out
    assert mean_iou(segmenter.segment(query.cloud), query, [name]) > 0.6


def test_a_correction_removes_its_likes_and_keeps_the_rest(segmenter, lesson, query):
    segmenter.add_support("seat", lesson.cloud, lesson.mask("chair") | lesson.mask("person"), exhaustive=True)
    assert segmenter.segment(query.cloud).mask("seat")[query.mask("person")].mean() > 0.5
    segmenter.add_support("seat", query.cloud, query.mask("person"), negative=True)
    seats = segmenter.segment(query.cloud).mask("seat")
    assert seats[query.mask("person")].mean() < 0.1
    assert seats[query.mask("chair")].mean() > 0.5


def test_a_click_selects_the_thing_without_the_floor(segmenter, lesson):
    points = lesson.cloud.xyz[lesson.mask("person")]
    click = points[np.linalg.norm(points - points.mean(0), axis=1).argmin()]
    encoded = segmenter.encode(lesson.cloud)
    assert iou(segmenter.select(encoded, clicks=[click]), lesson.mask("person")) > 0.7
    with pytest.raises(ValueError, match="nothing at"):
        segmenter.select(encoded, clicks=[(0, 0, -5)])


def test_removing_and_restoring(segmenter, lesson):
    chair, table = teach(segmenter, colourless(lesson), lesson, ["chair", "table"])
    before = segmenter.segment(colourless(lesson))
    assert segmenter.remove_support("chair") == [chair]
    assert segmenter.segment(colourless(lesson)).classes == {table.class_id: "table"}
    assert segmenter.restore_support() == [chair]
    assert np.array_equal(segmenter.segment(colourless(lesson)).labels, before.labels)
    assert segmenter.remove_support(table.id) == [table]
    assert teach(segmenter, colourless(lesson), lesson, ["table"])[0].class_id > table.class_id


def test_a_store_gives_the_same_labels_after_a_restart(tmp_path, lesson, query):
    """With enough examples that each is thinned, and one taught at another scale."""
    first = Segmenter(device="cpu", store=tmp_path)
    teach(first, colourless(lesson), lesson, ["chair"] * 10)
    first.remove_support(1)
    first.add_support("table", first.encode(lesson.cloud, voxel_size=0.02), lesson.mask("table"))
    second = Segmenter(device="cpu", store=tmp_path)
    assert second.list_supports() == first.list_supports()
    assert np.array_equal(second.segment(query.cloud).confidence, first.segment(query.cloud).confidence)
    coarser = Segmenter(device="cpu", store=tmp_path, voxel_size=0.05)
    assert mean_iou(coarser.segment(query.cloud), query, ["chair", "table"]) > 0.5


def test_a_frame_sees_a_whole_support_set(segmenter, lesson):
    encoded = segmenter.encode(colourless(lesson))
    teach(segmenter, colourless(lesson), lesson, ["chair", "table"])

    def churn():
        for _ in range(4):
            segmenter.clear_supports()
            segmenter.restore_support()

    expected = segmenter.segment(encoded).labels
    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(churn)
        while not changing.done():
            result = segmenter.segment(encoded)
            assert np.array_equal(result.labels, expected * bool(result.classes))
        changing.result()


@pytest.mark.parametrize(
    ("name", "mask", "negative", "cause"),
    [
        (" ", None, False, "blank"),
        ("\u200b\u3000", None, False, "blank"),
        ("caf\udce9", None, False, "not text"),
        ("a\0b", None, False, "control character"),
        ("chair", np.ones(7, bool), False, "a value for each"),
        ("chair", np.zeros((240, 320), bool), False, "marks no valid point"),
        ("chair", np.full((240, 320), 0.3), False, "booleans"),
        ("chair", None, True, "no class 'chair' to correct"),
    ],
)
def test_a_bad_example_is_refused_and_not_stored(segmenter, lesson, name, mask, negative, cause):
    with pytest.raises(ValueError, match=cause):
        segmenter.add_support(name, colourless(lesson), mask, negative=negative)
    assert segmenter.list_supports() == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"device": "gpu"}, "auto, cpu, cuda"),
        ({"device": f"cuda:{torch.cuda.device_count()}"}, "CUDA devices"),
        ({"model": "best"}, "model must be attmpti, capsule, default"),
        ({"voxel_size": 40}, "in metres"),
        ({"min_confidence": 50}, "from 0 to 1"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        Segmenter(**options)


def test_what_is_marked_above_the_floor_is_not_the_floor(segmenter):
    """A lidar's lowest rings show nothing of a near pallet but a flat patch."""
    floor = np.stack([*np.mgrid[-4:4:0.03, -4:4:0.03], np.ones((267, 267))], -1).reshape(-1, 3)
    reach = np.abs(floor[:, :2]).max(1)
    floor[reach < 0.6, 2] += 0.14
    seen = (reach < 0.6) | (reach > 2.5)
    encoded = segmenter.encode(Cloud(floor[seen], pose=np.eye(4)), voxel_size=0.04)
    segmenter.add_support("pallet", encoded, reach[seen] < 0.6)
    assert segmenter.segment(encoded).mask("pallet")[reach[seen] > 2.5].mean() < 0.1
