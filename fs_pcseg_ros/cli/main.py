"""The arguments of `fs-pcseg`."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from .. import __version__
from .run import add_device_options, run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fs-pcseg", description="Few-shot point cloud segmentation.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="teach from one generated room, and label another")
    demo.add_argument("--ros", action="store_true", help="do it through the node, with a moving camera, on loopback")
    demo.add_argument("--frames", type=_at_least(1), default=12, help="how many to label (default: %(default)s)")
    demo.add_argument("--seed", type=_at_least(0), default=0, help="picks the two rooms")
    demo.add_argument("--picture", type=Path, default=Path("demo.png"), help="default: %(default)s")
    demo.add_argument("--model", default="default", help="default, or a checkpoint's path")
    add_device_options(demo)
    demo.set_defaults(command=_demo)

    download = commands.add_parser("download", help="fetch the image model, for a robot that will be offline")
    download.add_argument("--to", type=Path, metavar="FOLDER", help="also copy it there, to pass as `image_model`")
    download.set_defaults(command=_download)
    return run(parser, argv)


def _at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be at least {lowest}")
        return int(text)

    return number


def _demo(options: argparse.Namespace) -> None:
    from . import demo

    (demo.over_ros if options.ros else demo.in_process)(options)


def _download(options: argparse.Namespace) -> None:
    from ..models.hub import copy_image_model, find_image_model

    print(f"The image model is at {copy_image_model(options.to) if options.to else find_image_model()}")
