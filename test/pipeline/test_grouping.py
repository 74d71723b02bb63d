"""Objects are found whole, apart from their neighbours, and compared as wholes with what was taught."""

import numpy as np
import pytest
import torch
from helpers import degrees_between, iou
from staged_scenes import BLUE, GREEN, can, car, packet, person, pole, table_with, yard_with

from fs_pcseg_ros import Cloud, Segmentation, find_objects
from fs_pcseg_ros.geometry.components import average_linkage
from fs_pcseg_ros.pipeline.boxes import fit_leaning_box
from fs_pcseg_ros.pipeline.grouping import decide, kinds
from fs_pcseg_ros.pipeline.grouping.regions import find_regions
from fs_pcseg_ros.scenes.kit import turn


def objects_in(segmenter, scene):
    encoded = segmenter.encode(scene.cloud)
    result = segmenter.segment(encoded)
    return result, find_objects(encoded, result)


def assert_each_is_one_object(result, scene, instances, least_iou=0.7):
    numbers = [np.bincount(result.instances[scene.instance == i]).argmax() for i in instances]
    assert 0 not in numbers and len(set(numbers)) == len(numbers)
    for number, i in zip(numbers, instances, strict=True):
        assert iou(result.instances == number, scene.instance == i) > least_iou


def test_cans_in_a_tight_row_are_separate_objects_whose_ids_are_their_points_instances(segmenter):
    lesson = table_with(can(-0.1, 0), packet(0.15, 0.05, BLUE))
    segmenter.teach("can", lesson.cloud, mask=lesson.mask("can"))
    scene = table_with(can(-0.072, 0), can(0, 0), can(0.072, 0), packet(-0.2, 0.15, BLUE), seed=1)
    result, found = objects_in(segmenter, scene)
    assert_each_is_one_object(result, scene, (2, 3, 4), least_iou=0.75)
    assert {thing.id: thing.num_points for thing in found} == {
        number: np.count_nonzero(result.instances == number) for number in np.unique(result.instances)[1:]
    }
    assert len(found) == 3 and all(0.5 < thing.score <= 1 for thing in found)
    assert all(abs(thing.size[2] - 0.12) < 0.015 and thing.size[0] < 0.11 for thing in found)


@pytest.mark.parametrize("other", [{"colour": GREEN}, {"height": 0.2, "width": 0.11}], ids=["colour", "size"])
def test_a_specific_class_leaves_out_the_look_alikes_that_a_kind_takes(segmenter, other):
    lesson, scene = table_with(can(0, 0), packet(0.2, 0.1, BLUE)), table_with(can(-0.12, 0), can(0.12, 0, **other))
    shape_alone = Cloud(scene.cloud.xyz, pose=scene.cloud.pose)
    segmenter.teach("kind", lesson.cloud, mask=lesson.mask("can"))
    assert segmenter.segment(shape_alone).mask("kind")[scene.instance == 3].mean() > 0.5
    segmenter.clear_supports()
    assert segmenter.teach("product", lesson.cloud, mask=lesson.mask("can"), specific=True).specific
    assert iou(segmenter.segment(scene.cloud).mask("product"), scene.instance == 2) > 0.85


def test_a_correcting_click_removes_a_look_alike_and_keeps_the_class(segmenter):
    scene = table_with(can(-0.15, 0), can(0.1, 0, height=0.16, width=0.09), can(0, 0.2))
    segmenter.teach("can", scene.cloud, mask=scene.instance == 2)
    assert segmenter.segment(scene.cloud).mask("can")[scene.instance == 3].mean() > 0.9
    segmenter.teach("can", scene.cloud, clicks=[np.median(scene.cloud.xyz[scene.instance == 3], 0)], negative=True)
    assert iou(segmenter.segment(scene.cloud).mask("can"), np.isin(scene.instance, (2, 4))) > 0.85


def test_a_correction_takes_a_thing_out_of_the_region_that_it_shares_with_a_true_object(segmenter, monkeypatch):
    scene = table_with(can(0, 0), can(0.072, 0, BLUE, height=0.09))
    true, wrong = scene.instance == 2, scene.instance == 3

    def merged_regions(model, cloud, *arguments):
        parts, *wholes = find_regions(model, cloud, *arguments)
        both = cloud.voxels.share(torch.from_numpy(true | wrong).flatten()).numpy() > 0.5
        return [parts, *(np.where(both, regions.max() + 1, regions) for regions in wholes)]

    monkeypatch.setattr(decide, "find_regions", merged_regions)
    segmenter.teach("can", scene.cloud, mask=true)
    monkeypatch.setattr(kinds, "part_region", lambda view, rows, *_: [rows])
    assert segmenter.segment(scene.cloud).mask("can")[wrong].mean() > 0.8
    segmenter.teach("can", scene.cloud, mask=wrong, negative=True)
    assert iou(segmenter.segment(scene.cloud).mask("can"), true) > 0.85


