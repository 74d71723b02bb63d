"""Speed and memory on generated inputs. It needs no installation, and ROS only for the node.

On a GPU it first checks the results against the CPU's, and exits with 1 if they differ.
"""

import argparse
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

import torch

from fs_pcseg_ros.cli.run import add_device_options
from fs_pcseg_ros.runtime.device import choose_device, describe_device

from . import agreement, commands, floors, library, streams, teaching, tenfold, training
from .measuring import HEADING, Setup


def node(setup: Setup) -> Iterator[str]:
    return _with_ros("through_the_node", setup)


def node_rate(setup: Setup) -> Iterator[str]:
    return _with_ros("moving_camera", setup)


def _with_ros(name: str, setup: Setup) -> Iterator[str]:
    if find_spec("rclpy") and find_spec("fs_pcseg_ros.srv"):
        yield from getattr(import_module(".node", __package__), name)(setup)
    else:
        yield "needs ROS, and this package installed"


SECTIONS = {
    section.__name__: section
    for section in (
        agreement.agreement,
        library.inputs,
        floors.floors,
        library.classes,
        library.models,
        agreement.embedding,
        teaching.teaching,
        commands.commands,
        tenfold.tenfold,
        streams.moving_camera,
        streams.object_map,
        node_rate,
        node,
        library.buildings,
        training.training,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmark", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default: all")
    add_device_options(parser)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(unknown)}")
    device, failed = choose_device(options.device), False
    print(f"{describe_device(device)}, {torch.get_num_threads()} threads\n{HEADING}")
    for name in options.sections or SECTIONS:
        print(f"# {name}", flush=True)
        for line in SECTIONS[name](Setup(str(device), options.image_model)):
            print(line, flush=True)
            failed |= agreement.FAILED in line
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
