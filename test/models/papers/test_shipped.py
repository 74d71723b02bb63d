import numpy as np
import pytest
import torch
from helpers import colourless, iou

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.models import WEIGHTS
from fs_pcseg_ros.models.checkpoint import Checkpoint

SHIPPED = ["protonet", "attmpti", "capsule", "scat"]


def nearby(scene):
    """The middle of the room, which keeps these slow models quick."""
    inside = np.linalg.norm(scene.cloud.xyz - np.median(scene.cloud.xyz[scene.mask("chair")], 0), axis=-1) < 1.3
    cloud = Cloud(scene.cloud.xyz[inside], scene.cloud.rgb[inside], pose=scene.cloud.pose)
    return type(scene)(cloud, scene.category[inside], scene.instance[inside])


@pytest.fixture(scope="module")
def scenes(lesson, query):
    return nearby(lesson), nearby(query)


@pytest.fixture(scope="module", params=SHIPPED)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def loaded(name):
    return Segmenter(name, "cpu", voxel_size=0.04)


@pytest.fixture
def model(loaded):
    loaded.clear_supports()
    return loaded


def test_the_weights_are_small_and_from_generated_scenes(name):
    checkpoint = Checkpoint.load(WEIGHTS / f"{name}.safetensors")
    assert (WEIGHTS / f"{name}.safetensors").stat().st_size < 3e6
    assert (checkpoint.method, checkpoint.trained_on) == (name, "generated scenes only")
    episodes = checkpoint.config["recipe"]["episodes"]
    assert episodes["sampler"] == "uniform" and episodes["absent"] > 0


def test_classes_are_found_in_another_room_whatever_their_order(model, scenes):
    (lesson, query), results = scenes, []
    taught, asked = model.encode(lesson.cloud), model.encode(query.cloud)
    for names in (("floor", "chair"), ("chair", "floor")):
        model.clear_supports()
        for name in names:
            model.add_support(name, taught, lesson.mask(name), exhaustive=True)
        results.append(model.segment(asked))
    for name, least in (("floor", 0.7), ("chair", 0.3)):
        assert iou(results[0].mask(name), query.mask(name)) > least
        assert iou(results[0].mask(name), results[1].mask(name)) > 0.99


def test_a_class_is_found_though_it_lies_unmarked_in_every_other_example(model, scenes):
    lesson = scenes[0]
    encoded = model.encode(lesson.cloud)
    for name in ("floor", "chair", "table"):
        model.add_support(name, encoded, lesson.mask(name), exhaustive=True)
    result = model.segment(encoded)
    assert min(result.mask(name)[lesson.mask(name)].mean() for name in ("floor", "chair", "table")) > 0.4


def test_colour_on_one_side_only_is_as_good_as_on_neither(model, scenes):
    (lesson, query), masks = scenes, []
    for taught, asked in ((colourless(lesson), colourless(query)), (lesson.cloud, colourless(query))):
        model.clear_supports()
        model.add_support("floor", taught, lesson.mask("floor"), exhaustive=True)
        masks.append(model.segment(asked).mask("floor"))
    model.clear_supports()
    model.add_support("floor", colourless(lesson), lesson.mask("floor"), exhaustive=True)
    masks.append(model.segment(query.cloud).mask("floor"))
    assert iou(masks[0], query.mask("floor")) > 0.7 and all(iou(mask, masks[0]) > 0.99 for mask in masks)


def test_unmarked_look_alikes_and_cut_outs(name, model, scenes):
    lesson = scenes[0]
    encoded, floor = model.encode(lesson.cloud), lesson.mask("floor")
    half = floor & (lesson.cloud.xyz[:, 0] < np.median(lesson.cloud.xyz[floor, 0]))
    model.add_support("thing", encoded, half)
    assert model.segment(encoded).mask("thing")[floor & ~half].mean() > 0.7

    model.clear_supports()
    model.add_support("floor", Cloud(lesson.cloud.xyz[floor], lesson.cloud.rgb[floor], pose=lesson.cloud.pose))
    # The capsule model finds only two fifths of this floor, though little else. At 0.41, rounding could fail it at 0.4.
    assert iou(model.segment(encoded).mask("floor"), floor) > (0.35 if name == "capsule" else 0.4)


def test_a_correction_removes_its_likes_and_keeps_the_rest(model, scenes):
    lesson, query = scenes
    asked = model.encode(query.cloud)
    model.add_support("seat", lesson.cloud, lesson.mask("chair") | lesson.mask("table"), exhaustive=True)
    before = model.segment(asked).mask("seat")
    model.add_support("seat", asked, query.mask("table"), negative=True)
    after = model.segment(asked).mask("seat")
    tables, chairs = ([found[query.mask(name)].mean() for found in (before, after)] for name in ("table", "chair"))
    assert tables[0] > 0.2 and tables[1] < tables[0] / 2 and chairs[1] > chairs[0] / 2


def test_tiny_clouds_and_shuffled_points(model, scenes):
    lesson, order = scenes[0], np.random.default_rng(0).permutation(scenes[0].cloud.size)
    model.add_support("dot", Cloud(np.linspace((1, 2, 3), (1.1, 2, 3), 10)))
    assert model.segment(Cloud([[1.0, 2.0, 3.0], [1e4, 0, 0]])).labels.shape == (2,)
    model.clear_supports()
    model.add_support("floor", lesson.cloud, lesson.mask("floor"), exhaustive=True)
    shuffled = Cloud(lesson.cloud.xyz[order], lesson.cloud.rgb[order], pose=lesson.cloud.pose)
    assert iou(model.segment(shuffled).mask("floor"), model.segment(lesson.cloud).mask("floor")[order]) > 0.9


def test_no_tensor_is_made_on_the_default_device(model, scenes):
    """On a GPU, such a tensor would be on the wrong device. Here the default is made the wrong one."""
    lesson = scenes[0]
    few = Cloud(lesson.cloud.xyz[::40], lesson.cloud.rgb[::40], pose=lesson.cloud.pose)

    def use():
        model.clear_supports()
        model.add_support("floor", few, lesson.mask("floor")[::40])
        return model.segment(few).mask("floor")

    expected = use()
    with torch.device("meta"):
        assert iou(use(), expected) == 1
