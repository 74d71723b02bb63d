import re
from pathlib import Path

import pytest
import trimesh
from bag_helpers import record
from PIL import Image
from staged_scenes import can, table_with

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.scenes import CATEGORIES
from fs_pcseg_ros.support.store import default_folder

PERSON = CATEGORIES.index("person")


@pytest.mark.usefixtures("files")
def test_teach_all_reads_a_list_of_classes_and_makes_no_doubles(cli):
    Path("classes.txt").write_text(f"# people\n\n{PERSON}\ttall person\n250 ghost\n")
    arguments = "teach-all", "lesson.npz", "--classes", "classes.txt"
    printed = cli(*arguments)
    assert "| tall person | 1 " in printed and "enough of 'ghost'" in printed and "Stored 1 new example " in printed
    assert "Stored 0 new examples" in cli(*arguments)


def test_teach_all_learns_from_a_bag_and_a_spreadsheet_of_classes(cli):
    scenes = [table_with(can(x, 0)) for x in (-0.1, 0, 0.1, 0.05, -0.05)]
    record(Path("bag"), enumerate(scenes, 1))
    Path("classes.csv").write_bytes(f'id;name\r\n{CATEGORIES.index("can")};"can"\r\n;\r\n'.encode())
    printed = cli("teach-all", "bag", "--classes", "classes.csv", "--examples", 1)
    assert "Stored 1 new example " in printed
    assert float(re.search(r"Mean IoU ([\d.]+), on 1 frame ", printed)[1]) > 80


@pytest.mark.parametrize(
    ("text", "cause"), [("1 a\ntable 7", "one is 'table 7'"), ("7 a\n7 b", "listed twice"), ("", "names no class")]
)
def test_teach_all_names_the_fault_in_a_list_of_classes(cli, text, cause):
    Path("classes.txt").write_text(text)
    assert cause in cli("teach-all", "frames", "--classes", "classes.txt", fails=True)


def test_a_photo_is_taught_and_a_running_segmenter_takes_it_up(cli):
    running = Segmenter(device="cpu", store=default_folder())
    scene = table_with(can(0, 0))
    Image.fromarray(scene.cloud.rgb).save("photo.jpg")
    Image.fromarray(scene.instance == 2).save("mask.png")
    assert "--click does not go with a photo" in cli("teach", "tin", "photo.jpg", "--click", 0, 0, 1, fails=True)
    assert "have colour" in cli(
        "teach", "tin", "photo.jpg", "--mask", "mask.png", "--specific", "--picture", "seen.png"
    )
    assert "specific photo" in cli("supports") and Path("seen.png").exists()
    assert running.refresh() and [example.medium for example in running.list_supports()] == ["photo"]


def test_a_mesh_in_the_wrong_unit_is_refused(cli):
    trimesh.creation.cylinder(radius=35, height=120).export("can.stl")
    printed = cli("teach", "can", "can.stl", fails=True)
    assert "120 m long" in printed and "--unit mm" in printed
    assert "No examples" in cli("supports")
