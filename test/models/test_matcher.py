"""The matcher on features that are made by hand, and without smoothing."""

import pytest
import torch
from torch.nn.functional import normalize

from fs_pcseg_ros.geometry.scene import SceneStats
from fs_pcseg_ros.models.default.config import MatcherConfig
from fs_pcseg_ros.models.default.features import Features
from fs_pcseg_ros.models.default.matcher import Matcher
from fs_pcseg_ros.models.default.regression import Regression
from fs_pcseg_ros.models.support import Support

SWEEP = SceneStats(radius=12, view_direction=None, coloured=False, voxel_size=0.16)
VIEW = SceneStats(radius=2, view_direction=(0, 0, 1), coloured=False, voxel_size=0.04)


def rows(*vector, count=1):
    return normalize(torch.tensor([vector], dtype=torch.float32), dim=1).repeat(count, 1)


@pytest.mark.parametrize(
    ("scene", "exhaustive", "finds_hedge"), [(SWEEP, True, False), (SWEEP, False, True), (VIEW, True, True)]
)
def test_in_a_sweep_it_is_not_enough_to_be_unlike_the_ground(scene, exhaustive, finds_hedge):
    car, ground, hedge = (0.8, 0.6, 0), (0, 1, 0), (0.7, -0.6, 0.4)
    example = Support((rows(*car, count=20),), (rows(*ground, count=20),), negative=False, exhaustive=exhaustive)
    matcher = Matcher([[example]], MatcherConfig(), lambda scores, _: scores, None)
    logits = matcher(Features((torch.cat([rows(*each) for each in (car, ground, hedge)]),), surface=None), scene)
    assert (logits[:, 0] > 0).tolist() == [True, False, finds_hedge]


def test_a_faint_difference_of_appearance_counts_more_once_several_rooms_have_shown_it():
    def side(detail):
        return rows(1, count=20), rows(1, detail, count=20), rows(1, count=20)

    def weight_of_detail(count):
        examples = [Support(side(0.03), side(-0.03), negative=False, exhaustive=True) for _ in range(count)]
        return Regression([examples], [MatcherConfig().scan], MatcherConfig(), None).weights[0, 2, 0, 0]

    assert weight_of_detail(5) > 2 * weight_of_detail(1) > 0
