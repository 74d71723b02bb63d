"""The `fs-pcseg-train` command's arguments. `commands.py` acts on them, and is imported only then, with torch."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from fs_pcseg_ros.cli.run import add_device_options, run

from .tables import TABLES

_MODELS = "default, capsule, scat, 3cat, attmpti, mpti, attprotonet or protonet"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fs-pcseg-train", description="Train and evaluate models for fs_pcseg_ros.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="name")
    parser.set_defaults(command=lambda options: getattr(import_module(".commands", __package__), options.name)(options))
    _prepare(commands.add_parser("prepare", help="turn labelled scenes into a data set"))
    _pretrain(commands.add_parser("pretrain", help="train an encoder, or the default model, from nothing"))
    _train(commands.add_parser("train", help="train a paper's method on episodes, or fine-tune the default model"))
    _evaluate(commands.add_parser("evaluate", help="score a model on seeded episodes"))
    _reproduce(commands.add_parser("reproduce", help="pretrain, train and evaluate a paper's whole table"))
    _convert(commands.add_parser("convert", help="import a checkpoint that AttMPTI's public code wrote"))
    _affinity(commands.add_parser("affinity", help="train the network that finds the seams between objects"))
    return run(parser, argv)


def _affinity(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="a new .safetensors file")
    parser.add_argument("--model", default="default", metavar="CHECKPOINT", help="whose shape features it learns from")
    parser.add_argument("--scenes", type=int, default=300, help="generated ones (default: %(default)s)")
    parser.add_argument("--steps", type=int, default=4000, help="default: %(default)s")


def _prepare(parser: argparse.ArgumentParser) -> None:
    sources = parser.add_subparsers(required=True, metavar="SOURCE", dest="source")
    s3dis = sources.add_parser("s3dis", help="Stanford3dDataset_v1.2_Aligned_Version")
    scannet = sources.add_parser("scannet", help="ScanNet v2's scans")
    attmpti = sources.add_parser("attmpti", help="blocks that AttMPTI's scripts have cut")
    folder = sources.add_parser("folder", help="your own labelled clouds")
    generated = sources.add_parser("generated", help="generated scenes, which the shipped weights learned from")
    for source in (s3dis, scannet, attmpti, folder):
        source.add_argument("input", type=Path, metavar="FOLDER")
    for source in (s3dis, scannet, attmpti, folder, generated):
        source.add_argument("--output", type=Path, required=True, metavar="FOLDER", help="a new folder")
        source.set_defaults(block_size=None, min_points=None)
    for source in (s3dis, scannet, attmpti, folder):
        source.add_argument("--block-size", type=float, metavar="METRES", help="default: 1 for rooms")
    for source in (s3dis, scannet, folder):
        source.add_argument("--min-points", type=int, help="of a block (default: 1000)")
    for source in (attmpti, folder):
        source.add_argument("--classes", required=source is attmpti, help="s3dis, scannet, scannet-benchmark or a file")
    folder.add_argument("--label-field", metavar="NAME", help="default: label, class or classification")
    scannet.add_argument("--label-table", type=Path, metavar="TSV", help="default: found in or beside the folder")
    generated.add_argument("--scenes", type=int, default=600, help="default: %(default)s")
    generated.add_argument("--seed", type=int, default=0)


def _pretrain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="?", help="a prepared data set; the default model needs none")
    parser.add_argument("--from", dest="start", metavar="CHECKPOINT", help="a default model to pretrain further")
    _add_run_options(parser)


def _train(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a prepared data set")
    parser.add_argument("--from", dest="start", metavar="CHECKPOINT", help="from pretrain, or a model to train further")
    _add_run_options(parser)


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A run that is stopped carries on when it is started again."
    parser.add_argument("--output", type=Path, required=True, help="the checkpoint to write (.safetensors)")
    parser.add_argument("--model", default="default", help=f"{_MODELS} (default: %(default)s)")
    parser.add_argument("--fold", type=int, help="hold out this fold's classes for testing (default: none)")
    parser.add_argument("--steps", type=int, help="instead of the recipe's")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    _add_recipe_options(parser, "short")


def _add_recipe_options(parser: argparse.ArgumentParser, recipe: str) -> None:
    parser.add_argument("--recipe", default=recipe, help="a shipped one, or a YAML file (default: %(default)s)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="such as model.prototypes=50")
    parser.add_argument("--seed", type=int, help="instead of the recipe's")
    add_device_options(parser)


def _evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a prepared data set")
    parser.add_argument("--model", default="default", help="a shipped model or a checkpoint (default: %(default)s)")
    parser.add_argument(
        "--protocol",
        choices=("uniform", "paper", "scene"),
        default="uniform",
        help="uniform: blocks (the default). paper: blocks, by a sampler that leaks the label. scene: whole scenes",
    )
    parser.add_argument("--fold", type=int, help="default: the one that the checkpoint held out, or all classes")
    parser.add_argument("--ways", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--shots", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--episodes", type=int, help="default: 100 for each combination of classes; 100 for scenes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--block-rule", choices=("attmpti", "scat"), default="attmpti", help="which blocks hold a class"
    )
    parser.add_argument("--shuffle", action="store_true", help="hide the order in which `paper` drew the points")
    parser.add_argument("--no-colour", action="store_true", help="take the colour from supports and queries")
    parser.add_argument(
        "--teach",
        choices=("class", "object", "click"),
        default="class",
        help="in a scene, mark all of the class (the default), mark one object, or click on its middle",
    )
    parser.add_argument("--specific", action="store_true", help="teach each class as one particular product")
    parser.add_argument("--load-episodes", type=Path, metavar="JSON", help="score these, and draw none")
    parser.add_argument("--save-episodes", type=Path, metavar="JSON")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the result there")
    parser.add_argument("--overwrite", action="store_true", help="replace those two files if they exist")
    add_device_options(parser)


def _convert(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", type=Path, metavar="CHECKPOINT", help="a checkpoint.tar: an encoder or a whole network"
    )
    parser.add_argument("--output", type=Path, required=True, help="the checkpoint to write (.safetensors)")
    parser.add_argument("--classes", required=True, help="what it was trained on: s3dis, scannet or a file of classes")
    parser.add_argument("--fold", type=int, required=True, help="the fold that it held out (its --cvfold)")
    parser.add_argument(
        "--model", choices=("attmpti", "mpti", "attprotonet", "protonet"), help="a whole network's method"
    )
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="such as model.sigma=5")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def _reproduce(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Started again, it does only what is missing."
    parser.add_argument("table", choices=TABLES, help="a paper's comparison of methods, or its ablation")
    parser.add_argument("data", type=Path, help="a prepared data set")
    parser.add_argument("--output", type=Path, required=True, metavar="FOLDER", help="for checkpoints and results")
    parser.add_argument("--models", nargs="+", metavar="MODEL", help="instead of the table's rows")
    parser.add_argument("--protocols", nargs="+", choices=("paper", "uniform"), default=["paper"])
    parser.add_argument("--folds", nargs="+", type=int, help="default: all")
    parser.add_argument("--ways", nargs="+", type=int, help="default: 1 2 3; for an ablation, the paper's")
    parser.add_argument("--shots", nargs="+", type=int, help="default: 1 5; for an ablation, 1")
    parser.add_argument("--episodes", type=int, help="to test; default: 100 for each combination of classes")
    _add_recipe_options(parser, "paper")
