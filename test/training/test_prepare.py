import json
import shutil

import numpy as np
import pytest
from fs_pcseg_training.data.classes import load_classes
from fs_pcseg_training.data.dataset import Dataset
from fs_pcseg_training.data.room import cut_blocks
from helpers import degrees_between
from training_helpers import run, toy_room


def counts(dataset, number=0):
    labels, found = np.unique(dataset.room(number).label, return_counts=True)
    return {dataset.classes.names[label]: count for label, count in zip(labels, found.tolist(), strict=True)}


@pytest.mark.parametrize("seed", range(5))
def test_blocks_follow_attmptis_rule(seed):
    rng = np.random.default_rng(seed)
    xyz = (rng.integers(0, rng.integers(4, 40, 3), (3000, 3)) / 8).astype(np.float32)  # many lie on borders
    size, expected = (1.0, 0.5)[seed % 2], []
    along_x, along_y = (max(1, int(np.ceil((extent - size) / size)) + 1) for extent in xyz.max(0)[:2])
    for corner in np.ndindex(along_x, along_y):
        inside = ((xyz[:, :2] >= np.multiply(corner, size)) & (xyz[:, :2] <= np.multiply(corner, size) + size)).all(1)
        expected += [np.flatnonzero(inside).tolist()] if inside.sum() >= 60 else []
    assert [sorted(block) for block in cut_blocks(xyz, size, 60)] == expected


@pytest.fixture
def s3dis(tmp_path):
    lines = "".join(f"{i / 10} 0.5 1.0 185 187 {i}\n" for i in range(1, 11))
    files = {
        "Area_5/hallway_6/Annotations/ceiling_1.txt": lines.replace("185 187 3", "185\x00187 3"),
        "Area_5/hallway_6/Annotations/ceiiling_2.txt": "\n"
        + lines.replace("0.5 1.0 185 187 4", "0.5 1.\x100 185 187 4"),
        "Area_5/hallway_6/Annotations/wall_3.txt": lines.replace("\n", "\r\n"),
        "Area_5/hallway_6/Annotations/wall_3 (1).txt": lines.replace("\n", "\r\n"),
        "Area_5/hallway_6/Annotations/stairs_1.txt": lines,
        "Area_5/hallway_6/Annotations/._wall_3.txt": "\x00\x05",
        "Area_5/hallway_6/hallway_6.txt": lines,
        "Area_1/office_1/Annotations/Chair_1.TXT": lines,
    }
    for name, text in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(text.encode())
    return tmp_path / "in"


def test_s3dis_with_all_its_known_faults(s3dis, tmp_path, caplog):
    assert run("prepare", "s3dis", s3dis, "--output", tmp_path / "out", "--min-points", 20) == 0
    dataset = Dataset(tmp_path / "out")
    assert dataset.names == ["Area_1_office_1", "Area_5_hallway_6"]
    assert counts(dataset, 0) == {"chair": 10}
    assert counts(dataset, 1) == {"ceiling": 20, "wall": 10, "clutter": 10}
    cloud = dataset.room(1).cloud
    assert (cloud.rgb[:, :2] == (185, 187)).all() and (cloud.xyz[:, 2] == 1).all()
    for said in ("ceiiling_2.txt is taken as ceiling", "control byte", "repeats wall_3.txt", "office_1 has no block"):
        assert said in caplog.text


def test_a_room_that_cannot_be_read_stops_everything(s3dis, tmp_path, capsys):
    command = ("prepare", "s3dis", s3dis, "--output", tmp_path / "out")
    (s3dis / "Area_1/office_2").mkdir()
    assert run(*command) == 1 and "office_2 has no Annotations" in capsys.readouterr().err
    (s3dis / "Area_1/office_2").rmdir()
    (s3dis / "Area_5/hallway_6/Annotations/door_1.txt").write_text("1 2 3 4 5 6\n1 2 3\n")
    assert run(*command) == 1 and "door_1.txt" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    assert run("prepare", "s3dis", s3dis, "--output", s3dis) == 1 and "exists" in capsys.readouterr().err


def test_the_official_scannet_files_give_the_known_labels(data, tmp_path, capsys):
    assert run("prepare", "scannet", data / "native", "--output", tmp_path / "out") == 0
    room, known = Dataset(tmp_path / "out").room(0), np.load(data / "scannet/scene0000_00.npz")
    assert room.name == "scene0000_00" and len(room.blocks) > 20
    expected = dict(zip(load_classes("scannet-benchmark").names, np.bincount(known["label"]), strict=True))
    found = counts(Dataset(tmp_path / "out"))
    assert all(abs(found.get(name, 0) - count) <= 1 for name, count in expected.items() if name != "unannotated")
    shutil.copytree(data / "native/scene0000_00", tmp_path / "scans/scene0000_00")
    assert run("prepare", "scannet", tmp_path / "scans", "--output", tmp_path / "other") == 1
    assert "--label-table" in capsys.readouterr().err


