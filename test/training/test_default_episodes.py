"""The default model's few-shot loss, and the examples that it learns from."""

from functools import partial
from itertools import count, islice

import numpy as np
import pytest
import torch
from fs_pcseg_training.default import examples
from fs_pcseg_training.default.episodes import EpisodeLoss, solve_lessons, truth_of
from fs_pcseg_training.recipe import Generation
from torch.nn.functional import normalize, one_hot

from fs_pcseg_ros.models.default.config import MatcherConfig
from fs_pcseg_ros.models.default.regression import Regression
from fs_pcseg_ros.models.default.shape import ShapeConfig, ShapeNet
from fs_pcseg_ros.models.support import Support
from fs_pcseg_ros.scenes.kit import Dice

CONFIG = MatcherConfig()


def truth(seed):
    """Of 300 voxels, and 20 rows of padding."""
    rng = np.random.default_rng(seed)
    return truth_of(rng.integers(0, 4, 300), rng.integers(0, 2, 300), np.ones(300, np.float32), 320, Dice(rng))


@pytest.mark.parametrize("seed", range(3))
def test_training_solves_what_the_matcher_solves(seed):
    torch.manual_seed(seed)
    categories, _, lessons = truth(seed)
    features = normalize(torch.randn(320, 16) + 3 * one_hot(categories[0] % 16, 16), dim=1)
    (maps,) = solve_lessons(features[None], lessons, CONFIG)
    for found, marked, unmarked in zip(maps, lessons.marked[0], lessons.unmarked[0], strict=True):
        support = Support((features[marked > 0],), (features[unmarked > 0],), negative=False)
        expected = Regression([[support]], [CONFIG.shape_only], CONFIG, None).weights[0, :, 0, 0]
        torch.testing.assert_close(found, expected, rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("steps", [[[0, 1, 2]], [[0], [1], [2]]], ids=["in one step", "remembered"])
def test_only_features_that_carry_over_to_other_scenes_lower_the_loss(steps):
    def last_loss(shift):
        episodes = EpisodeLoss(CONFIG)
        for seeds in steps:
            scenes = examples.joined_truth([truth(seed) for seed in seeds])
            features = one_hot((scenes.categories + shift * torch.tensor(seeds)[:, None]) % 16, 16).float()
            loss = episodes(features, scenes, family_of=torch.arange(4))
        return float(loss)

    assert last_loss(shift=0) < 0.02 and last_loss(shift=4) > 0.98


def test_every_example_is_shown_as_often_as_asked_and_never_twice_in_a_row(monkeypatch):
    monkeypatch.setattr(examples.Examples, "_example", lambda self, scene, *_: scene)
    stream = examples.Examples(lambda _: zip(count(), count()), (0,), torch.float32, Generation(showings=3))
    shown = np.array(list(islice(stream, 500)))
    assert np.bincount(shown)[:100].tolist() == [3] * 100
    assert min(np.diff(np.flatnonzero(shown == number)).min() for number in range(100)) > 16


def test_scenes_side_by_side_get_the_features_and_gradients_of_each_alone(monkeypatch):
    monkeypatch.setattr(examples, "_POOL", 1)
    how = Generation(showings=1, scored_voxels=256)
    scenes = list(islice(examples.Examples(partial(examples.generated_scenes, how), (0,), torch.float32, how), 3))
    torch.manual_seed(0)
    net = ShapeNet(ShapeConfig(widths=(8,) * 5, inner=(8,) * 5, head=16, features=8))
    results = []
    for batches in (scenes, [examples.side_by_side(scenes)]):
        features = torch.cat([net(*batch[:2], batch.rows.flatten()) for batch in batches])
        gradients = torch.autograd.grad(features[:, 0].sum(), list(net.parameters()))
        results.append((features, normalize(torch.cat([each.flatten() for each in gradients]), dim=0)))
    torch.testing.assert_close(*results, rtol=0, atol=1e-4)


def test_training_and_inference_take_different_paths_to_the_same_features(monkeypatch):
    monkeypatch.setattr(examples, "_POOL", 1)
    how = Generation(scored_voxels=256)
    pyramid, descriptors, rows, _ = next(
        iter(examples.Examples(partial(examples.generated_scenes, how), (0,), torch.float32, how))
    )
    net = ShapeNet(ShapeConfig(widths=(8,) * 5, inner=(8,) * 5, head=16, features=8))
    trained, inferred = net(pyramid, descriptors, rows[0]), net(pyramid, descriptors)[rows[0]]
    torch.testing.assert_close(trained, inferred, rtol=0, atol=1e-4)
