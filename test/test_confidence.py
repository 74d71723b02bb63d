import numpy as np
import torch
from helpers import iou

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.models.decision import decide
from fs_pcseg_ros.models.default.config import SmoothingConfig
from fs_pcseg_ros.models.default.smoothing import Smoother


def test_confidence_is_the_probability_of_the_label():
    logits = 4 * torch.randn(500, 3, generator=torch.Generator().manual_seed(0)) - 3
    column, confidence = (values[1:] for values in decide(logits, 0.6, 0.0))
    with_background = torch.nn.functional.pad(logits[1:], (1, 0))
    assert torch.equal(column, (with_background - torch.tensor([0.6, 0, 0, 0])).argmax(1))
    torch.testing.assert_close(confidence, with_background.softmax(1).gather(1, column[:, None])[:, 0])


def test_min_confidence_trades_recall_for_precision(lesson, query):
    segmenter, truth = Segmenter(device="cpu"), query.mask("chair")
    segmenter.add_support("chair", lesson.cloud, lesson.mask("chair"))
    lenient = segmenter.segment(encoded := segmenter.encode(query.cloud))
    segmenter.min_confidence = 0.9
    strict, every = segmenter.segment(encoded).mask("chair"), lenient.mask("chair")
    assert np.array_equal(strict, every & (lenient.confidence >= 0.9))
    assert 0 < strict.sum() < every.sum() and truth[strict].mean() > truth[every].mean()


@torch.inference_mode()
def test_scores_spread_along_a_surface_and_not_around_a_corner(segmenter):
    u, v = np.mgrid[0.02:2:0.02, 0.02:2:0.02].reshape(2, -1)
    corner = np.vstack([np.c_[u, v, 0 * u], np.c_[u, 0 * u, v]])
    encoded = segmenter.encode(Cloud(corner, pose=np.eye(4)), voxel_size=0.04)
    on_floor = encoded.at().voxels.centroids[:, 2] < 1
    noise = torch.randn(len(on_floor), generator=torch.Generator().manual_seed(0))
    scores = (on_floor.float() - 0.5 + 0.5 * noise)[:, None]
    smooth, surface = Smoother(SmoothingConfig(), scores.device), segmenter.pipeline.features(encoded).surface
    smoothed = smooth(scores, surface)
    assert iou(scores[:, 0] > 0, on_floor) < 0.8 and iou(smoothed[:, 0] > 0, on_floor) > 0.9
    constant = smooth(torch.full_like(scores, 0.7), surface)
    torch.testing.assert_close(constant[1:], torch.full_like(scores[1:], 0.7), atol=1e-3, rtol=0)
