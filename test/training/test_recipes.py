from dataclasses import replace

import numpy as np
import pytest
from fs_pcseg_training.data.classes import load_classes
from fs_pcseg_training.data.mixture import KINDS, new_scene
from fs_pcseg_training.optimisers import rate_factor
from fs_pcseg_training.recipe import RECIPES, load_recipe

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.models.papers import METHODS
from fs_pcseg_ros.scenes import CATEGORIES
from fs_pcseg_ros.scenes.kit import Dice


@pytest.mark.parametrize("path", sorted(RECIPES.iterdir()), ids=lambda path: path.stem)
def test_every_shipped_recipe_loads_for_every_method(path):
    assert {load_recipe(path.stem, model).model.head for model in METHODS} == {
        "prototype",
        "propagation",
        "transformer",
    }


def test_the_paper_recipe_has_the_papers_schedules():
    train = load_recipe("paper", "attmpti").train
    rates = [train.learning_rate * rate_factor(step / train.steps, train.plateaus) for step in (4999, 5000, 39_999)]
    assert rates == [1e-3, 5e-4, 1e-3 / 128] and train.encoder_learning_rate == 1e-4
    assert load_recipe("paper", "capsule", "scannet").pretrain.epochs == 150
    assert load_recipe("paper", "scat").episodes.block_rule == "scat"


def test_later_layers_win(tmp_path):
    text = "\ufeffextends: paper\r\ntrain:\r\n  steps: 7\r\n  batch: 2\r\nmodels: {scat: {train: {batch: 3}}}\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    recipe = load_recipe(tmp_path / "mine.yaml", "scat", changes=["train.steps=9", "model.layers=[halves]"])
    assert (recipe.train.steps, recipe.train.batch, recipe.train.plateaus, recipe.model.layers) == (
        9,
        3,
        8,
        ("halves",),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("train: {step: 5}", "train.step: no such key"),
        ("model: {prototipes: 5}", "model.prototipes: no such key"),
        ("model: {prototypes: 0}", "prototypes must be above 0"),
        ("train: {learning_rate: fast}", "train.learning_rate"),
        ("episodes: {select_on_test_classes: true}", "only for comparison"),
        ("models: {capsules: {}}", "no model 'capsules'"),
        ("extends: bad.yaml", "extends itself"),
        ("extends: quick", "no file"),
        ("- 1", "keys with values"),
        ("train:\n\tsteps: 1", "bad.yaml: line 2: found character"),
        ("seed: 99999999999999999999", "seed: Input should be less than"),
    ],
)
def test_a_bad_recipe_is_refused_by_its_key(text, cause, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe(tmp_path / "bad.yaml", "capsule")


def test_the_unseen_recipe_takes_a_whole_fold_out_of_the_scenes():
    how, classes = load_recipe("unseen", "default").generate, load_classes("s3dis")
    assert set(classes.folds[0]) <= set(how.without)
    whole, reduced = (new_scene(KINDS[2], Dice(np.random.default_rng(1)), h) for h in (replace(how, without=()), how))
    found = [{CATEGORIES[number] for number in scene.category} for scene in (whole, reduced)]
    assert found[1] == found[0] - set(how.without) != found[0]
    with pytest.raises(InputError, match="no category 'chiar'"):
        load_recipe("unseen", "default", changes=["generate.without=[chiar]"])
