"""`fs-pcseg view` in a real window, on a virtual screen."""

import os
import shutil
import subprocess
import time
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import executable
from PIL import ImageGrab

from fs_pcseg_ros.cli.main import main
from fs_pcseg_ros.io.palette import class_colour
from fs_pcseg_ros.support.store import Store
from fs_pcseg_ros.viewer.session import pick

MAGENTA = (255, 0, 255)


def test_a_click_picks_the_point_in_front():
    xyz = np.array([[0.5, 0.25, 2], [1.0, 0.5, 4], [-0.5, -0.25, -2], [-1, 0, 2]])
    to_clip = np.eye(4)[[0, 1, 2, 2]]
    assert [pick(xyz, to_clip, at, (400, 200)) for at in ((250, 88), (105, 100), (20, 20))] == [0, 3, None]


def test_without_a_display_it_says_so(tmp_path, monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    np.save(tmp_path / "a.npy", np.ones((3, 3)))
    assert main(["view", str(tmp_path / "a.npy")]) == 1 and "no display" in capsys.readouterr().err


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool") and find_spec("open3d")):
        pytest.skip("needs Xvfb, xdotool and Open3D")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_a_click_teaches_and_the_labels_appear(display, lesson, tmp_path):
    rgb = np.where(lesson.mask("person")[..., None], MAGENTA, lesson.cloud.rgb).astype(np.uint8)
    np.savez(tmp_path / "room.npz", xyz=lesson.cloud.xyz, rgb=rgb)
    environment = os.environ | {"DISPLAY": display}
    command = [executable("fs-pcseg"), "view", tmp_path / "room.npz", "--store", tmp_path]
    viewer = subprocess.Popen([*command, "--class", "person"], env=environment)

    def pixels_of(colour, present=True, meanwhile=lambda: None):
        """Waits for the scene to show the colour, however shaded, or to stop showing it."""
        for _ in range(100):
            assert viewer.poll() is None
            (screen := ImageGrab.grab(xdisplay=display)).save(tmp_path / f"screen-{colour}-{present}.png")
            scene = np.array(screen, float)[:, :1000]
            brightest = np.maximum(scene.max(2, keepdims=True), 1)
            found = (np.abs(scene / brightest - np.divide(colour, max(colour))).max(2) < 0.1) & (
                brightest[..., 0] > 120
            )
            if (found.sum() > 2000) == present:
                return found
            meanwhile()
            time.sleep(0.3)
        pytest.fail(f"see the screenshots in {tmp_path}")

    def xdotool(*words):
        subprocess.run(["xdotool", *map(str, words)], check=True, env=environment)

    def click(x, y):
        xdotool("mousemove", x, y, "sleep", 0.5, "mousedown", 1, "sleep", 0.3, "mouseup", 1, "sleep", 0.3)

    try:
        person = pixels_of(MAGENTA)
        y, x = np.median(np.argwhere(person), 0).astype(int)
        xdotool("mousemove", x, y, "keydown", "ctrl")
        click(x, y)
        xdotool("keyup", "ctrl")
        labelled = pixels_of(class_colour(1))
        assert (labelled & person).sum() > max(0.65 * (labelled | person).sum(), 0.9 * person.sum())
        assert [example.class_name for example in Store(tmp_path).supports()] == ["person"]
        # A slow renderer can miss a press of Undo, and pressing it again does no harm.
        pixels_of(class_colour(1), present=False, meanwhile=lambda: click(1050, 180))
        assert Store(tmp_path).supports() == []
    finally:
        viewer.kill()
        viewer.wait()
