import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from bag_helpers import image_entry, info_entry, record, transform_entries, write_entries
from helpers import colourless, executable, iou
from PIL import Image
from rosbags.highlevel import AnyReader

from fs_pcseg_ros.geometry.rigid import moved
from fs_pcseg_ros.io import writers
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.frames import open_frames
from fs_pcseg_ros.io.palette import class_colour
from fs_pcseg_ros.scenes import CATEGORIES, Scene

PERSON, SOFA = CATEGORIES.index("person"), CATEGORIES.index("sofa")
pytestmark = pytest.mark.usefixtures("files")


@pytest.fixture
def taught(cli):
    cli("teach", "person", "lesson.npz", "--label", PERSON, "--exhaustive")


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*") if "ros" not in path.parts}


def shows(picture, class_id):
    pixels = np.array(Image.open(picture), float)
    tints = pixels / np.maximum(pixels.max(2, keepdims=True), 1)
    return (np.abs(tints - np.divide(class_colour(class_id), max(class_colour(class_id)))).max(2) < 0.06).sum() > 1000


@pytest.mark.parametrize("how", ["click", "box", "label", "cut-out"])
def test_each_way_of_teaching_finds_the_thing_elsewhere(how, cli, lesson, query):
    points = lesson.cloud.xyz[lesson.mask("person")]
    low, high = points.min(0), points.max(0)
    np.savez("cut.npz", xyz=points, pose=lesson.cloud.pose)
    options = {
        "click": ["lesson.npz", "--click", *np.median(points, 0)],
        "box": ["lesson.npz", "--box", *(low + high) / 2 - (0, 0.1, 0), *(high - low)],
        "label": ["lesson.npz", "--label", PERSON],
        "cut-out": ["cut.npz", "--cut-out"],
    }
    assert "Stored example 1 of 'person'" in cli("teach", "person", *options[how], "--picture", "selected.png")
    printed = cli("segment", "query.npz", "--output", "out.pcd", "--picture", "out.png", "--truth", f"person={PERSON}")
    score = iou(read_cloud("out.pcd").fields["label"] == 1, query.mask("person"))
    assert score > 0.5 and f"| {100 * score:.1f} |" in printed
    assert shows("selected.png", 1) and shows("out.png", 1) and not shows("out.png", 3)


def test_a_folder_keeps_its_names_and_formats(cli, taught, query):
    Path("in/deeper").mkdir(parents=True)
    shutil.copy("query.npz", "in/deeper/a b.npz")
    np.savetxt("in/b.xyz", query.cloud.xyz[query.cloud.valid][::9])
    Path("in/README.txt").write_text("notes")
    cli("segment", "in", "--output", "out", "--picture", "seen", "--report", "report.json")
    written = {path.as_posix() for folder in ("out", "seen") for path in Path(folder).rglob("*.*")}
    assert written == {"out/b.xyz", "out/deeper/a b.npz", "seen/b.png", "seen/deeper/a b.png"}
    person = json.loads(Path("report.json").read_text())["clouds"][1]["objects"][0]
    assert np.linalg.norm(person["centre"] - query.cloud.xyz[query.mask("person")].mean(0)) < 0.3
    assert "never overwritten" in cli("segment", "in", "--output", "in", "--overwrite", fails=True)


