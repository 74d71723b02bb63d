"""Whole commands, from starting the process to its end: start-up, teaching and labelling files."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fs_pcseg_ros.scenes import CATEGORIES

from . import workloads
from .measuring import Setup, row

_FILES = 40


def commands(setup: Setup) -> Iterator[str]:
    lesson, *queries = workloads.scenes("640x480")
    yield row("fs-pcseg --help", [run_command("--help") for _ in range(10)])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options = command_options(setup, folder / "store")
        (folder / "frames").mkdir()
        files = {folder / f"frames/{i}.npz": queries[i % len(queries)] for i in range(_FILES)}
        for path, scene in {folder / "lesson.npz": lesson, **files}.items():
            np.savez(path, xyz=scene.cloud.xyz, rgb=np.asarray(scene.cloud.rgb), label=scene.category)
        labels = {name: CATEGORIES.index(name) for name in workloads.largest_categories(lesson)}
        taught = [
            run_command("teach", n, folder / "lesson.npz", "--label", label, *options) for n, label in labels.items()
        ]
        yield row("fs-pcseg teach", taught)
        one = [run_command("segment", path, "--output", folder / path.name, *options) for path in list(files)[:3]]
        yield row("fs-pcseg segment, one file", one)
        many = run_command("segment", folder / "frames", "--output", folder / "labelled", *options)
        yield row("fs-pcseg segment, each further file", [(many - min(one)) / (_FILES - 1)], note="with its objects")


def command_options(setup: Setup, store: Path) -> list[object]:
    return [
        "--store",
        store,
        "--device",
        setup.device,
        *(["--image-model", setup.image_model] * bool(setup.image_model)),
    ]


def run_command(*arguments: object) -> float:
    """Run `fs-pcseg` in a process of its own, and return the seconds that it took."""
    code = "import sys; from fs_pcseg_ros.cli.main import main; sys.exit(main())"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start
