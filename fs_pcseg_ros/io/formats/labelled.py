"""The columns of a labelled file, and the conversions that several formats need in order to hold them."""

import re
from collections.abc import Callable

import numpy as np

from ...segmentation import Segmentation
from ..cloud_file import CloudFile
from ..fields import (
    SPLAT_COLOUR,
    Columns,
    colour_fields,
    coordinate_fields,
    find_field,
    split_channels,
    unpack_bgra,
    unused_name,
)
from ..palette import paint_labels, unpack_colours


class LabelledFile:
    """An input file and its result, merged into the columns to write."""

    def __init__(self, file: CloudFile, result: Segmentation, paint: bool) -> None:
        self.file = file
        self.shape = file.cloud.shape
        rgb = file.cloud.rgb
        if rgb is not None and not rgb.any():  # Formats with room for colour fill it with zeros when there is none.
            rgb = None
        self.painted = paint or rgb is None
        self.rgb = unpack_colours(paint_labels(result.labels, rgb)) if rgb is None or paint else rgb
        self._results = {"label": result.labels.astype(np.uint32), "confidence": result.confidence}
        if result.classes:  # With nothing taught, there can be no objects.
            self._results["instance"] = result.instances.astype(np.uint32)

    def columns(self, colour: Callable[[np.ndarray], Columns], same_format: bool) -> Columns:
        """Every column to write. An input field whose name is needed for a new one gets the prefix `input_`.

        Args:
            colour: turns (..., 3) uint8 colours into the fields that the output's format uses for them.
            same_format: the input has the output's format, so its fields keep their order, spelling and colour type.
        """
        own = dict(self.file.fields)
        if not find_field(own, "x"):
            own = split_channels("x y z", self.file.cloud.xyz) | own
        new = self._results
        if self.painted or not same_format:
            new = colour(self.rgb) | new
            own = self._without_replaced_colour(own)
        if not same_format:
            new = {axis: own.pop(name) for axis, name in zip("xyz", coordinate_fields(own), strict=True)} | new

        kept: Columns = {}
        for name, values in own.items():
            name = name if same_format else re.sub(r"\W", "_", name, flags=re.ASCII) or "field"
            if name.lower() in new:
                name = f"input_{name}"
                while name in own:
                    name = f"input_{name}"
            kept[unused_name(name, kept)] = values
        columns = kept | new if same_format else new | kept
        return {name: values.astype(values.dtype.newbyteorder("="), copy=False) for name, values in columns.items()}

    def _without_replaced_colour(self, own: Columns) -> Columns:
        """The input's colour fields stay only where they hold more than the 8-bit colour that is written."""
        names = colour_fields(own)
        rest = {name: values for name, values in own.items() if name not in names}
        if len(names) == 1:
            alpha = unpack_bgra(names[0], own[names[0]])[3]
            in_use = alpha.size and alpha.min() != alpha.max()
            return rest | {unused_name("alpha", rest): alpha} if in_use else rest
        if not names or names[0].lower() in SPLAT_COLOUR:
            return own
        channels = np.stack([own[name] for name in names], -1)
        eight_bit = any(np.array_equal(channels, self.rgb * np.uint16(factor)) for factor in (1, 257))
        return rest if self.painted or eight_bit else own


def to_records(columns: Columns, shape: tuple[int, ...]) -> np.ndarray:
    records = np.empty(shape, [(name, values.dtype, values.shape[len(shape) :]) for name, values in columns.items()])
    for name, values in columns.items():
        records[name] = values
    return records


def is_text(values: np.ndarray) -> bool:
    return values.dtype.kind in "SU" or (values.dtype == object and all(isinstance(v, str) for v in values.flat[:1]))


def as_numbers(values: np.ndarray) -> np.ndarray:
    """A column in a type that binary formats have. Text becomes UTF-8 bytes, and uneven lists are padded with NaN."""
    if is_text(values):
        encoded = values if values.dtype.kind == "S" else np.char.encode(values.astype(str), errors="surrogateescape")
        return np.ascontiguousarray(encoded)[..., None].view(np.uint8)
    if values.dtype == object:
        padded = np.full((values.size, max(1, *map(len, values.flat))), np.nan)
        for row, entries in zip(padded, values.flat, strict=True):
            row[: len(entries)] = entries
        return padded.reshape(*values.shape, -1)
    wider = {"b1": np.uint8, "f2": np.float32, "M8": np.int64, "m8": np.int64}
    return values.astype(wider.get(values.dtype.str[1:3], values.dtype), copy=False)


def split_array(name: str, values: np.ndarray) -> Columns:
    """A flat cloud's array field as the columns `name_0`, `name_1` and so on. Any other field stays as it is."""
    if values.ndim == 1:
        return {name: values}
    return {f"{name}_{number}": values[:, number] for number in range(values.shape[1])}


def flattened(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(N,) or (N, count), from a column of a cloud of that shape."""
    points = int(np.prod(shape))
    count = int(np.prod(values.shape[len(shape) :]))
    return values.reshape(points) if count == 1 else values.reshape(points, count)
