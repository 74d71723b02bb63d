"""The docs' code, commands and links."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from bag_helpers import record
from fs_pcseg_training import commands
from fs_pcseg_training.data.classes import load_classes
from fs_pcseg_training.main import main as train_main
from fs_pcseg_training.recipe import load_recipe

from fs_pcseg_ros import Cloud, Segmentation
from fs_pcseg_ros.cli import doctor, download, view
from fs_pcseg_ros.cli.main import main
from fs_pcseg_ros.io.files import CloudFile
from fs_pcseg_ros.io.writers import write_cloud
from fs_pcseg_ros.scenes import Scene

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands_of(page, program):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [words[1:] for line in lines if (words := shlex.split(line, comments=True)) and words[0] == program]


@pytest.mark.parametrize("page", ["README.md", "docs/library.md", "docs/files.md", "docs/stream.md", "docs/map.md"])
def test_the_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks(ROOT / page, "python")), names)
    assert names["result"].labels.any()


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page, "fs-pcseg")], ids=lambda page: page.name)
def test_the_commands_run(page, lesson, tmp_path, monkeypatch):
    """On a small frame with a person where they click. The other three commands have tests of their own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    for module in (doctor, download, view):
        monkeypatch.setattr(module, "main", lambda _: None)
    xyz = (lesson.cloud.xyz - np.median(lesson.cloud.xyz[lesson.mask("person")], 0) + np.float32([0.1, 0, 0.8]))[
        ::3, ::3
    ]
    label = 1 + 6 * lesson.mask("table")[::3, ::3].astype(np.int32)
    for name in ("scan.pcd", "other.pcd", "bottle.ply", "scans/first.npz"):
        write_cloud(name, CloudFile(Cloud(xyz), {}), Segmentation(label, np.ones(label.shape, np.float32), {}))
    millimetres = np.nan_to_num(xyz) * 1000
    write_cloud(
        "part.ply", CloudFile(Cloud(millimetres), {}), Segmentation(label, np.ones(label.shape, np.float32), {})
    )
    frames = [(second, Scene(Cloud(xyz), label, label)) for second in (10, 11)]
    record(Path("drive"), frames, [(None, "odom", "camera", lesson.cloud.pose)])
    for arguments in commands_of(page, "fs-pcseg"):
        assert main(arguments) == 0, arguments


def test_the_training_commands_and_files_are_understood(tmp_path, monkeypatch):
    given = [arguments for page in PAGES for arguments in commands_of(page, "fs-pcseg-train")]
    parsed = []
    for name in {arguments[0] for arguments in given}:
        monkeypatch.setattr(commands, name, parsed.append)
    assert [train_main(arguments) for arguments in given] == [0] * len(parsed) and len(parsed) > 10
    for options in (options for options in parsed if "recipe" in options):
        load_recipe(options.recipe, getattr(options, "model", "capsule"), changes=options.set)
    for name, text in zip(("classes.yaml", "recipe.yaml"), blocks(ROOT / "docs/training.md", "yaml"), strict=True):
        (tmp_path / name).write_text(text)
    assert load_classes(tmp_path / "classes.yaml").tested(1) == [3, 5]
    assert load_recipe(tmp_path / "recipe.yaml", "capsule").model.prototypes == 50


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert target.exists() and (
            not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
        )
