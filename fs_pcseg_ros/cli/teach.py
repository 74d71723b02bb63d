"""`fs-pcseg teach`."""

import argparse
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io.errors import reading
from ..io.files import SUFFIXES, CloudFile
from ..io.frames import from_frame
from ..io.meshes import MESHES, read_mesh
from ..io.photos import PHOTOS, read_mask, read_photo
from ..io.pictures import check_picture, write_picture
from ..io.units import UP_AXES
from ..runtime.staging import check_outputs
from ..segmenter import Segmenter
from ..sources import teach_mesh, teach_photo
from ..support.example import check_class_name, summary
from ..support.selection import Box
from ..support.teach import TeachResult
from .common import open_input, open_segmenter, region_of, store_folder

_FOR_CLOUDS = ("click", "box", "label", "cut_out", "negative", "frame", "topic", "min_range", "max_range")
_FOR_PHOTOS = ("mask", "rectangle", "size")


def main(options: argparse.Namespace) -> None:
    name = check_class_name(options.class_name)
    suffix = options.input.suffix.lower()
    if options.mesh or (suffix in MESHES and suffix not in SUFFIXES):
        _teach_mesh(name, options)
    elif suffix in PHOTOS:
        _teach_photo(name, options)
    else:
        _teach_cloud(name, options)


def _teach_cloud(name: str, options: argparse.Namespace) -> None:
    _refuse(options, _FOR_PHOTOS, "a cloud")
    if not (options.click or options.box or options.label or options.cut_out):
        raise InputError("say what to learn from the cloud, with --click, --box, --label or --cut-out; or give --mesh")
    frames = open_input(options)
    _check_picture(options, frames.files)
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
    _announce(example, store)
    if options.picture:
        labels, classes = example.class_id * example.mask, {example.class_id: name}
        write_picture(options.picture, frame.file.cloud, labels, classes, encoded.up, encoded.one_view)


def _teach_photo(name: str, options: argparse.Namespace) -> None:
    _refuse(options, (*_FOR_CLOUDS, "unit", "up"), "a photo")
    _check_picture(options, [options.input, options.mask or options.input])
    image = read_photo(options.input)
    mask = read_mask(options.mask) if options.mask else None

    store = store_folder(options)
    with closing(open_segmenter(options, store)) as segmenter:
        example = teach_photo(
            segmenter,
            name,
            image,
            mask=mask,
            rectangle=options.rectangle,
            size=options.size,
            exhaustive=options.exhaustive,
            specific=options.specific,
        )
        _announce(example, store)
        print("A photo shows no shape, so it helps only in clouds that have colour")
        if options.picture:
            _draw(options.picture, segmenter, example)


def _teach_mesh(name: str, options: argparse.Namespace) -> None:
    _refuse(options, (*_FOR_CLOUDS, *_FOR_PHOTOS), "a mesh")
    _check_picture(options, [options.input])
    mesh = read_mesh(options.input, options.unit)

    store = store_folder(options)
    with closing(open_segmenter(options, store)) as segmenter:
        examples = teach_mesh(segmenter, name, mesh, up=UP_AXES.get(options.up), specific=options.specific)
        size = " x ".join(f"{metres:.3f}" for metres in mesh.size)
        print(f"Stored {summary([*examples])}, of {size} m, with{'out' * (mesh.rgb is None)} colour, in {store}")
        if examples[0].note:
            print(examples[0].note)
        if options.picture:
            _draw(options.picture, segmenter, examples[0])


def _refuse(options: argparse.Namespace, names: Sequence[str], what: str) -> None:
    for name in names:
        if getattr(options, name):
            raise InputError(f"--{name.replace('_', '-')} does not go with {what}")


def _check_picture(options: argparse.Namespace, inputs: Iterable[Path]) -> None:
    if options.picture:
        check_outputs([check_picture(options.picture)], inputs, options.overwrite)


def _announce(example: TeachResult, store: Path) -> None:
    kind = "correction" if example.negative else "example"
    print(f"Stored {kind} {example.id} of {example.class_name!r}, {example.num_points:,} points, in {store}")
    if example.note:
        print(example.note)


def _draw(path: Path, segmenter: Segmenter, example: TeachResult) -> None:
    """Show the cloud that was made for an example, as it is stored."""
    stored = segmenter.supports.read(example)
    assert stored.cloud.pose is not None
    labels, classes = example.class_id * stored.mask, {example.class_id: example.class_name}
    write_picture(path, stored.cloud, labels, classes, up=stored.cloud.pose[2, :3], one_view=True)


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
