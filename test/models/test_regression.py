"""The regression, on made-up features."""

import torch
from torch.nn.functional import normalize

from fs_pcseg_ros.models.default.config import MatcherConfig
from fs_pcseg_ros.models.default.regression import Regression
from fs_pcseg_ros.models.support import Support


def rows(*vector, count=1):
    return normalize(torch.tensor([vector], dtype=torch.float32), dim=1).repeat(count, 1)


def test_a_faint_difference_of_appearance_counts_more_once_several_rooms_have_shown_it():
    def side(detail):
        return rows(1, count=20), rows(1, detail, count=20), rows(1, count=20)

    def weight_of_detail(count):
        examples = [Support(side(0.03), side(-0.03), negative=False, exhaustive=True) for _ in range(count)]
        return Regression([examples], [MatcherConfig().scan], MatcherConfig(), None).weights[0, 2, 0, 0]

    assert weight_of_detail(5) > 2 * weight_of_detail(1) > 0
