import numpy as np
import pytest
import torch
from fs_pcseg_training.data.dataset import Dataset
from fs_pcseg_training.main import main
from training_helpers import CLASSES, toy_room


@pytest.fixture(autouse=True)
def restore_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def toy(tmp_path_factory):
    """A prepared data set of small blocks, whose classes differ in height and colour."""
    folder = tmp_path_factory.mktemp("toy")
    (folder / "clouds").mkdir()
    (folder / "toy.yaml").write_text(CLASSES)
    for number in range(6):
        xyz, rgb, label = toy_room(number)
        np.savez(folder / "clouds" / f"room{number}.npz", xyz=xyz, rgb=rgb, label=label, pose=np.eye(4))
    options = ["--classes", str(folder / "toy.yaml"), "--block-size", "1", "--min-points", "200"]
    assert main(["prepare", "folder", str(folder / "clouds"), "--output", str(folder / "data"), *options]) == 0
    return Dataset(folder / "data")
