import re

import pytest
from PIL import Image

from fs_pcseg_ros.cli.main import main


@pytest.mark.parametrize("over_ros", [False, True])
def test_the_demo_prints_its_scores_and_draws(over_ros, tmp_path, capfd, monkeypatch):
    if over_ros:
        pytest.importorskip("rclpy")
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    assert main(["demo", "--frames", "2", "--picture", str(tmp_path / "demo.png"), *["--ros"] * over_ros]) == 0
    said = "".join(capfd.readouterr())
    assert float(re.search(r"mean ([\d.]+)", said)[1]) > 60
    assert re.search(r"\d+ ms", said)
    assert ("the object map has" in said) == over_ros
    assert Image.open(tmp_path / "demo.png").width > 1280
    assert not (tmp_path / "fs_pcseg").exists()


def test_a_mistake_is_one_line(capsys):
    assert main(["demo", "--device", "tpu"]) == 1
    assert capsys.readouterr().err == "fs-pcseg: device must be auto, cpu, cuda or cuda:N, not 'tpu'\n"
