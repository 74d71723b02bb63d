import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import fs_pcseg_ros
from fs_pcseg_ros.models import WEIGHTS

ROOT = Path(__file__).parent.parent


def imported_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split())


def test_a_client_of_the_services_does_not_import_torch():
    pytest.importorskip("rclpy")
    assert "torch" not in imported_by("import fs_pcseg_ros.srv, fs_pcseg_ros.cli.main, fs_pcseg_ros.io.pointcloud2")


def test_the_library_needs_no_ros_and_no_file_libraries():
    unwanted = {"rclpy", "rosbags", "pyproj", "laspy", "huggingface_hub", "fs_pcseg_training"}
    assert not unwanted & imported_by("import fs_pcseg_ros as f, fs_pcseg_ros.io.files; f.Segmenter()")


def test_both_builds_have_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == fs_pcseg_ros.__version__


def test_the_weights_are_small():
    assert 0 < (WEIGHTS / "default.safetensors").stat().st_size < 10e6


def test_the_node_needs_no_viewer_kernels_or_training():
    pytest.importorskip("rclpy")
    absent = "open3d", "triton", "fs_pcseg_training", "tensorboard", "pydantic"
    assert not set(absent) & imported_by("import fs_pcseg_ros.ros.node, fs_pcseg_ros as f; f.Segmenter().warm_up()")
    assert not [path for path in (ROOT / "fs_pcseg_ros").rglob("*.py") if "torch.distributed" in path.read_text()]
