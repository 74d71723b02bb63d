"""`fs-pcseg teach`."""

import argparse
from contextlib import closing

import numpy as np

from ..errors import InputError
from ..io.errors import reading
from ..io.files import CloudFile
from ..io.frames import from_frame
from ..io.pictures import check_picture, write_picture
from ..runtime.staging import check_outputs
from ..support.example import check_class_name
from ..support.selection import Box
from .common import open_input, open_segmenter, region_of, store_folder


def main(options: argparse.Namespace) -> None:
    name = check_class_name(options.class_name)
    frames = open_input(options)
    if options.picture:
        check_outputs([check_picture(options.picture)], frames.files, options.overwrite)
    frame = next(from_frame(frames, options.frame))
    with reading(options.input):
        mask = _labelled(frame.file, options) if options.label else None

    store = store_folder(options)
    with closing(open_segmenter(options, store)) as segmenter:
        encoded = segmenter.encode(region_of(options).apply(frame.file.cloud))
        example = segmenter.teach(
            name,
            encoded,
            clicks=frame.file.to_metres(options.click) if options.click else None,
            mask=mask,
            box=_box(frame.file, options) if options.box else None,
            exhaustive=options.exhaustive,
            negative=options.negative,
            specific=options.specific,
            source=frame.sensor,
        )
    kind = "correction" if example.negative else "example"
    print(f"Stored {kind} {example.id} of {name!r}, {example.num_points:,} points, in {store}")
    if example.note:
        print(example.note)
    if options.picture:
        labels, classes = example.class_id * example.mask, {example.class_id: name}
        write_picture(options.picture, frame.file.cloud, labels, classes, encoded.up, encoded.one_view)


def _box(file: CloudFile, options: argparse.Namespace) -> Box:
    half_yaw = np.radians(options.yaw) / 2
    centre, size = file.to_metres([options.box[:3], options.box[3:]])
    return Box(centre=centre, size=size, orientation=(0, 0, np.sin(half_yaw), np.cos(half_yaw)))


def _labelled(file: CloudFile, options: argparse.Namespace) -> np.ndarray:
    """The points that the file gives one of the labels asked for."""
    labels, valid = file.labels(options.label_field), file.cloud.valid
    if missing := [value for value in options.label if not (labels[valid] == value).any()]:
        present = ", ".join(map(str, np.unique(labels[valid])[:40]))
        raise InputError(f"no point has the label {missing[0]}; the labels are: {present}")
    return np.isin(labels, options.label) & valid
