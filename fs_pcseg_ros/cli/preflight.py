"""The pass over the input that finds whatever would stop `fs-pcseg segment`, before the first cloud is labelled."""

import argparse
from collections.abc import Iterable

import torch
from tqdm import tqdm

from ..errors import InputError
from ..geometry.points import Points
from ..geometry.scene import measure_scene
from ..io.frames import Frame, Frames
from ..io.writers import check_writable
from .common import region_of
from .destinations import Destinations
from .tally import true_labels


def checked_frames(frames: Frames, destinations: Destinations, options: argparse.Namespace) -> Iterable[Frame]:
    """The frames to label, once every one has been read and its output has been tried."""
    tried = set()
    for frame in with_progress(frames.read(), frames, "Checking"):
        _check_scene(frame, options)
        if options.truth:
            true_labels(frame, options)
        path = destinations.clouds.get(frame.name)
        # The clouds of a bag have no header to copy, so those with the same fields are written alike.
        layout = tuple(frame.file.fields) if frame.recorded else frame.name
        if path and layout not in tried:
            check_writable(path, frame.file, options.paint)
            tried.add(layout)
        if len(frames.names) == 1:
            return [frame]
    return frames.read()


def _check_scene(frame: Frame, options: argparse.Namespace) -> None:
    """Measuring a scene refuses one that cannot be in metres, as encoding it would later."""
    points = Points.of(region_of(options).apply(frame.file.cloud), torch.device("cpu"))
    try:
        if points.count:
            measure_scene(points)
    except InputError as error:
        where = f"frame {int(frame.name.stem)}" if frame.recorded else frame.name
        raise InputError(f"{where}: {error}") from error


def with_progress(each: Iterable[Frame], frames: Frames, activity: str) -> Iterable[Frame]:
    """Shows a progress bar, on a terminal only."""
    return tqdm(each, activity, total=len(frames.names), unit="cloud", leave=False, disable=None)
