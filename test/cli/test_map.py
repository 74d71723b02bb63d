import json
from pathlib import Path

import numpy as np
import pytest
from bag_helpers import record
from PIL import Image
from stream_helpers import camera, crate

from fs_pcseg_ros import ObjectMap
from fs_pcseg_ros.io.palette import class_colour
from fs_pcseg_ros.scenes import Scene

CRATES = [crate(2, 0.5), crate(1.8, -0.5)]


@pytest.fixture
def drive(cli):
    """A function that records a short drive past two crates, whose class is taught."""
    shots = {1 + step / 2: camera(CRATES, eye=(0.1 * step, 0, 1.3)) for step in range(3)}
    np.savez("lesson.npz", xyz=shots[1].cloud.xyz, pose=shots[1].cloud.pose, label=shots[1].crate.clip(max=1))
    cli("teach", "crate", "lesson.npz", "--label", 1, "--exhaustive")
    frames = [(second, Scene(shot.cloud, shot.crate, shot.crate)) for second, shot in shots.items()]
    return lambda parent: record(
        Path("drive"), frames, [(second, parent, "camera", shot.cloud.pose) for second, shot in shots.items()]
    )


def test_a_bag_gives_a_map_and_its_picture(cli, drive):
    said = cli("segment", drive("odom"), "--map", "map.npz", "--map-picture", "map.png", "--report", "report.json")
    assert "The map of 3 clouds has 2 crate" in said
    found = ObjectMap.load("map.npz")
    centres = [thing.centre for thing in found.find(near=CRATES[0][0])]
    assert found.frame == "odom" and np.allclose(centres, [centre for centre, _ in CRATES], atol=0.1)
    report = json.loads(Path("report.json").read_text())["map"]
    assert [(thing["id"], thing["last_seen"]) for thing in report["objects"]] == [(1, 2.0), (2, 2.0)]
    assert (np.array(Image.open("map.png"))[:-50] == class_colour(1)).all(-1).sum() > 500
    assert "exists" in cli("segment", "drive", "--map", "map.npz", fails=True)


def test_a_frame_that_moves_with_the_robot_holds_a_map_only_if_it_is_asked_for(cli, drive):
    assert "--fixed-frame" in cli("segment", drive("base_link"), "--map", "map.npz", fails=True)
    assert not Path("map.npz").exists()
    assert "2 crate" in cli("segment", "drive", "--map", "map.npz", "--fixed-frame", "base_link")
