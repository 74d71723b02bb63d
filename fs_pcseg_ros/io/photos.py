"""Reading photos and their masks."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .errors import reading

PHOTOS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
MAX_PIXELS = 80_000_000


def read_photo(path: str | Path) -> NDArray[np.uint8]:
    """(H, W, 4) RGBA, turned as its EXIF data says, which is how a viewer shows it."""
    pixels = _read(Path(path))
    if pixels.ndim == 2:  # 16-bit grey
        grey = (pixels >> 8).astype(np.uint8)
        return np.stack([grey, grey, grey, np.full_like(grey, 255)], -1)
    return pixels


def read_mask(path: str | Path) -> NDArray[np.bool_]:
    """(H, W): the opaque part of an image that has transparency, and otherwise its bright part, even if that is 1."""
    values = _read(Path(path))
    if values.ndim == 3:
        opaque = values[..., 3] > 127
        values = values[..., :3].max(-1) if opaque.all() else opaque
    return values > values.max() / 2


def _read(path: Path) -> np.ndarray:
    """RGBA, or the one channel of a 16-bit image."""
    from PIL import Image, ImageOps

    with reading(path), Image.open(path) as image:
        if image.width * image.height > MAX_PIXELS:
            raise InputError(f"it has {image.width} x {image.height} pixels; the limit is {MAX_PIXELS:,} in all")
        upright = ImageOps.exif_transpose(image)
        return np.asarray(upright if upright.mode.startswith("I") else upright.convert("RGBA"))
