import torch
from torch.nn.functional import normalize, one_hot

from fs_pcseg_ros.models.default.adaptation import adapted_maps
from fs_pcseg_ros.models.default.config import MatcherConfig


def test_a_class_spreads_to_what_is_like_its_sure_finds_and_an_absent_one_stays_as_it_is():
    torch.manual_seed(0)
    config, thing = MatcherConfig(), torch.arange(6000) % 8
    features = normalize(one_hot(thing, 16) + 0.05 * torch.randn(6000, 16), dim=1)
    margins = torch.full((6000, 2), -0.4)
    margins[thing == 0, 0] = torch.where(torch.rand(750) < 0.5, 0.3, -0.1)  # Half of it was missed.
    (weights,), shares = adapted_maps((features,), margins, config.shape_only, config.adaptation)
    assert torch.equal(features @ weights[0] > config.shape_only.threshold, thing == 0)
    assert shares[0] > 0.6 and shares[1] < 1e-3
