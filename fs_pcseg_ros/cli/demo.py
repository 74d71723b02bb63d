"""`fs-pcseg demo`."""

import argparse
import json
import tempfile
import time
from importlib.util import find_spec

import numpy as np

from ..errors import InputError
from ..ros.system.loopback import start_on_loopback


def main(options: argparse.Namespace) -> None:
    (over_ros if options.ros else in_process)(options)


def in_process(options: argparse.Namespace) -> None:
    from ..scenes.demo import Scores, draw, stage
    from ..scenes.showroom import EXHIBITS, circle
    from ..segmenter import Segmenter

    segmenter = Segmenter(options.model, options.device, image_model=options.image_model)
    segmenter.warm_up()
    lesson, room = stage(options.seed)
    encoded = segmenter.encode(lesson.cloud)
    for name in EXHIBITS:
        segmenter.add_support(name, encoded, lesson.mask(name), exhaustive=True)
    print(f"Taught {', '.join(EXHIBITS)} from one frame of one room. Labelling another room on {segmenter.device}.")

    scores, seconds = Scores(), []
    for frame in reversed(range(options.frames)):
        query = circle(room, frame / options.frames)
        start = time.perf_counter()
        result = segmenter.segment(query.cloud)
        seconds.append(time.perf_counter() - start)
        scores.add(query, result.labels, result.classes)
    print(f"{scores}\n{1000 * np.median(seconds):.0f} ms a frame of {query.cloud.size:,} points")
    draw(options.picture, lesson, query, result.labels, result.classes)
    print(f"Wrote {options.picture}")


def over_ros(options: argparse.Namespace) -> None:
    """The node and the simulated camera as two processes, with a store of their own."""
    if not (find_spec("rclpy") and find_spec("fs_pcseg_ros.srv")):
        raise InputError('--ros needs rclpy and the built services: `pip install ".[ros]"` in the checkout, or colcon')
    with tempfile.TemporaryDirectory() as store:
        settings = {
            "store": store,
            "model": options.model,
            "device": options.device,
            "image_model": options.image_model,
        }
        # Quoted as YAML, which is how ROS reads a parameter.
        parameters = [
            a for name, value in settings.items() if value for a in ("-p", f"{name}:={json.dumps(str(value))}")
        ]
        arguments = ["--frames", str(options.frames), "--seed", str(options.seed), f"--picture={options.picture}"]
        node = start_on_loopback("fs_pcseg_ros.ros.main", ["--ros-args", *parameters])
        camera = start_on_loopback("fs_pcseg_ros.ros.demo.main", arguments)
        try:
            while node.poll() is None and camera.poll() is None:
                time.sleep(0.1)
            finished = camera.poll() == 0
        finally:
            for process in (camera, node):
                process.terminate()
                process.wait()
    if not finished:
        raise ChildProcessError("the demo did not finish; the reason is above")
