"""`fs-pcseg view`."""

import argparse
import os
import sys
from contextlib import closing

from ..errors import InputError
from ..io.frames import from_frame
from ..viewer.session import Session
from .common import open_input, open_segmenter, region_of, store_folder


def main(options: argparse.Namespace) -> None:
    frames = open_input(options)
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("there is no display to open a window on; `fs-pcseg segment --picture` needs none")
    try:
        from ..viewer.window import Window
    except ImportError as error:
        raise InputError(f'the window needs Open3D: `pip install ".[view]"` in the checkout ({error})') from error
    with closing(open_segmenter(options, store_folder(options))) as segmenter:
        session = Session(segmenter, from_frame(frames, options.frame), region_of(options))
        first = session.next_cloud()
        try:
            window = Window(session, first, options.class_name, several=len(frames.names) > 1)
        except RuntimeError as error:
            raise InputError(f"Open3D cannot open a window: {error}") from error
        window.run()
