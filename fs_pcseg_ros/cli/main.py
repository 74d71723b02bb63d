"""The arguments of `fs-pcseg`. Each command's module is imported only to run it, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from .. import __version__
from ..io.units import ESTIMATE_UP, UNITS, UP_AXES
from .run import add_device_options, run

_INPUT = (
    "a PCD, PLY, LAS, NPY, NPZ, XYZ, CSV or KITTI .bin file, a folder of them, "
    "or a ROS 1 or ROS 2 bag of point clouds or depth images"
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fs-pcseg", description="Few-shot point cloud segmentation.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="name")
    parser.set_defaults(command=_run_command)
    _demo(commands.add_parser("demo", help="teach from one generated room, and label another"))
    _teach(commands.add_parser("teach", help="add an example of a class, from a cloud, a bag, a photo or a mesh"))
    _teach_all(commands.add_parser("teach-all", help="teach many classes from a folder or a bag of labelled frames"))
    _supports(commands.add_parser("supports", help="list, remove, restore, purge, rename, export or import examples"))
    _segment(commands.add_parser("segment", help="label a file, a folder or a bag"))
    _view(commands.add_parser("view", help="look at a cloud, and teach by clicking on it"))
    download = commands.add_parser("download", help="fetch the image model, for a robot that will be offline")
    download.add_argument("--to", type=Path, metavar="FOLDER", help="also copy it there, to pass as `image_model`")
    doctor = commands.add_parser("doctor", help="check the installation and the device, and print a report")
    _add_store_options(doctor)
    _add_model_options(doctor)
    return run(parser, _join_negative_axes(sys.argv[1:] if argv is None else argv))


def _run_command(options: argparse.Namespace) -> None:
    import_module(f".{options.name.replace('-', '_')}", __package__).main(options)


def _join_negative_axes(arguments: Sequence[str]) -> list[str]:
    """Rewrites `--up -z` as `--up=-z`, because argparse would take `-z` for an option."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--up"] and not argument.startswith("--"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ros", action="store_true", help="do it through the node, with a moving camera, on loopback")
    parser.add_argument("--frames", type=_at_least(1), default=12, help="how many to label (default: %(default)s)")
    parser.add_argument("--seed", type=_at_least(0), default=0, help="picks the two rooms")
    parser.add_argument("--picture", type=Path, default=Path("demo.png"), help="default: %(default)s")
    _add_model_options(parser)


def _teach(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("class_name", metavar="CLASS")
    _add_input_options(parser, frame=True)
    group = parser.add_argument_group("what to learn; clicks and boxes are in the input's own coordinates and unit")
    how = group.add_mutually_exclusive_group()
    how.add_argument(
        "--click",
        nargs=3,
        type=float,
        action="append",
        metavar=("X", "Y", "Z"),
        help="a point on the object; may be repeated",
    )
    how.add_argument("--box", nargs=6, type=float, metavar=("X", "Y", "Z", "DX", "DY", "DZ"), help="centre and size")
    how.add_argument("--label", nargs="+", type=int, metavar="VALUE", help="the points with these labels in the file")
    how.add_argument("--cut-out", action="store_true", help="the whole cloud is the object")
    how.add_argument("--mask", type=Path, metavar="IMAGE", help="of a photo: white on the thing, black elsewhere")
    how.add_argument(
        "--rectangle",
        nargs=4,
        type=int,
        metavar=("LEFT", "TOP", "WIDTH", "HEIGHT"),
        help="of a photo: pixels close around the thing. A transparent background needs neither this nor a mask",
    )
    how.add_argument("--mesh", action="store_true", help="the input is an OBJ, STL, PLY or glTF model of the thing")
    group.add_argument("--size", type=float, metavar="METRES", help="the true length of the thing in a photo")
    group.add_argument("--yaw", type=float, default=0, metavar="DEGREES", help="turns the box about z")
    group.add_argument("--label-field", metavar="NAME", help="default: label, class or classification")
    group.add_argument("--exhaustive", action="store_true", help="every instance in the cloud is marked")
    group.add_argument("--negative", action="store_true", help="a correction: this is not the class")
    group.add_argument("--specific", action="store_true", help="this product, and not others like it")
    parser.add_argument("--picture", type=Path, metavar="PNG", help="show what was selected")
    parser.add_argument("--overwrite", action="store_true", help="replace the picture if it exists")


def _teach_all(parser: argparse.ArgumentParser) -> None:
    _add_input_options(parser, frame=False)
    parser.add_argument(
        "--classes", type=Path, required=True, metavar="FILE", help="lines of VALUE NAME; other labels are background"
    )
    parser.add_argument(
        "--examples",
        type=_at_least(1),
        default=5,
        metavar="N",
        help="at most so many for each class, on average (default: %(default)s)",
    )
    parser.add_argument("--ignore", nargs="+", type=int, default=[], metavar="VALUE", help="labels that IoU leaves out")
    parser.add_argument("--label-field", metavar="NAME", help="default: label, class or classification")
    parser.add_argument("--specific", action="store_true", help="each class is one product, and not others like it")


def _supports(parser: argparse.ArgumentParser) -> None:
    _add_store_options(parser)
    parser.set_defaults(action="list", removed=False, json=False)
    actions = parser.add_subparsers(metavar="ACTION")

    def action(name: str, text: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=text, description=text)
        added.set_defaults(action=name)
        _add_store_options(added, argparse.SUPPRESS)  # they may come before the action or after it
        return added

    listing = action("list", "the examples in use (the default)")
    listing.add_argument("--removed", action="store_true", help="those that can be restored instead")
    listing.add_argument("--json", action="store_true")
    remove = action("remove", "set classes or examples aside; restore undoes it")
    remove.add_argument("classes", nargs="*", metavar="CLASS")
    remove.add_argument("--id", nargs="+", type=int, default=[], help="single examples")
    remove.add_argument("--all", action="store_true")
    action("restore", "undo the latest removal")
    action("purge", "delete what was removed, for good")
    rename = action("rename", "give a class another name; it keeps its id and colour")
    rename.add_argument("old", metavar="OLD")
    rename.add_argument("new", metavar="NEW")
    export = action("export", "copy classes into one file, to take to another robot")
    export.add_argument("file", type=Path, metavar="FILE")
    export.add_argument("classes", nargs="*", metavar="CLASS", help="default: all")
    export.add_argument("--overwrite", action="store_true", help="replace the file if it exists")
    imported = action("import", "add the examples of an exported file, or of another store")
    imported.add_argument("file", type=Path, metavar="FILE")
    imported.add_argument("classes", nargs="*", metavar="CLASS", help="default: all")


def _segment(parser: argparse.ArgumentParser) -> None:
    _add_input_options(parser, frame=False)
    parser.add_argument("--output", type=Path, help="a cloud for a file; a folder for a folder; a bag for a bag")
    parser.add_argument(
        "--format", metavar="SUFFIX", help="write a folder of such clouds: pcd, ply, las, npz, csv, ..."
    )
    parser.add_argument(
        "--min-confidence", type=float, default=0, metavar="P", help="leave less probable points as background"
    )
    parser.add_argument("--paint", action="store_true", help="replace the points' colours with their classes'")
    parser.add_argument("--picture", type=Path, help="a .png or .jpg of the first cloud, or a folder for one of each")
    parser.add_argument("--report", type=Path, metavar="JSON", help="the classes, each cloud's objects, and any IoU")
    parser.add_argument("--map", type=Path, metavar="NPZ", help="a map of the objects, from clouds that have poses")
    parser.add_argument("--map-picture", type=Path, metavar="PICTURE", help="a .png or .jpg of that map, from above")
    parser.add_argument("--truth", nargs="+", default=[], metavar="CLASS=VALUE", help="report IoU against these labels")
    parser.add_argument("--ignore", nargs="+", type=int, default=[], metavar="VALUE", help="labels that IoU leaves out")
    parser.add_argument("--label-field", metavar="NAME", help="default: label, class or classification")
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist; never an input")


def _view(parser: argparse.ArgumentParser) -> None:
    _add_input_options(parser, frame=True)
    parser.add_argument("--class", dest="class_name", default="thing", metavar="NAME", help="what a click teaches")


def _add_input_options(parser: argparse.ArgumentParser, frame: bool) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help=_INPUT)
    if frame:
        parser.add_argument("--frame", type=_at_least(0), default=0, help="which cloud of a bag or folder, from 0")
    parser.add_argument("--topic", help="a bag's point cloud or depth image topic; needed if it has several")
    parser.add_argument(
        "--colour-topic",
        "--color-topic",
        metavar="TOPIC",
        help="the images that colour a bag's depth images, or none; default: those of the same camera",
    )
    parser.add_argument("--fixed-frame", metavar="FRAME", help="a bag's z-up frame; default: odom, map, base_link, ...")
    parser.add_argument(
        "--up",
        type=str.lower,
        choices=[*UP_AXES, ESTIMATE_UP],
        help="the input's axis that points up, or auto to estimate it; default: what the file or TF says, else auto",
    )
    parser.add_argument(
        "--unit",
        type=str.lower,
        choices=UNITS,
        help="of the input's coordinates, which the output keeps; default: what the file declares, else m",
    )
    parser.add_argument("--min-range", type=float, default=0, metavar="METRES", help="leave out nearer points")
    parser.add_argument("--max-range", type=float, default=0, metavar="METRES", help="leave out farther points")
    parser.add_argument("--voxel-size", type=float, metavar="METRES", help="default: chosen from the scene")
    _add_store_options(parser)
    _add_model_options(parser)


def _add_store_options(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--store", type=Path, default=default, metavar="FOLDER", help="default: the node's, in $ROS_HOME"
    )
    where.add_argument("--namespace", default=default, help="use the store of the node in this ROS namespace")


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="default", help="default, scat, capsule, attmpti, protonet or a checkpoint")
    add_device_options(parser)


def _at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be at least {lowest}")
        return int(text)

    return number
