"""A lidar's intensity tells apart what shape cannot, where both the example and the query have it."""

import numpy as np
import pytest
from helpers import iou
from staged_scenes import car, yard_with

from fs_pcseg_ros import Cloud

SHINY, DULL = 3, 4  # the two cars' instances


def sweep(places, seed, scale=1.0):
    scene = yard_with(*(car(*place) for place in places), seed=seed)
    noise = np.random.default_rng(seed).uniform(0.9, 1.1, scene.instance.shape)
    intensity = scale * np.select([scene.instance == SHINY, scene.instance == DULL], [0.9, 0.05], 0.25) * noise
    return Cloud(scene.cloud.xyz, intensity=intensity, pose=scene.cloud.pose), scene.instance


@pytest.fixture
def taught(segmenter):
    cloud, instance = sweep([(7, 3, 0.3), (-6, -4, 0.4)], seed=0)
    segmenter.teach("shiny car", cloud, mask=instance == SHINY, exhaustive=True)
    return segmenter


@pytest.mark.parametrize("scale", [1, 255, 65_535])
def test_it_parts_two_like_shapes_on_any_scale(taught, scale):
    cloud, instance = sweep([(-5, 6, 1.2), (4, -7, 1.0)], seed=1, scale=scale)
    assert iou(taught.segment(cloud).mask("shiny car"), instance == SHINY) > 0.8


@pytest.mark.parametrize("value", [0, 7, np.nan, np.inf, -1])
def test_a_field_that_says_nothing_is_as_none(taught, value):
    cloud, _ = sweep([(7, 3, 0.3), (-6, -4, 0.4)], seed=0)
    without = taught.segment(Cloud(cloud.xyz, pose=cloud.pose)).labels
    constant = taught.segment(Cloud(cloud.xyz, intensity=np.full(cloud.shape, value), pose=cloud.pose)).labels
    assert without.any() and np.array_equal(without, constant)


def test_a_class_that_was_taught_without_it_ignores_it(segmenter):
    cloud, instance = sweep([(7, 3, 0.3), (-6, -4, 0.4)], seed=0)
    plain = Cloud(cloud.xyz, pose=cloud.pose)
    segmenter.teach("car", plain, mask=instance == SHINY)
    assert np.array_equal(segmenter.segment(cloud).labels, segmenter.segment(plain).labels)
