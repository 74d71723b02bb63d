import pytest
from stand_ins.gpu import stand_in_gpu


@pytest.fixture
def gpu():
    with stand_in_gpu() as entered:
        yield entered


@pytest.fixture(autouse=True)
def small_images(monkeypatch):
    """The image model is most of the stand-in's time, and its size changes no branch and no count."""
    monkeypatch.setattr("fs_pcseg_ros.models.default.views.camera.PATCHES", 24)
    monkeypatch.setattr("fs_pcseg_ros.models.default.views.scan.PATCHES", 2)
