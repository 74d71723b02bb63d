"""Modelled shapes in generated scenes, from a small library that the test writes itself."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from fs_pcseg_training.data import artefacts
from fs_pcseg_training.data.mixture import Kind, labels_of, new_scene
from fs_pcseg_training.data.shapes import catalogue
from fs_pcseg_training.data.shapes.stock import CastMesh, full_stock
from fs_pcseg_training.recipe import load_recipe
from staged_scenes import can, table_with

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.scenes.kit import Dice
from fs_pcseg_ros.scenes.sensors import depth_camera, look_at
from fs_pcseg_ros.scenes.world import Thing, World

pytest.importorskip("embreex")

# A wedge whose ridge is at the top of its front, which is +y and +z in these files.
WEDGE = "v 0 0 0\nv 4 0 0\nv 0 0 2\nv 4 0 2\nv 0 1 2\nv 4 1 2\nvt 0 0\ng part\n"
WEDGE += "f 1/1 2/1 4/1 3/1\nf 3//1 4//1 6//1 5//1\nf 1 2 6 5\nf 1 3 5\nf -5 -3 -1\n"
SIZES = {"Chair": (50, 55, 90), "Bicycle": (60, 170, 100), "Sitting boy": (60, 80, 130), "Old barrow": (60, 90, 70)}


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Takes the place of the package. Returns a list that grows whenever that is fetched."""
    lines = ["# A comment", "id=test", "dropOnTopElevation#-1"]
    for number, (name, size) in enumerate(SIZES.items(), 1):
        fields = dict(zip(("name", "model", "width", "depth", "height"), (name, "/a/wedge.obj", *size), strict=True))
        lines += [f"{field}#{number}={value}" for field, value in fields.items()]
    lines.append("modelRotation#2=-1 0 0 0 1 0 0 0 -1")
    with zipfile.ZipFile(tmp_path / "test.sh3f", "w") as file:
        file.writestr("PluginFurnitureCatalog.properties", "\r\n".join(lines))
        file.writestr("a/wedge.obj", WEDGE)
    fetches = []
    monkeypatch.setattr(catalogue, "_fetch", lambda folder: fetches.append(folder) or [tmp_path / "test.sh3f"])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    full_stock.cache_clear()
    yield fetches
    full_stock.cache_clear()


def test_models_stand_upright_at_their_true_size_and_are_fetched_once(library):
    catalogue.load_models()
    chair, bicycle, *_ = catalogue.load_models()
    assert len(library) == 1 and chair.name == "chair" and len(chair.faces) == 8
    np.testing.assert_allclose(chair.size, (0.5, 0.55, 0.9))
    for model, ridge in ((chair, -1), (bicycle, 1)):
        assert np.abs(model.vertices).max(0).tolist() == [1, 1, 1]
        assert (model.vertices[model.vertices[:, 2] == 1, 1] == ridge).all()


def test_without_apt_it_says_what_is_needed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="Debian or Ubuntu"):
        catalogue.load_models()


@pytest.mark.parametrize("seed", range(3))
def test_a_mesh_of_a_box_looks_like_the_primitive(seed):
    cube = trimesh.creation.box((2, 2, 2))
    model = catalogue.Model("box", np.ones(3), False, cube.vertices.astype("f4"), cube.faces.astype("u4"))
    frames = []
    for mesh in (None, CastMesh(model, "box")):
        world = World(np.random.default_rng(seed), (4, 4, 4))
        for _ in range(3):
            kit = world.kit()
            kit.box(world.size((0.2, 0.2, 0.2), (1, 1, 1)))
            thing = Thing.of("carton", [replace(kit.solids[0], mesh=mesh)])
            world.add(thing.moved(world.size((-1, -1, 0), (1, 1, 0)), world.around(3), world.around(1)))
        frames.append(depth_camera(world, look_at(np.array([0, -3, 2.0]), np.zeros(3)), 128, colour=False))
    both = frames[0].cloud.valid & frames[1].cloud.valid
    assert both.sum() > 300 and (frames[0].instance == frames[1].instance).mean() > 0.999
    np.testing.assert_allclose(frames[0].cloud.xyz[both], frames[1].cloud.xyz[both], atol=1e-3)


def test_models_of_no_category_are_kinds_of_their_own_and_riders_are_cyclists(library):
    how, dice = replace(load_recipe("long", "default").generate, shapes=1.0), Dice(np.random.default_rng(0))
    kinds = [Kind("street", "lidar", 1, (0.16,), 1), Kind("office", "scan", 1, (0.04,), 1)] * 3
    found = {labels_of(how)[number] for kind in kinds for number in np.unique(new_scene(kind, dice, how).category)}
    assert {"cyclist", "old barrow", "chair", "person"} <= found


def test_mixed_pixels_lie_between_two_surfaces():
    frame = table_with(can(0, 0))
    before = frame.cloud.xyz[..., 2]
    after = artefacts.with_mixed_pixels(frame, Dice(np.random.default_rng(0))).cloud.xyz[..., 2]
    assert np.array_equal(np.isnan(before), np.isnan(after))
    assert np.nanmin(before) <= np.nanmin(after) and np.nanmax(after) <= np.nanmax(before)
    assert 0 < np.nanmean(np.abs(after - before)) < 0.002


def test_a_reconstruction_fuses_a_thin_plate():
    rng = np.random.default_rng(0)
    plate = np.column_stack([rng.random((20_000, 2)), rng.choice([0, 0.004], 20_000)]).astype(np.float32)
    fused = artefacts.reconstructed(plate, 0.05, Dice(rng))
    assert fused[:, 2].std() < 0.6 * plate[:, 2].std() and np.abs(fused - plate).max() < 0.05
