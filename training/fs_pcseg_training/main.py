"""The `fs-pcseg-train` command."""

import argparse
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from fs_pcseg_ros.cli.run import add_device_options, run

from .recipes import RECIPES


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fs-pcseg-train", description="Train models for fs_pcseg_ros.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    pretrain = commands.add_parser("pretrain", help="train the default model on generated scenes; resumes if stopped")
    pretrain.add_argument("--output", type=Path, required=True, help="the checkpoint to write (.safetensors)")
    pretrain.add_argument("--recipe", choices=RECIPES, default="short", help="short suits two cores, long a GPU")
    pretrain.add_argument("--steps", type=int, help="instead of the recipe's")
    pretrain.add_argument("--seed", type=int, default=0)
    pretrain.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    add_device_options(pretrain)
    pretrain.set_defaults(command=_pretrain)
    return run(parser, argv)


def _pretrain(options: argparse.Namespace) -> None:
    from fs_pcseg_ros.device import choose_device
    from fs_pcseg_ros.models import DefaultModel
    from fs_pcseg_ros.models.default.encoder import Encoder
    from fs_pcseg_ros.models.hub import find_image_model

    from .background import sample_background
    from .pretrain import pretrain

    recipe = RECIPES[options.recipe]
    recipe = replace(recipe, steps=recipe.steps if options.steps is None else options.steps, seed=options.seed)
    device, output = choose_device(options.device), options.output
    if output.exists() and not options.overwrite:
        raise ValueError(f"{output} exists; --overwrite replaces it")
    find_image_model(options.image_model)  # the last step needs it, so fail before the first
    output.parent.mkdir(parents=True, exist_ok=True)
    progress = output.with_suffix(".progress")

    print(f"Training on {device}; progress is kept in {progress}")
    net = pretrain(recipe, device, progress)
    background = sample_background(Encoder(deepcopy(net), device, options.image_model))
    DefaultModel.checkpoint(net, background, f"generated scenes only; {recipe}").save(output)
    progress.unlink()
    print(f"Wrote {output}")
