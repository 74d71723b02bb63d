from itertools import combinations

import laspy
import numpy as np
import pytest

from fs_pcseg_ros import Segmentation
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.palette import class_colour
from fs_pcseg_ros.io.writers import WRITABLE, write_cloud


def result_for(shape):
    rng = np.random.default_rng(1)
    return Segmentation(rng.integers(0, 3, shape).astype(np.int32), rng.random(shape, np.float32), {1: "a", 2: "b"})


@pytest.mark.parametrize("origin", [0, 5e6])
@pytest.mark.parametrize("suffix", [*WRITABLE, ".NPZ"])
def test_every_format_keeps_the_points_and_their_fields(suffix, origin, tmp_path):
    rng = np.random.default_rng(0)
    xyz = rng.normal(origin, 2, (4, 5, 3)).astype(np.float64 if origin else np.float32)
    xyz[1, 2] = np.nan
    rgb, truth, echo = rng.integers(0, 256, (4, 5, 3), np.uint8), rng.integers(0, 9, (4, 5)), rng.random((4, 5))
    np.savez(tmp_path / "in.npz", xyz=xyz, rgb=rgb, label=truth, intensity=echo)
    file, result = read_cloud(tmp_path / "in.npz"), result_for((4, 5))
    write_cloud(tmp_path / f"out{suffix}", file, result)

    back, las = read_cloud(tmp_path / f"out{suffix}"), suffix in (".las", ".laz")
    assert (back.cloud.shape == (4, 5)) == (suffix.lower() in (".pcd", ".ply", ".npy", ".npz"))
    kept = file.cloud.valid.ravel() | (not las)
    np.testing.assert_allclose(
        back.cloud.xyz.reshape(-1, 3), xyz.reshape(-1, 3)[kept], rtol=0, atol=1e-4 if las else 1e-6
    )
    assert (back.cloud.rgb.reshape(-1, 3) == rgb.reshape(-1, 3)[kept]).all()
    fields = {"label": result.labels, "confidence": result.confidence, "input_label": truth}
    for name, values in (fields | {"input_intensity" if las else "intensity": echo}).items():
        np.testing.assert_allclose(back.fields[name].ravel(), values.ravel()[kept], atol=1e-7)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_survey_keeps_its_coordinate_system_and_is_painted(tmp_path):
    survey = laspy.create(point_format=1, file_version="1.2")
    survey.header.scales, survey.header.offsets = [0.01] * 3, [4e5, 5e6, 0]
    survey.header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["somewhere"]'))
    survey.x, survey.y, survey.z = 4e5 + np.arange(6.0), 5e6 + np.arange(6.0), np.arange(6.0)
    survey.classification, survey.gps_time = np.arange(6), np.arange(6) + 0.5
    survey.write(tmp_path / "in.las")
    write_cloud(tmp_path / "out.laz", read_cloud(tmp_path / "in.las"), result := result_for(6))
    back = laspy.read(tmp_path / "out.laz")
    assert all((np.asarray(back[name]) == survey[name]).all() for name in ("X", "classification", "gps_time"))
    assert back.header.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["somewhere"]'
    assert {tuple(c) for c in read_cloud(tmp_path / "out.laz").cloud.rgb[result.labels == 1]} == {class_colour(1)}


# Machado, Oliveira and Fernandes' protanopia, deuteranopia and tritanopia, in linear RGB.
SIGHTS = [
    np.eye(3),
    [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
]


@pytest.mark.parametrize("sight", SIGHTS)
def test_twenty_classes_differ_in_colour_for_every_kind_of_sight(sight):
    linear = (np.array([(80, 80, 80), *map(class_colour, range(1, 21))]) / 255) ** 2.2
    xyz = (linear @ np.transpose(sight)).clip(0, 1) @ [
        [0.434, 0.213, 0.018],
        [0.376, 0.715, 0.109],
        [0.19, 0.072, 0.873],
    ]
    lab = np.cbrt(xyz) @ [[0, 500, 0], [116, -500, 200], [0, 0, -200]]
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 10
