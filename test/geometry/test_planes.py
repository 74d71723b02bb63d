import numpy as np
import pytest
import torch

from fs_pcseg_ros.geometry.planes import apply, fit_planes, moments
from fs_pcseg_ros.scenes.kit import turn


@pytest.mark.parametrize("seed", range(8))
def test_a_plane_fit_agrees_with_an_eigendecomposition(seed):
    rng = np.random.default_rng(seed)
    xyz = torch.tensor(turn(*rng.uniform(0, 6, 2)) @ (rng.normal(size=(3, 200)) * [[1], [0.7], [0.02]]) + 1)
    plane = fit_planes(moments(xyz).sum(1, keepdim=True), blur=0)
    values, vectors = torch.linalg.eigh(xyz.cov(correction=0))
    assert torch.allclose(apply(plane.facing, vectors[:, :1]), vectors[:, :1], atol=0.01)
    assert plane.thickness.item() == pytest.approx(values[0].sqrt().item(), rel=0.01)
