import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path
from xml.etree import ElementTree

import pytest

import fs_pcseg_ros
from fs_pcseg_ros.models import WEIGHTS, DefaultModel
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.default.config import Tuning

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
    absent = "embreex", "open3d", "triton", "fs_pcseg_training", "tensorboard", "pydantic"
    assert not set(absent) & imported_by("import fs_pcseg_ros.ros.node, fs_pcseg_ros as f; f.Segmenter().warm_up()")
    assert not [path for path in (ROOT / "fs_pcseg_ros").rglob("*.py") if "torch.distributed" in path.read_text()]


# Each layer may import those before it, and never one after it.
LAYERS = (
    {"errors", "cloud", "segmentation"},
    {"runtime"},
    {"geometry"},
    {"kernels"},
    {"models"},
    {"pipeline"},
    {"support"},
    {"segmenter"},
    {"scale", "stream"},
    {"io", "scenes"},
    {"sources"},
    {"ros", "cli", "viewer"},
)


def imports_of(path):
    """The absolute name of everything that a module imports, at any depth of its code."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_nothing_imports_a_layer_above_its_own():
    depth = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    faults = []
    for path in (ROOT / "fs_pcseg_ros").rglob("*.py"):
        own = path.relative_to(ROOT).parts[1].removesuffix(".py")
        if own in ("__init__", "msg", "srv"):
            continue
        for name in imports_of(path):
            package, layer, *_ = [*name.split("."), ""]
            upward = package == "fs_pcseg_ros" and depth.get(layer, 0) > depth[own]
            if upward or package == "fs_pcseg_training" or (package == "rclpy" and own != "ros"):
                faults.append(f"{path.relative_to(ROOT)} imports {name}")
    assert not faults


def test_the_shipped_checkpoint_carries_the_tuned_constants():
    checkpoint = Checkpoint.load(WEIGHTS / "default.safetensors")
    assert checkpoint.config["tuning"]["matcher"] and DefaultModel.tuning_of(checkpoint) == Tuning()
