"""RViz has no wheel, so a script that keeps its arguments stands in for it."""

import os
import subprocess

import yaml
from helpers import colourless, executable

from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message


def test_rviz_is_given_the_nodes_topics_and_the_clouds_frame(running, lesson, tmp_path):
    (tmp_path / "rviz2").write_text(f'#!/bin/sh\ncp "$2" "{tmp_path}/opened.rviz"\n')
    (tmp_path / "rviz2").chmod(0o755)
    command = [executable("segment_rviz"), "--ros-args", "-r", f"__ns:={running.namespace}"]
    with subprocess.Popen(command, env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}) as rviz:
        try:
            running.wait_for(
                lambda: rviz.poll() is not None, lambda: running.camera.publish(camera_message(colourless(lesson)))
            )
        finally:
            rviz.terminate()
    manager = yaml.safe_load((tmp_path / "opened.rviz").read_text())["Visualization Manager"]
    topics = [(display["Topic"]["Value"], display["Topic"]["Reliability Policy"]) for display in manager["Displays"]]
    assert topics == [(f"{running.namespace}/{name}", "Reliable") for name in ("points", "labelled_points", "markers")]
    assert rviz.returncode == 0 and manager["Global Options"]["Fixed Frame"] == FRAME
    assert manager["Views"]["Current"]["Pitch"] < -1.5  # along an optical frame's z
