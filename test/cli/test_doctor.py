import os

import pytest
from helpers import colourless
from stand_ins.gpu import stand_in_gpu
from store_helpers import execute

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.cli import doctor
from fs_pcseg_ros.cli.main import main
from fs_pcseg_ros.models import hub


@pytest.fixture
def examine(tmp_path, monkeypatch, capsys):
    """Runs the named sections of the doctor with small images, and returns its exit status and its report."""
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
    monkeypatch.setattr("fs_pcseg_ros.cli.doctor.arithmetic._TIMED_FRAMES", 1)
    monkeypatch.setattr("fs_pcseg_ros.models.default.views.camera.PATCHES", 24)
    checks = dict(doctor._CHECKS)

    def run(*sections, arguments=()):
        monkeypatch.setattr(doctor, "_CHECKS", {title: checks[title] for title in sections or checks})
        capsys.readouterr()
        return main(["doctor", *map(str, arguments)]), capsys.readouterr().out

    return run


def test_a_sound_installation_passes_and_is_left_as_it_was(examine, tmp_path):
    status, report = examine()
    assert status == 0 and " FAULT " not in report, report
    assert all(word in report for word in ("torch 2.", "DINOv2-S loads", "Nothing has been taught", "shape"))
    assert not list(tmp_path.iterdir()) and not os.environ.get("FS_PCSEG_DISABLE")


def test_each_fault_is_named_with_its_cure_and_the_other_checks_still_run(examine, tmp_path, lesson):
    segmenter = Segmenter(device="cpu", store=tmp_path / "store")
    segmenter.teach("a private name", colourless(lesson), mask=lesson.mask("chair"))
    segmenter.close()
    execute(tmp_path / "store", "UPDATE supports SET mask = x'00'")
    (tmp_path / hub.FILE).write_bytes(b"cut short")
    arguments = ["--store", tmp_path / "store", "--image-model", tmp_path, "--device", "cuda:99"]
    status, report = examine("Device", "Image model", "Store", arguments=arguments)
    assert status == 1 and report.count(" FAULT ") == 3
    assert all(text in report for text in ("'cuda:99' was asked for", "fs-pcseg download", "supports remove --id 1"))
    assert "private" not in report


def test_wrong_settings_of_ros_are_faults_and_addresses_stay_private(examine, tmp_path, monkeypatch):
    pytest.importorskip("rclpy")
    monkeypatch.delenv("RMW_IMPLEMENTATION", raising=False)
    monkeypatch.setenv("ROS_DOMAIN_ID", "300")
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(tmp_path / "missing.xml"))
    status, report = examine("ROS", "DDS")
    assert status == 1 and report.count(" FAULT ") == 2
    assert "ROS_STATIC_PEERS is set" in report and "127.0.0.1" not in report


def test_an_unusable_gpu_is_a_fault(examine):
    with stand_in_gpu() as gpu:
        gpu.error = "CUDA error: no kernel image is available for execution on the device"
        status, report = examine("Device")
    assert status == 1 and "no kernel image" in report and "build of torch" in report


def test_an_optimised_path_that_computes_wrongly_is_singled_out(examine, monkeypatch):
    monkeypatch.setattr("fs_pcseg_ros.cli.doctor.arithmetic.missing_image_model", lambda _: "it is not cached")
    monkeypatch.setattr("fs_pcseg_ros.cli.doctor.arithmetic.PATHS", ["graphs"])
    monkeypatch.setattr("fs_pcseg_ros.runtime.graphs._fill", lambda *_: None)  # Replays see stale inputs.
    with stand_in_gpu():
        status, report = examine("Optimised paths")
    assert status == 1 and report.count(" FAULT ") == 1 and "FS_PCSEG_DISABLE=graphs" in report
    assert "ok       The GPU in float32" in report
