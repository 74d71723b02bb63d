"""What the commands share."""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..runtime.allocator import keep_freed_memory


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: %(default)s)")
    parser.add_argument("--image-model", type=Path, metavar="FOLDER", help="DINOv2-S from a folder, not from its hub")


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Call the chosen `command`. Trouble that the user can mend is one line and exit status 1."""
    options = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s")
    keep_freed_memory()
    try:
        options.command(options)
    except (InputError, OSError) as error:
        print(f"{parser.prog}:", *(line.strip() for line in str(error).splitlines()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
