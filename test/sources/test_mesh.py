import numpy as np
import pytest
import trimesh
from helpers import iou
from PIL import Image
from staged_scenes import can, packet, table_with

from fs_pcseg_ros import InputError
from fs_pcseg_ros.io.meshes import read_mesh
from fs_pcseg_ros.sources import teach_mesh
from fs_pcseg_ros.sources.resting import resting_ups


@pytest.fixture(autouse=True)
def fewer_samples(monkeypatch):
    """The small things here are still covered, and the tests are quicker."""
    monkeypatch.setattr("fs_pcseg_ros.io.meshes._SAMPLES", 50_000)


def test_a_bare_mesh_in_millimetres_is_told_from_other_sizes_and_shapes(segmenter, tmp_path):
    trimesh.creation.cylinder(radius=35, height=120).export(tmp_path / "can.stl")
    teach_mesh(segmenter, "can", read_mesh(tmp_path / "can.stl", "mm"), specific=True)
    others = can(0, 0.1, height=0.17, width=0.1), packet(0.15, -0.05, size=(0.07, 0.06, 0.12))
    scene = table_with(can(-0.15, -0.05), *others)
    assert iou(segmenter.segment(scene.cloud).mask("can"), scene.instance == 2) > 0.8


@pytest.mark.parametrize("suffix", ["obj", "glb"])
def test_a_texture_lies_the_right_way_up(suffix, tmp_path):
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[:32, :, 0] = picture[32:, :, 2] = 255
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
    visual = trimesh.visual.TextureVisuals(uv=0.01 + 0.98 * corners, image=Image.fromarray(picture))
    trimesh.Trimesh(np.c_[corners, np.zeros(4)], [(0, 1, 2), (0, 2, 3)], visual=visual).export(tmp_path / f"a.{suffix}")
    mesh = read_mesh(tmp_path / f"a.{suffix}")
    assert (mesh.rgb[mesh.xyz[:, 1] > 0.1] == (255, 0, 0)).all()
    assert (mesh.rgb[mesh.xyz[:, 1] < -0.1] == (0, 0, 255)).all()


def test_a_scene_keeps_the_places_and_colours_of_its_parts(tmp_path):
    scene = trimesh.Scene()
    for x, colour in ((0, (255, 0, 0)), (0.3, (0, 255, 0))):
        part = trimesh.creation.box((0.1, 0.1, 0.1))
        part.visual.vertex_colors = colour
        scene.add_geometry(part, transform=trimesh.transformations.translation_matrix((x, 0, 0)))
    scene.export(tmp_path / "parts.glb")
    mesh = read_mesh(tmp_path / "parts.glb")
    assert mesh.size == pytest.approx((0.4, 0.1, 0.1), abs=1e-3)
    assert (mesh.rgb[mesh.xyz[:, 0] > 0] == (0, 255, 0)).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no faces"), ("v 0 0 0\nv 1 0 0\nv 0 1 0\n", "no faces"), ("v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3\n", "NaN")],
)
def test_a_broken_mesh_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "broken.obj").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_mesh(tmp_path / "broken.obj")


@pytest.mark.parametrize("seed", range(2))
def test_a_box_rests_on_its_faces_and_mostly_on_the_largest(seed):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    points, _ = trimesh.sample.sample_surface(trimesh.creation.box((0.2, 0.15, 0.07)), 20_000, seed=seed)
    ups = np.abs(resting_ups(points @ axes.T, 24, rng) @ axes)
    assert np.mean(ups.max(1) > 0.99) > 0.9
    counts = np.bincount(ups.argmax(1), minlength=3)
    assert counts.min() > 0 and counts.argmax() == 2
