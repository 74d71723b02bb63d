import numpy as np
import torch
from helpers import prepared

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.pyramid import build_pyramid
from fs_pcseg_ros.models.layers import SparseConv


def test_the_sparse_convolution_and_its_gradients_match_a_dense_one():
    torch.manual_seed(0)
    level = build_pyramid(prepared(Cloud(np.random.default_rng(0).random((300, 3))), 0.1).voxels)[0]
    layer = SparseConv(3, 5).double()
    values = torch.randn(len(level.cells), 3, dtype=torch.float64, requires_grad=True)
    x, y, z = (level.cells[1:] - level.cells.amin(0)).T
    volume = torch.zeros(20, 20, 20, 3, dtype=torch.float64).index_put((x, y, z), values[1:])
    kernel = layer.weight.view(5, 3, 3, 3, 3).permute(0, 4, 1, 2, 3)
    dense = torch.nn.functional.conv3d(volume.permute(3, 0, 1, 2), kernel, layer.bias, padding=1)[:, x, y, z].T
    sparse = layer(values, level.neighbours)[1:]
    with torch.no_grad():
        assert torch.allclose(layer(values, level.neighbours)[1:], dense)
    assert torch.allclose(sparse, dense)
    inputs = (values, layer.weight, layer.bias)
    for ours, theirs in zip(*(torch.autograd.grad(out.sin().sum(), inputs) for out in (sparse, dense)), strict=True):
        assert torch.allclose(ours, theirs)
