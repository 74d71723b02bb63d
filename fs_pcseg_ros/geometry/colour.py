"""Colour as a hue that the light changes little, and a brightness."""

from torch import Tensor


def chromaticity_and_brightness(rgb: Tensor) -> tuple[Tensor, Tensor]:
    """(n, 3) shares of red, green and blue, and the (n, 1) log of their sum, from colours between 0 and 1."""
    total = rgb.sum(1, keepdim=True) + 0.15  # the offset keeps the hue of dark pixels, which is noise, near grey
    return (rgb + 0.05) / total, total.log()
