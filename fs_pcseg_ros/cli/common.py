"""From the options that several commands share to the things they name."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..geometry.region import Region
from ..io.frames import Frames, open_frames
from ..support.store import FILE, default_folder

if TYPE_CHECKING:
    from ..segmenter import Segmenter


def store_folder(options: argparse.Namespace, must_exist: bool = False) -> Path:
    folder = options.store.expanduser() if options.store else default_folder(options.namespace or "")
    if must_exist and not (folder / FILE).is_file():
        raise InputError(f"nothing has been taught in {folder}; `fs-pcseg teach` does that")
    return folder


def open_input(options: argparse.Namespace) -> Frames:
    return open_frames(
        options.input,
        options.topic,
        options.fixed_frame,
        colour_topic=options.colour_topic,
        unit=options.unit,
        up=options.up,
    )


def region_of(options: argparse.Namespace) -> Region:
    return Region(options.min_range, options.max_range)


def open_segmenter(options: argparse.Namespace, store: Path) -> "Segmenter":
    from ..segmenter import Segmenter  # torch takes seconds to import, and `supports` has no use for it

    return Segmenter(
        options.model, options.device, store, voxel_size=options.voxel_size, image_model=options.image_model
    )
