import os
from pathlib import Path

import pytest
import torch

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.runtime.allocator import keep_freed_memory
from fs_pcseg_ros.scenes.showroom import circle, showroom

keep_freed_memory()
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it when it is first imported


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("FS_PCSEG_DATA"):
        pytest.skip("FS_PCSEG_DATA does not name a folder of real scenes")
    return Path(os.environ["FS_PCSEG_DATA"])


@pytest.fixture(scope="session")
def lesson():
    """A camera frame with chairs, a table, a sofa and a person."""
    return circle(showroom(0), 0.25, width=320)


@pytest.fixture(scope="session")
def query():
    """The same kinds of thing in another room."""
    return circle(showroom(1), 0.5, width=320)


@pytest.fixture(scope="session")
def shared_segmenter():
    return Segmenter(device="cpu")


@pytest.fixture
def segmenter(shared_segmenter):
    shared_segmenter.clear_supports()
    return shared_segmenter
