"""The default model's few-shot loss, and the examples that it learns from."""

from functools import partial
from itertools import islice

import numpy as np
import pytest
import torch
from fs_pcseg_training.default import examples
from fs_pcseg_training.default.episodes import EpisodeLoss, Truth, draw_lessons, solve_lessons
from fs_pcseg_training.recipe import Generation
from torch.nn.functional import normalize, one_hot

from fs_pcseg_ros.models.default.config import MatcherConfig
from fs_pcseg_ros.models.default.regression import Regression
from fs_pcseg_ros.models.default.shape import ShapeConfig, ShapeNet
from fs_pcseg_ros.models.support import Support
from fs_pcseg_ros.scenes.kit import Dice

CONFIG = MatcherConfig()


def truth(seed):
    rng = np.random.default_rng(seed)
    categories, instances, areas = rng.integers(0, 4, 300), rng.integers(0, 2, 300), np.ones(300, np.float32)
    lessons = draw_lessons(categories, instances, areas, Dice(rng))
    return Truth(torch.from_numpy(categories), torch.from_numpy(areas), lessons)


@pytest.mark.parametrize("seed", range(3))
def test_training_solves_what_the_matcher_solves(seed):
    torch.manual_seed(seed)
    categories, _, lessons = truth(seed)
    features = normalize(torch.randn(300, 16) + 3 * one_hot(categories, 16), dim=1)
    for found, marked, unmarked in zip(solve_lessons(features, lessons, CONFIG), *lessons[1:], strict=True):
        support = Support((features[marked > 0],), (features[unmarked > 0],), negative=False)
        expected = Regression([[support]], [CONFIG.shape_only], CONFIG, None).weights[0, :, 0, 0]
        torch.testing.assert_close(found, expected, rtol=0.01, atol=1e-3)


def test_only_features_that_carry_over_to_other_scenes_lower_the_loss():
    def loss(shift):
        scenes = [(one_hot(truth(i).categories + shift * i, 16).float(), truth(i)) for i in range(3)]
        return float(EpisodeLoss(CONFIG)(scenes, family_of=torch.arange(4)))

    assert loss(shift=0) < 0.02 and loss(shift=4) > 0.98


def test_scenes_side_by_side_get_the_features_and_gradients_of_each_alone(monkeypatch):
    monkeypatch.setattr(examples, "_POOL", 1)
    how = Generation(showings=1, scored_voxels=256)
    scenes = list(islice(examples.Examples(partial(examples.generated_scenes, how), (0,), torch.float32, how), 3))
    torch.manual_seed(0)
    net = ShapeNet(ShapeConfig(widths=(8,) * 5, inner=(8,) * 5, head=16, features=8))
    results = []
    for batches in (scenes, [examples.side_by_side(scenes)]):
        features = torch.cat([net(*batch[:3]) for batch in batches])
        gradients = torch.autograd.grad(features[:, 0].sum(), list(net.parameters()))
        results.append((features, normalize(torch.cat([each.flatten() for each in gradients]), dim=0)))
    torch.testing.assert_close(*results, rtol=0, atol=1e-4)
