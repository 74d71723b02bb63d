"""Pictures of labelled clouds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from ..runtime.staging import staged
from .palette import class_colour, paint_labels, unpack_colours
from .snapshot import snapshot

PICTURES = (".png", ".jpg", ".jpeg")

# Sizes in pixels
_MARGIN = 12
_LINE = 34  # the height of a title, or of a line of the legend
_FONT_SIZE = 20
_SWATCH = 20
_SWATCH_GAP = 8  # between a swatch and its class's name
_ENTRY_GAP = 28  # between two entries of the legend


def tint(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """An (H, W, 3) image with each class in its colour, still shaded, and the background dimmed."""
    painted = unpack_colours(paint_labels(labels, rgb))
    shade = np.where(labels > 0, 0.65 + 0.35 * rgb.mean(-1) / 255, 1)
    return (painted * shade[..., None]).astype(np.uint8)


def check_picture(path: Path) -> Path:
    if path.suffix.lower() not in PICTURES:
        raise InputError(f"{path}: a picture is one of {' '.join(PICTURES)}")
    return path


def write_picture(
    path: Path, cloud: Cloud, labels: np.ndarray, classes: Mapping[int, str], up: np.ndarray | None, one_view: bool
) -> None:
    """The cloud as it is, beside its labels. `up` is None for a cloud with no valid point."""
    if up is None:
        image = np.zeros((240, 320, 3), np.uint8)
        shown = np.zeros(image.shape[:2], np.int32)
    else:
        image, shown = snapshot(cloud, labels, up, one_view)
    write_panels(path, [{"Input": image, "Labels": tint(image, shown)}], classes)


def write_panels(path: Path, rows: Sequence[Mapping[str, np.ndarray]], classes: Mapping[int, str]) -> None:
    """A grid of titled images of one size, above a legend."""
    from PIL import Image, ImageDraw, ImageFont

    height, width, _ = next(iter(rows[0].values())).shape
    across = width + _MARGIN
    down = height + _LINE
    right = max(map(len, rows)) * across + _MARGIN
    font = ImageFont.load_default(_FONT_SIZE)
    padding = (_LINE - _SWATCH) // 2

    places = []  # of the legend's swatches
    x = float(_MARGIN)
    y = len(rows) * down + padding
    for name in classes.values():
        entry_width = _SWATCH + _SWATCH_GAP + font.getlength(name)
        if x > _MARGIN and x + entry_width > right:
            x = _MARGIN
            y += _LINE
        places.append((x, y))
        x += entry_width + _ENTRY_GAP

    sheet = Image.new("RGB", (right, y + _LINE - padding), "white")
    pen = ImageDraw.Draw(sheet)
    for row, panels in enumerate(rows):
        for column, (title, image) in enumerate(panels.items()):
            pen.text((column * across + _MARGIN, row * down + 6), title, "black", font)
            sheet.paste(Image.fromarray(image), (column * across + _MARGIN, row * down + _LINE))
    for (x, y), (class_id, name) in zip(places, classes.items(), strict=True):
        pen.rectangle((x, y, x + _SWATCH, y + _SWATCH), class_colour(class_id))
        pen.text((x + _SWATCH + _SWATCH_GAP, y - 2), name, "black", font)
    with staged(path) as partial:
        sheet.save(partial)