@pytest.mark.parametrize(("source", "output"), [("sqlite", "out"), ("old.bag", "out.mcap"), ("mcap", "out.bag")])
def test_a_bag_becomes_a_bag_with_its_tf(source, output, cli, query):
    scene = Scene(colourless(query), query.category, query.instance)
    transforms = [
        (None, "base_link", "camera", query.cloud.pose),
        *((t, "odom", "base_link", np.eye(4)) for t in (9, 12)),
    ]
    record(Path(source), [(10, scene), (11, scene)], transforms)
    cli("teach", "person", source, "--frame", 1, "--label", PERSON)
    cli("segment", source, "--output", output, "--report", "report.json")

    frames = list(open_frames(Path(output), "/labelled_points").read())
    assert [(frame.recorded.time, frame.sensor) for frame in frames] == [(10**10, "camera"), (11 * 10**9, "camera")]
    assert iou(frames[1].file.fields["label"] == 1, query.mask("person")) > 0.8
    np.testing.assert_allclose(frames[1].file.cloud.pose, query.cloud.pose, atol=1e-6)
    assert [cloud["objects"][0]["id"] for cloud in json.loads(Path("report.json").read_text())["clouds"]] == [1, 1]
    assert iou(frames[1].file.fields["instance"] == 1, query.mask("person")) > 0.8
    assert [frame.file.cloud.stamp for frame in frames] == [10, 11]
    if output != "out.mcap":
        with AnyReader([Path(output)]) as reader:
            (static,) = (connection.ext for connection in reader.connections if connection.topic == "/tf_static")
            assert static.latching if output == "out.bag" else static.offered_qos_profiles[0].durability.value == 1

    cli("segment", source, "--output", "clouds", "--format", "ply")
    assert read_cloud("clouds/000001.ply").cloud.shape == query.cloud.shape
    assert "topics are: /camera/points" in cli("segment", source, "--topic", "/lidar", fails=True)
    assert "no frame 2" in cli("teach", "person", source, "--frame", 2, "--cut-out", fails=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("segment", "missing.pcd"), "missing.pcd"),
        (("segment", "broken.pcd", "--output", "out.ply"), "broken.pcd"),
        (("segment", "broken.mcap", "--output", "out"), "broken.mcap"),
        (("segment", "query.npz", "--output", "query.npz", "--overwrite"), "never overwritten"),
        (("segment", "query.npz", "--output", "link.npz", "--overwrite"), "never overwritten"),
        (("segment", "query.npz", "--output", "lesson.npz"), "--overwrite"),
        (("segment", "query.npz", "--output", "out.obj"), "can be written"),
        (("segment", "query.npz", "--output", "lesson.npz/out.ply"), "cannot write"),
        (("segment", "query.npz", "--output", "out.ply", "--picture", "out.gif2"), "a picture is"),
        (("segment", "query.npz", "--output", "out.ply", "--truth", "cat=1"), "classes are: 'person'"),
        (("segment", "query.npz", "--output", "o.ply", "--truth", "person=1", "--label-field", "x"), "whole number"),
        (("segment", "query.npz", "--topic", "/points"), "not a bag"),
        (("segment", "query.npz", "--store", "elsewhere"), "nothing has been taught"),
        (("teach", " ", "lesson.npz", "--cut-out"), "blank"),
        (("teach", "mug", "lesson.npz", "--click", 0, 0, -9), "nothing at"),
        (("teach", "mug", "lesson.npz", "--label", 250), "the labels are: 1, "),
        (("teach", "mug", "lesson.npz", "--box", 0, 0, -9, 1, 1, 1), "holds none"),
        (("teach", "mug", "lesson.npz", "--label", SOFA, "--negative"), "no class 'mug'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_trouble_is_one_line_and_changes_nothing(arguments, cause, cli, taught):
    for name in ("broken.pcd", "broken.mcap"):
        Path(name).write_text("VERSION 0.7\nFIELDS x y\n")
    os.symlink("query.npz", "link.npz")
    before = everything(), cli("supports")
    assert cause in cli(*arguments, fails=True)
    assert (everything(), cli("supports")) == before


def test_a_write_that_fails_midway_leaves_the_old_file(cli, taught, monkeypatch):
    def fill_the_disk(path, *_):
        path.write_text("ply")
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(writers._WRITERS, ".ply", fill_the_disk)
    Path("out.ply").write_text("the last result")
    before = everything()
    assert "No space" in cli("segment", "query.npz", "--output", "out.ply", "--overwrite", fails=True)
    assert everything() == before


def test_a_bag_that_breaks_midway_leaves_no_output(cli, taught, query):
    record(Path("in.bag"), [(second, Scene(colourless(query), query.category, None)) for second in (10, 11)])
    data = Path("in.bag").read_bytes()
    last = data.rindex(b"\x01\x00\x00\x00x")
    Path("in.bag").write_bytes(data[: last + 4] + b"q" + data[last + 5 :])
    before = everything()
    assert "no x field" in cli("segment", "in.bag", "--output", "out", fails=True)
    assert everything() == before


@pytest.mark.parametrize("trouble", ["b.pcd", "b.xyz"])
def test_a_folder_is_checked_whole_before_any_cloud_is_labelled(trouble, cli, taught):
    Path("in").mkdir()
    shutil.copy("query.npz", "in/a.npz")
    Path("in", trouble).write_text("1 2 3\n")  # A PCD needs a header, and --truth needs labels.
    assert trouble in cli("segment", "in", "--output", "out", "--truth", f"person={PERSON}", fails=True)
    assert not Path("out").exists()


def test_a_cloud_that_cannot_be_in_metres_is_found_before_any_is_labelled(cli, taught, query):
    Path("in").mkdir()
    shutil.copy("query.npz", "in/a.npz")
    np.save("in/b.npy", query.cloud.xyz * 1000)
    assert "b.npy: the cloud cannot be in metres" in cli("segment", "in", "--output", "out", fails=True)
    assert not Path("out").exists()


def test_a_file_in_millimetres_is_taught_and_labelled_in_its_own_coordinates(cli, lesson, query):
    def saved(name, scene):
        x, y, z = moved(scene.cloud.pose, scene.cloud.xyz[scene.cloud.valid]).T
        np.save(name, np.stack([x, -y, -z], -1).astype(np.float32) * 1000)
        return np.load(name), scene.mask("person")[scene.cloud.valid]

    options = "--up", "-z", "--unit", "mm"
    points, person = saved("lesson.npy", lesson)
    low, high = points[person].min(0), points[person].max(0)
    cli("teach", "person", "lesson.npy", "--box", *(low + high) / 2 - (0, 0, 100), *(high - low), *options)
    cli("teach", "person", "lesson.npy", "--click", *np.median(points[person], 0), *options)
    points, person = saved("query.npy", query)
    cli("segment", "query.npy", "--output", "out.ply", "--report", "report.json", *options)

    written = read_cloud("out.ply")
    assert np.array_equal(written.stored_xyz(), points)
    assert iou(written.fields["label"] == 1, person) > 0.5
    found = json.loads(Path("report.json").read_text())["clouds"][0]["objects"][0]
    assert np.linalg.norm(found["centre"] - points[person].mean(0)) < 400 and 1 < found["size"][2] < 2.2


def test_a_bag_of_depth_images_is_taught_and_labelled(cli, query):
    xyz = query.cloud.xyz
    row, column = (index[query.cloud.valid] for index in np.indices(query.cloud.shape))
    x, y, z = xyz[query.cloud.valid].T
    (fx, cx), (fy, cy) = np.polyfit(x / z, column, 1), np.polyfit(y / z, row, 1)
    millimetres = np.nan_to_num(xyz[..., 2] * 1000).round().astype(np.uint16)
    entries = [info_entry("/camera/depth/camera_info", query.cloud.shape, fx, fy, cx, cy)]
    entries += [image_entry("/camera/depth/image_raw", second, millimetres, "16UC1") for second in (10, 11)]
    write_entries(Path("drive"), entries + transform_entries([(None, "base_link", "camera", query.cloud.pose)]))

    cli("teach", "person", "drive", "--click", *np.median(xyz[query.mask("person")], 0))
    cli("segment", "drive", "--output", "out.mcap")
    _, last = open_frames(Path("out.mcap")).read()
    np.testing.assert_allclose(last.file.cloud.xyz, xyz, atol=2e-3)
    assert iou(last.file.fields["label"] == 1, query.mask("person")) > 0.8


def test_the_real_recordings_are_labelled(cli, taught, data):
    for name in ("pointcloudset_test.mcap", "nebula_velodyne_vlp16.pcd"):
        cli("segment", data / "recordings" / name, "--output", "out", "--format", "pcd", "--picture", f"{name}.png")
    assert read_cloud("out/000000.pcd").cloud.shape == (64, 2048)
    assert read_cloud("out/nebula_velodyne_vlp16.pcd").fields["intensity"].dtype == np.uint8


def test_help_and_the_store_commands_do_not_import_torch():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "ROS_HOME": "."}
    for arguments in (["--help"], ["supports", "--store", "none"]):
        done = subprocess.run([executable("fs-pcseg"), *arguments], capture_output=True, env=environment)
        assert done.returncode == 0 and b"argparse" in done.stderr and b" torch" not in done.stderr
