import numpy as np
import pytest

from fs_pcseg_ros.cli.main import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `fs-pcseg` in a folder of its own, and returns what it printed. With `fails`, that is its one line."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))

    def run(*arguments, fails=False):
        capsys.readouterr()
        status, printed = main([str(argument) for argument in arguments]), capsys.readouterr()
        assert status == fails, printed.err
        assert not fails or len(printed.err.splitlines()) == 1
        return printed.err if fails else printed.out

    return run


@pytest.fixture
def files(tmp_path, lesson, query):
    """lesson.npz and query.npz: organised frames with true labels, and no colour, which keeps them quick."""
    for name, scene in (("lesson", lesson), ("query", query)):
        np.savez(tmp_path / f"{name}.npz", xyz=scene.cloud.xyz, label=scene.category)
