import numpy as np
import pytest
import torch
from helpers import colourless, degrees_between

from fs_pcseg_ros import Cloud, Segmentation, find_objects
from fs_pcseg_ros.geometry.components import components
from fs_pcseg_ros.geometry.rigid import moved, quaternion_of, rigid
from fs_pcseg_ros.scenes import generate


def objects_of(encoded, labels):
    labels, confidence = labels.astype(np.int32), np.full(labels.shape, 0.75, np.float32)
    return find_objects(encoded, Segmentation(labels, confidence, {1: "crate", 2: "drum"}))


@pytest.mark.parametrize("seed", range(5))
def test_components_agree_with_a_transitive_closure(seed):
    rng = np.random.default_rng(seed)
    neighbours, linked = rng.integers(0, 80, (80, 3)), rng.random((80, 3)) < 0.25
    reach = np.eye(80, dtype=bool)
    reach[np.nonzero(linked)[0], neighbours[linked]] = True
    for _ in range(7):
        reach = (reach | reach.T) @ (reach | reach.T)
    assert components(torch.tensor(neighbours), torch.tensor(linked)).tolist() == reach.argmax(1).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_quaternions_and_matrices_are_inverse(seed):
    quaternion = np.random.default_rng(seed).normal(size=4) * (1, 1, 1, seed % 2)
    assert abs(quaternion_of(rigid((1, 2, 3), quaternion)) @ quaternion) == pytest.approx(np.linalg.norm(quaternion))


@pytest.mark.parametrize("seed", range(4))
def test_a_box_is_found_upright_in_any_frame(segmenter, seed):
    rng = np.random.default_rng(seed)
    size, yaw = np.array([1.2, 0.5, 0.8]), rng.uniform(-np.pi, np.pi)
    surface = rng.uniform(-0.5, 0.5, (30_000, 3))
    surface[np.arange(30_000), rng.integers(0, 2 + seed % 2, 30_000)] = 0.5  # two faces, or three
    crate = rigid((2, 1, 0.4), (0, 0, np.sin(yaw / 2), np.cos(yaw / 2)))
    floor, speck = rng.uniform((-3, -3, -0.1), (4, 4, -0.1), (40_000, 3)), rng.normal((-2, 0, 1), 0.01, (50, 3))
    world = np.concatenate([moved(crate, surface * size), floor, speck])
    pose = rigid((4e5, 5e6, 10), rng.normal(size=4))
    encoded = segmenter.encode(Cloud(moved(np.linalg.inv(pose), world), pose=pose), voxel_size=0.04)

    (found,) = objects_of(encoded, np.repeat([1, 0, 1], [30_000, 40_000, 50]))
    assert (found.class_name, found.num_points, found.score) == ("crate", 30_000, pytest.approx(0.75))
    placed = pose @ found.pose
    assert np.abs(placed[:3, 3] - crate[:3, 3]).max() < 0.03 and np.abs(found.size - size).max() < 0.05
    assert degrees_between(placed[:3, 2], (0, 0, 1)) < 0.5 and abs(placed[:3, 0] @ crate[:3, 0]) > 0.999


def test_each_chair_is_an_object_and_touching_classes_stay_apart(segmenter, lesson):
    found = objects_of(segmenter.encode(colourless(lesson)), lesson.mask("chair") + 2 * lesson.mask("floor"))
    chairs = [
        np.median(lesson.cloud.xyz[lesson.instance == i], 0) for i in np.unique(lesson.instance[lesson.mask("chair")])
    ]
    assert found[0].class_id == 2 and len(chairs) > 1
    assert all(
        min(np.linalg.norm(thing.centre - chair) for thing in found if thing.class_id == 1) < 0.35 for chair in chairs
    )
    assert objects_of(segmenter.encode(colourless(lesson)), 0 * lesson.category) == []


def test_a_lidars_rings_do_not_slice_a_car(segmenter):
    scene = generate("street", "lidar", 3)
    near = scene.mask("car") & (np.linalg.norm(scene.cloud.xyz, axis=-1) < 20)
    car = scene.instance == np.bincount(scene.instance[near]).argmax()
    assert objects_of(segmenter.encode(scene.cloud), car)[0].num_points > 0.9 * car.sum()
