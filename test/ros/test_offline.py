"""A robot that does not have the image model."""

import socket

import pytest
from helpers import colourless, iou
from ros_helpers import labels_of

from fs_pcseg_ros.models import hub
from fs_pcseg_ros.ros.demo.camera import camera_message


def test_it_says_so_at_the_start_works_without_colour_and_never_asks_the_hub(robot, lesson, monkeypatch):
    cached = hub.find_image_model().parents[2]  # The hub's cache has a folder for each repository.
    cache = robot.folder / "cache"
    cache.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as fake_hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{fake_hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(cache))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        robot.start().wait_for(lambda: robot.values.get("image model") == "missing")
        assert "fs-pcseg download" in robot.log

        coloured, plain = camera_message(lesson.cloud), camera_message(colourless(lesson))
        robot.label(coloured)
        robot.wait_for(lambda: "fs-pcseg download" in robot.status.message)
        assert "fs-pcseg download" in robot.teach("person", lesson.mask("person")).message

        assert robot.teach("person", lesson.mask("person"), cloud=plain).success
        assert iou(labels_of(robot.label(plain)) > 0, lesson.mask("person")) > 0.7
        robot.wait_for(lambda: robot.status.level == robot.status.OK, lambda: robot.camera.publish(plain))
        robot.camera.publish(coloured)
        robot.wait_for(lambda: "dropping clouds" in robot.status.message and "download" in robot.status.message)

        (cache / cached.name).symlink_to(cached)  # The operator downloads it, and the node needs no restart.
        assert labels_of(robot.label(coloured)).any()
        robot.wait_for(lambda: robot.values["image model"] == "found")
        fake_hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            fake_hub.accept()