@pytest.mark.parametrize("beams", [32, 64])
def test_people_are_one_object_each_alone_or_side_by_side(segmenter, beams):
    lesson = yard_with(person(4, 1), person(-5, 4), beams=beams)
    segmenter.teach("person", lesson.cloud, mask=lesson.mask("person"), exhaustive=True)
    scene = yard_with(person(5, -0.65), person(5, 0), person(5, 0.65), person(-2, -7), beams=beams)
    assert_each_is_one_object(segmenter.segment(scene.cloud), scene, (3, 4, 5, 6), least_iou=0.6)


def test_a_poles_shadow_does_not_cut_a_car_in_two(segmenter):
    lesson = yard_with(car(7, 2, 0.5), car(-9, 9, 1.4), pole(-5, -2))
    segmenter.teach("car", lesson.cloud, mask=lesson.mask("car"), exhaustive=True)
    scene = yard_with(car(10, 0, np.pi / 2), pole(3, 0))
    result, found = objects_in(segmenter, scene)
    assert_each_is_one_object(result, scene, [3])
    assert len(found) == 1 and found[0].size[0] == pytest.approx(4.3, abs=0.3)


def test_floors_and_walls_are_labelled_but_are_no_objects(segmenter):
    scene = yard_with(car(7, 2, 0.5))
    for name in ("floor", "wall", "car"):
        segmenter.teach(name, scene.cloud, mask=scene.mask(name), exhaustive=True)
    result, found = objects_in(segmenter, scene)
    assert iou(result.mask("floor"), scene.mask("floor")) > 0.9 and iou(result.mask("wall"), scene.mask("wall")) > 0.8
    assert [thing.class_name for thing in found] == ["car"]


def test_a_small_packet_is_learned_beside_a_large_one(segmenter):
    large, small = {"size": (0.3, 0.28, 0.24)}, {"size": (0.05, 0.05, 0.04)}
    lesson = table_with(packet(-0.15, 0.12, **large), packet(0.18, -0.1, **small))
    segmenter.teach("packet", Cloud(lesson.cloud.xyz), mask=lesson.mask("packet"), exhaustive=True)
    scene = table_with(packet(-0.13, 0.1, **large), packet(0.2, -0.12, yaw=1.1, **small), seed=1)
    assert_each_is_one_object(segmenter.segment(Cloud(scene.cloud.xyz)), scene, (2, 3), least_iou=0.6)


@pytest.mark.parametrize("seed", range(3))
def test_mixed_pixels_do_not_stretch_a_box(segmenter, seed):
    scene = table_with(can(0.1 * seed - 0.1, -0.1), seed=seed)
    xyz, mask = scene.cloud.xyz.copy(), scene.mask("can")
    rim = (np.roll(mask, -4, 0) & ~mask) & scene.cloud.valid  # the table, just above the can in the image
    xyz[rim] *= np.random.default_rng(seed).uniform(0.78, 1, (rim.sum(), 1))
    labels = (mask | rim).astype(np.int32)
    result = Segmentation(labels, labels.astype(np.float32), {1: "can"}, instances=labels)
    (found,) = find_objects(segmenter.encode(Cloud(xyz, pose=scene.cloud.pose)), result)
    assert rim.sum() > 40 and np.abs(found.size - (0.07, 0.07, 0.12)).max() < 0.02


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("tilt", [0, 0.5])
def test_a_box_follows_a_tilted_carton_and_an_upright_one_stays_upright(seed, tilt):
    rng, size = np.random.default_rng(seed), np.array([0.2, 0.13, 0.05])
    faces = rng.uniform(-0.5, 0.5, (900, 3))
    faces[np.arange(900), rng.choice(3, 900, p=(0.15, 0.2, 0.65))] = 0.5
    rotation = turn(rng.uniform(-np.pi, np.pi), tilt)
    box = fit_leaning_box((faces * size) @ rotation.T + rng.normal(0, 0.001, faces.shape))
    assert degrees_between(box.axes[:, 2], rotation[:, 2]) < (3 if tilt else 1e-3)
    assert np.abs(box.size - size).max() < 0.015 and np.linalg.det(box.axes) == pytest.approx(1)


def test_one_strong_edge_does_not_merge_regions_that_a_seam_divides():
    within = [(a, b) for group in ((1, 2, 3), (4, 5, 6)) for a in group for b in group if a < b]
    a, b = torch.tensor([*within, (1, 4), (2, 5), (3, 6)]).T
    affinity = torch.tensor([0.99] * 6 + [0.9, 0.1, 0.1])
    fine, coarse = average_linkage(7, a, b, affinity, (0.7, 0.3))
    assert len(fine[1:4].unique()) == len(fine[4:].unique()) == 1 and fine[1] != fine[4]
    assert len(coarse[1:].unique()) == 1
