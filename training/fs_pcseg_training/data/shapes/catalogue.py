"""Fetches and reads the 820 models of Sweet Home 3D's furniture libraries, which are under CC0 and CC BY 3.0."""

import io
import os
import re
import subprocess
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from tqdm import tqdm

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.runtime.staging import staged

PACKAGE = "sweethome3d-furniture"
CREDIT = (
    "Sweet Home 3D's furniture libraries, by Scopia Visual Interfaces Systems, Reallusion, Andrew Kator and Jennifer "
    "Legaz, the BlendSwap contributors and eTeks (CC BY 3.0 and CC0)"
)
_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # Its models have y up and face +z. A kit's things face -y.
_CENTIMETRE = 0.01
_CATALOGUE = "PluginFurnitureCatalog.properties"
_PROPERTY = re.compile(r"^(\w+)#(\d+)=(.*)", re.MULTILINE)  # such as width#12=48.4, for the twelfth model


class Model(NamedTuple):
    name: str  # in lower case; many models share one
    size: np.ndarray  # (3,) width, depth and height in metres
    hangs: bool  # on a wall or from a ceiling
    vertices: np.ndarray  # (n, 3), stretched to fill the cube [-1, 1]^3
    faces: np.ndarray  # (m, 3)


def load_models() -> list[Model]:
    """All models. The first call fetches their package of 120 MB with apt, and keeps their shapes in the cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fs_pcseg" / f"{PACKAGE}.npz"
    if not cache.exists():
        with tempfile.TemporaryDirectory() as folder:
            models = [model for library in _fetch(Path(folder)) for model in read_library(library)]
        cache.parent.mkdir(parents=True, exist_ok=True)
        with staged(cache) as unfinished, unfinished.open("wb") as file:
            np.savez(file, *(np.asarray(field) for model in models for field in model))
    with np.load(cache) as saved:
        fields = iter(saved.values())
        rows = zip(*[fields] * len(Model._fields), strict=True)
        return [Model(str(name), size, bool(hangs), *mesh) for name, size, hangs, *mesh in rows]


def read_library(path: Path) -> Iterator[Model]:
    """The models of an SH3F file, which is a zip of OBJ files with a catalogue of Java properties."""
    with zipfile.ZipFile(path) as library:
        entries: dict[str, dict[str, str]] = defaultdict(dict)
        for field, number, value in _PROPERTY.findall(library.read(_CATALOGUE).decode("latin-1")):
            entries[number][field] = value.strip()
        for entry in tqdm(entries.values(), path.stem, unit="model", leave=False, disable=None):
            yield _model(entry, library.read(entry["model"].lstrip("/")))


def _model(entry: dict[str, str], obj: bytes) -> Model:
    # Only the geometry is wanted. Without texture coordinates and groups, a file also reads several times faster.
    lines = (b" ".join(word.partition(b"/")[0] for word in line.split()) for line in obj.splitlines())
    geometry = b"\n".join(line for line in lines if line.startswith((b"v ", b"f ")))
    mesh = trimesh.load_mesh(io.BytesIO(geometry), "obj", process=False)
    rotation = np.array(entry["modelRotation"].split(), float).reshape(3, 3) if "modelRotation" in entry else np.eye(3)
    vertices = mesh.vertices @ (_Z_UP @ rotation).T
    low, high = vertices.min(0), vertices.max(0)
    return Model(
        name=entry["name"].lower(),
        size=_CENTIMETRE * np.array([float(entry[side]) for side in ("width", "depth", "height")]),
        hangs=_CENTIMETRE * float(entry.get("elevation", 0)) > 1,
        vertices=((2 * vertices - low - high) / (high - low).clip(1e-9)).astype(np.float32),
        faces=mesh.faces.astype(np.uint32),
    )


def _fetch(folder: Path) -> list[Path]:
    """Unpack the package, without installing it, and return its libraries."""
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True, text=True)
    try:
        run(["apt-get", "download", PACKAGE])
        run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder])
    except (OSError, subprocess.CalledProcessError) as error:
        cause = error.stderr.strip() if isinstance(error, subprocess.CalledProcessError) else error
        raise InputError(
            f"cannot fetch the package {PACKAGE} ({cause}); this needs Debian or Ubuntu, after `apt-get update`"
        ) from error
    return sorted(folder.rglob("*.sh3f"))
