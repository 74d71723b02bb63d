"""Checkpoints in PyTorch's two formats."""

import os

import numpy as np
import pytest
import torch
from fs_pcseg_training.papers.torch_files import read_torch_file

from fs_pcseg_ros import InputError

needs_safe_loading = pytest.mark.skipif(torch.__version__ < "2.6", reason="zip files need torch 2.6")
both_formats = pytest.mark.parametrize("zipped", [False, pytest.param(True, marks=needs_safe_loading)])


@both_formats
def test_every_tensor_comes_back_as_it_was_saved(zipped, tmp_path):
    torch.manual_seed(0)
    shared = torch.randn(4, 6)
    tensors = torch.nn.BatchNorm1d(3).state_dict()
    tensors.update(turned=shared.T, part=shared[1:, ::2], half=shared.half(), double=shared.double())
    content = {"params": tensors, "IoU": np.float64(0.5), "iteration": 7}
    torch.save(content, tmp_path / "file", _use_new_zipfile_serialization=zipped)
    found = read_torch_file(tmp_path / "file")
    assert found["iteration"] == 7
    torch.testing.assert_close(dict(found["params"]), dict(tensors), rtol=0, atol=0)


@both_formats
def test_nothing_in_a_file_is_run(zipped, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"params": MakesAFolder()}, tmp_path / "file", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match="not a PyTorch file of tensors and numbers alone"):
        read_torch_file(tmp_path / "file")
    assert not (tmp_path / "made").exists()


def test_a_file_that_is_cut_off_anywhere_is_refused(tmp_path):
    torch.save({"params": {"weight": torch.ones(5)}}, tmp_path / "file", _use_new_zipfile_serialization=False)
    whole = (tmp_path / "file").read_bytes()
    for length in range(len(whole)):
        (tmp_path / "file").write_bytes(whole[:length])
        with pytest.raises(InputError):
            read_torch_file(tmp_path / "file")
