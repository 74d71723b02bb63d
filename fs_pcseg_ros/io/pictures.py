"""Pictures of labelled camera frames."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from .palette import class_colour, paint_labels

_MARGIN, _LINE = 12, 34


def tint(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """An (H, W, 3) image with each class in its colour, still shaded, and the background dimmed."""
    painted = paint_labels(labels, rgb)[..., None] >> np.array([16, 8, 0], np.uint32) & 255
    shade = np.where(labels > 0, 0.65 + 0.35 * rgb.mean(-1) / 255, 1)
    return (painted * shade[..., None]).astype(np.uint8)


def write_panels(path: Path, rows: Sequence[Mapping[str, np.ndarray]], classes: Mapping[int, str]) -> None:
    """A grid of titled images of one size, above a legend."""
    from PIL import Image, ImageDraw, ImageFont

    height, width, _ = next(iter(rows[0].values())).shape
    across, down = width + _MARGIN, height + _LINE
    sheet = Image.new("RGB", (max(map(len, rows)) * across + _MARGIN, len(rows) * down + _LINE), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(20)
    for row, panels in enumerate(rows):
        for column, (title, image) in enumerate(panels.items()):
            pen.text((column * across + _MARGIN, row * down + 6), title, "black", font)
            sheet.paste(Image.fromarray(image), (column * across + _MARGIN, row * down + _LINE))
    x, y = float(_MARGIN), len(rows) * down + 7
    for class_id, name in classes.items():
        pen.rectangle((x, y, x + 20, y + 20), class_colour(class_id))
        pen.text((x + 28, y - 2), name, "black", font)
        x += pen.textlength(name, font) + 56
    sheet.save(path)
