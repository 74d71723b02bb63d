"""`fs-pcseg teach`."""

import argparse
from contextlib import closing

import numpy as np

from ..errors import InputError
from ..geometry.rigid import upright
from ..io.errors import reading
from ..io.files import CloudFile
from ..io.frames import from_frame
from ..io.pictures import check_picture, write_picture
from ..runtime.staging import check_outputs
from ..scale import fitted_to, select_any_size
from ..support.example import check_class_name
from ..support.selection import select_box
from .common import open_input, open_segmenter, region_of, store_folder


def main(options: argparse.Namespace) -> None:
    name = check_class_name(options.class_name)
    frames = open_input(options)
    if options.picture:
        check_outputs([check_picture(options.picture)], frames.files, options.overwrite)
    frame = next(from_frame(frames, options.frame))
    with reading(options.input):
        mask = _marked(frame.file, options)

    store = store_folder(options)
    with closing(open_segmenter(options, store)) as segmenter:
        encoded = segmenter.encode(region_of(options).apply(frame.file.cloud))
        if options.click:
            mask = select_any_size(segmenter, encoded, options.click)
        if not (options.cut_out or options.negative):
            encoded = fitted_to(segmenter, encoded, mask)
        example = segmenter.add_support(name, encoded, mask, options.exhaustive, options.negative, source=frame.sensor)
    kind = "correction" if example.negative else "example"
    print(f"Stored {kind} {example.id} of {name!r}, {example.num_points:,} points, in {store}")
    if options.picture:
        labels, classes = example.class_id * mask, {example.class_id: name}
        write_picture(options.picture, frame.file.cloud, labels, classes, encoded.up, encoded.one_view)


def _marked(file: CloudFile, options: argparse.Namespace) -> np.ndarray:
    """Every selection but a click, which needs the model."""
    if options.box:
        return select_box(file.cloud, options.box[3:], upright(options.box[:3], np.radians(options.yaw)))
    if options.label:
        labels, valid = file.labels(options.label_field), file.cloud.valid
        if missing := [value for value in options.label if not (labels[valid] == value).any()]:
            present = ", ".join(map(str, np.unique(labels[valid])[:40]))
            raise InputError(f"no point has the label {missing[0]}; the labels are: {present}")
        return np.isin(labels, options.label) & valid
    return file.cloud.valid
