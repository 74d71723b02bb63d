from itertools import combinations

import laspy
import numpy as np
import pytest
from bag_helpers import result_for

from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.palette import class_colour
from fs_pcseg_ros.io.writers import WRITABLE, write_cloud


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
    np.testing.assert_allclose(back.cloud.xyz.reshape(-1, 3), xyz.reshape(-1, 3), rtol=0, atol=1e-4 if las else 1e-6)
    assert (back.cloud.rgb.reshape(-1, 3) == rgb.reshape(-1, 3)).all()
    fields = {
        "label": result.labels,
        "confidence": result.confidence,
        "instance": result.instances,
        "input_label": truth,
    }
    for name, values in (fields | {"input_intensity" if las else "intensity": echo}).items():
        np.testing.assert_allclose(back.fields[name].ravel(), values.ravel(), atol=1e-7)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("suffix", WRITABLE)
def test_every_format_keeps_nanoseconds_arrays_text_and_deep_colour(suffix, tmp_path):
    rng = np.random.default_rng(0)
    fields = {
        "stamp": np.arange(4, dtype=np.uint64) + np.uint64(1700000000123456789),
        "offset": np.array([-(2**60) - 1, -1, 0, 2**60 + 1]),
        "histogram": rng.random((4, 5), np.float32),
        "note": np.array(["=1+1", "a, b", 'é "c"', "d"]),
    }
    colour = dict(zip(("red", "green", "blue"), rng.integers(300, 65536, (3, 4), np.uint16), strict=True))
    np.savez(tmp_path / "in.npz", xyz=rng.random((4, 3)), **fields, **colour)
    write_cloud(tmp_path / f"out{suffix}", read_cloud(tmp_path / "in.npz"), result_for(4))

    back = read_cloud(tmp_path / f"out{suffix}").fields
    assert [back[name].tolist() for name in ("stamp", "offset")] == [fields[n].tolist() for n in ("stamp", "offset")]
    last_bin = back["histogram"][:, 4] if "histogram" in back else back["histogram_4"]
    assert np.array_equal(last_bin.astype(np.float32), fields["histogram"][:, 4])
    assert np.array_equal(back.get("input_red", back.get("red")), colour["red"])
    notes = [note if isinstance(note, str) else bytes(note).rstrip(b"\0").decode() for note in back["note"]]
    assert notes[1:] == fields["note"][1:].tolist()
    assert notes[0] == ("'=1+1" if suffix in (".xyz", ".txt", ".csv", ".tsv", ".asc") else "=1+1")


@pytest.mark.parametrize("suffix", WRITABLE)
def test_every_format_keeps_the_inputs_unit_and_axes(suffix, tmp_path):
    millimetres = np.random.default_rng(0).normal(0, 2000, (9, 3)).round().astype(np.float32)
    np.save(tmp_path / "in.npy", millimetres)
    file = read_cloud(tmp_path / "in.npy", unit="mm", up="-y")
    assert np.allclose(file.cloud.xyz, millimetres / 1000) and np.allclose(file.cloud.pose[2, :3], (0, -1, 0))
    write_cloud(tmp_path / f"out{suffix}", file, result_for(9))
    back = read_cloud(tmp_path / f"out{suffix}")
    np.testing.assert_allclose(back.stored_xyz(), millimetres, atol=1e-6)
    assert back.scale == pytest.approx([1 if suffix in (".npy", ".npz") else 0.001] * 3)


@pytest.mark.parametrize("suffix", WRITABLE)
@pytest.mark.parametrize("points", [0, 1, 3])
def test_every_format_takes_a_cloud_with_no_valid_point(suffix, points, tmp_path):
    np.savez(tmp_path / "in.npz", xyz=np.full((points, 3), np.nan, np.float32))
    write_cloud(tmp_path / f"out{suffix}", read_cloud(tmp_path / "in.npz"), result_for(points))
    if points:
        assert read_cloud(tmp_path / f"out{suffix}").cloud.valid.tolist() == [False] * points


@pytest.mark.parametrize("suffix", WRITABLE)
def test_a_labelled_file_can_be_labelled_and_painted_again(suffix, tmp_path):
    rng = np.random.default_rng(0)
    np.savez(tmp_path / "0.npz", xyz=rng.random((9, 3)), rgb=rng.integers(0, 256, (9, 3), np.uint8))
    file, result = read_cloud(tmp_path / "0.npz"), result_for(9)
    for number in (1, 2, 3):
        write_cloud(tmp_path / f"{number}{suffix}", file, result, paint=number == 3)
        file = read_cloud(tmp_path / f"{number}{suffix}")
    assert all(np.array_equal(file.fields[f"{'input_' * count}label"], result.labels) for count in range(3))
    assert {tuple(colour) for colour in file.cloud.rgb[result.labels == 1]} == {class_colour(1)}


def test_a_spreadsheet_keeps_its_layout_and_every_cell(tmp_path):
    lines = ["Site 4", "Nr;Easting [ft];Northing [ft];Height [ft];R;G;B;Note;Tilt", '007;1,5;2;3;1;2;3;"a; b";']
    lines += ["008;4;5,25;6;4;5;6;Tür;0,5"]
    (tmp_path / "in.csv").write_bytes("\n".join(lines).encode("cp1252"))
    write_cloud(tmp_path / "out.csv", read_cloud(tmp_path / "in.csv"), result_for(2))
    written = (tmp_path / "out.csv").read_text("cp1252").splitlines()
    assert [line[: len(given)] for line, given in zip(written, lines, strict=True)] == lines
    assert ";Tilt;label;confidence" in written[1]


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
