"""Which files `fs-pcseg segment` will write. All of it is settled, and checked, before the first cloud is labelled."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..io.frames import BagFrames, Frames
from ..io.pictures import PICTURES, check_picture
from ..io.writers import WRITABLE, check_format
from ..runtime.staging import check_outputs


@dataclass(frozen=True)
class Destinations:
    """Where the labelled bag, clouds and pictures go."""

    bag: Path | None
    clouds: dict[Path, Path]  # by the frame's name
    pictures: dict[Path, Path]  # by the frame's name


def plan(frames: Frames, options: argparse.Namespace, store: Path) -> Destinations:
    """Raises `InputError` for an output that cannot be written, or that would replace something without leave."""
    output = options.output
    names = frames.names
    if options.format and not output:
        raise InputError("--format needs --output, the folder to write to")
    as_bag = output and isinstance(frames, BagFrames) and not options.format and output.suffix.lower() not in WRITABLE
    if as_bag and output.suffix.lower() == ".db3":
        raise InputError(f"{output}: a bag in sqlite3 is a folder; leave out the suffix, or use .mcap")

    clouds: dict[Path, Path] = {}
    if output and not as_bag:
        folder = options.format or output.is_dir() or (options.input.is_dir() and output.suffix.lower() not in WRITABLE)
        if not folder and len(names) > 1:
            raise InputError(f"{options.input} has {len(names)} clouds; give a folder as --output, and a --format")
        clouds = {name: output / _renamed(name, options.format) if folder else output for name in names}
        for path in clouds.values():
            check_format(path)

    pictures: dict[Path, Path] = {}
    if picture := options.picture:
        one = picture.suffix.lower() in PICTURES or (picture.suffix and not picture.is_dir())
        pictures = {names[0]: check_picture(picture)} if one else {n: picture / n.with_suffix(".png") for n in names}

    if options.map_picture:
        check_picture(options.map_picture)

    bag = output if as_bag else None
    paths = [
        *clouds.values(),
        *pictures.values(),
        *filter(None, (bag, options.report, options.map, options.map_picture)),
    ]
    check_outputs(paths, [*frames.files, store], options.overwrite)
    return Destinations(bag, clouds, pictures)


def _renamed(name: Path, suffix: str | None) -> Path:
    """A cloud keeps its format, where that can be written."""
    if suffix:
        return name.with_suffix("." + suffix.lstrip("."))
    return name if name.suffix.lower() in WRITABLE else name.with_suffix(".pcd")