def test_scannet_drops_vertices_of_no_object_and_needs_every_file(tmp_path, capsys):
    scan = tmp_path / "scans/scene0001_00"
    scan.mkdir(parents=True)
    (tmp_path / "scannetv2-labels.combined.tsv").write_text("raw_category\tnyu40class\narmchair\tchair\nlamp\tlamp\n")
    header = "ply\nformat ascii 1.0\nelement vertex 4\n" + "".join(f"property float {a}\n" for a in "xyz")
    (scan / "scene0001_00_vh_clean_2.ply").write_text(header + "end_header\n1 0 0\n2 0 0\n3 0 0\n4 0 0\n")
    (scan / "scene0001_00_vh_clean_2.0.010000.segs.json").write_text(json.dumps({"segIndices": [7, 7, 8, 9]}))
    command = ("prepare", "scannet", tmp_path / "scans", "--output", tmp_path / "out")
    assert run(*command) == 1 and "aggregation.json" in capsys.readouterr().err
    groups = [{"segments": [7], "label": "armchair"}, {"segments": [9], "label": "lamp"}]
    (scan / "scene0001_00.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    assert run(*command) == 0
    assert counts(Dataset(tmp_path / "out")) == {"unannotated": 1, "chair": 2}


def test_attmptis_blocks_are_kept_as_they_are(tmp_path):
    (tmp_path / "blocks/data").mkdir(parents=True)
    rows = np.column_stack(toy_room(0))
    for number, part in zip((0, 2, 10), np.split(rows, [100, 300]), strict=True):
        np.save(tmp_path / f"blocks/data/Area_1_office_1_block_{number}.npy", part)
    assert run("prepare", "attmpti", tmp_path / "blocks", "--classes", "s3dis", "--output", tmp_path / "out") == 0
    dataset = Dataset(tmp_path / "out")
    assert (dataset.description.name, dataset.names) == ("s3dis", ["Area_1_office_1"])
    assert [len(block) for block in dataset.room(0).blocks] == [100, 200, 450]
    assert (dataset.room(0).cloud.rgb == rows[:, 3:6]).all()


def test_a_users_camera_frames_are_levelled_and_keep_their_labels(lesson, tmp_path, capsys):
    (tmp_path / "mine").mkdir()
    label = np.where(lesson.mask("chair"), 40, 0)
    np.savez(tmp_path / "mine/a.npz", xyz=lesson.cloud.xyz, Class=np.where(lesson.cloud.valid, label, np.nan))
    assert run("prepare", "folder", tmp_path / "mine", "--output", tmp_path / "out") == 0
    dataset = Dataset(tmp_path / "out")
    assert (dataset.classes.classes, dataset.classes.targets) == ({0: "0", 40: "40"}, [1])
    room = dataset.room(0)
    assert ((room.label == 1) == lesson.mask("chair"))[lesson.cloud.valid].all()
    assert degrees_between(room.rotation[2], lesson.cloud.pose[2, :3]) < 3

    command = ("prepare", "folder", tmp_path / "mine", "--output", tmp_path / "other")
    assert run(*command, "--classes", "s3dis") == 1 and "a.npz: the label 40" in capsys.readouterr().err
    assert run(*command, "--label-field", "kind") == 1 and "no kind field" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "voxel_size"), [("walk/frame000", 0.04), ("clutter/test43", 0.01), ("lidar/highway", 0.16)]
)
def test_real_arrays_get_blocks_of_their_own_scale(data, name, voxel_size, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(data / f"{name}.npz", tmp_path / "in")
    assert run("prepare", "folder", tmp_path / "in", "--output", tmp_path / "out") == 0
    dataset = Dataset(tmp_path / "out")
    assert dataset.description.block_size == pytest.approx(25 * voxel_size) and len(dataset.room(0).blocks) > 3


def test_generated_scenes_repeat_with_their_seed(tmp_path):
    for name in "ab":
        assert run("prepare", "generated", "--scenes", 2, "--output", tmp_path / name) == 0
    assert Dataset(tmp_path / "a").checksum == Dataset(tmp_path / "b").checksum
    assert len(counts(Dataset(tmp_path / "a"))) > 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "floor\nfork lift\nмяч\n"),
        ("a.TXT", "\ufefffloor\r\n\r\nfork lift \r\nмяч"),
        ("a.txt", "# labels\n0 floor\n1 fork lift\n2\tмяч\n"),
        ("a.csv", 'id;name\n0;floor\n1;"fork lift"\n;\n2;мяч\n'),
        ("a.csv", "name,id\nfloor,0\nfork lift,1\nмяч,2\n"),
        ("a.yaml", "[floor, fork lift, мяч]"),
        ("a.YML", "\ufeffclasses:\r\n  0: floor\r\n  1: fork lift\r\n  2: мяч\r\n"),
    ],
)
def test_a_list_of_classes_reads_alike_however_it_was_saved(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    classes = load_classes(tmp_path / name)
    assert classes.classes == {0: "floor", 1: "fork lift", 2: "мяч"}
    assert classes.folds == (("floor",), ("fork lift", "мяч"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "", "names no class"),
        ("a.txt", "chair\nchair\n", "twice"),
        ("a.txt", "1 chair\n1 table\n", "twice"),
        ("a.txt", "chair\n1 table\nsofa\n", "each line"),
        ("a.yaml", "classes: [a, b]\nfolds: [[a], [c]]", "'c' is not one"),
        ("a.yaml", "classes: [a, b]\nfold: [[a]]", "fold: no such key"),
        ("a.yaml", "classes: [a", "a.yaml"),
    ],
)
def test_a_bad_list_of_classes_is_refused(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=cause):
        load_classes(tmp_path / name)
