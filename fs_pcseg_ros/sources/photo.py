"""Teaching from a photo. It is hung flat in front of a camera, and only its looks and its outline are learned."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..cloud import Cloud
from ..errors import InputError
from ..geometry.rigid import upright_pose
from ..segmenter import Segmenter
from ..support.example import PHOTO, PHOTO_TO_SCALE
from ..support.teach import TeachResult
from .foreground import foreground

_WIDTH, _HEIGHT, _FOCAL_LENGTH = 640, 480, 600  # pixels, of the camera
_LEAST_SPAN, _MOST_SPAN = 60, 260  # pixels that the thing spans there, as things do in a robot's view
_LEAST_PIXELS = 100  # of the photo, that the thing must cover
_USUAL_SIZE = 0.2  # m; a thing of unknown size is hung as if it were this large
_SIZES = 0.02, 20.0  # m
_GREY = 128


def teach_photo(
    segmenter: Segmenter,
    class_name: str,
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    rectangle: Sequence[int] | None = None,
    size: float | None = None,
    exhaustive: bool = False,
    specific: bool = False,
) -> TeachResult:
    """Teach a class from a photo. It is then found in clouds that have colour.

    Give `mask` or `rectangle`. With neither, the photo must have a transparent background.

    Args:
        image: uint8 RGB or RGBA, of shape (H, W, 3) or (H, W, 4).
        mask: (H, W), nonzero on the thing.
        rectangle: left, top, width and height in pixels, close around the thing.
        size: the thing's true length in metres, along the direction in which the photo shows it longest.
        exhaustive: nothing else in the photo is of this class, however alike it looks.
        specific: the class is this very product, and not others like it.
    """
    pixels = np.asarray(image)
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or pixels.dtype != np.uint8:
        raise InputError(f"a photo must be uint8 of shape (H, W, 3) or (H, W, 4), not {pixels.dtype} {pixels.shape}")
    if size is not None and not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(f"the size is in metres and must be from {_SIZES[0]:g} to {_SIZES[1]:g}, not {size:g}")
    if not segmenter.uses_image_model:
        raise InputError("only the default model can learn from a photo")
    rgb, marked = _framed(pixels, _marked(pixels, mask, rectangle))
    if rectangle is not None:
        marked = foreground(segmenter, _hung(rgb, _USUAL_SIZE / _length(marked)), marked)
    cloud = _hung(rgb, (size or _USUAL_SIZE) / _length(marked))
    medium = PHOTO_TO_SCALE if size else PHOTO
    return segmenter.teach(class_name, cloud, mask=marked, exhaustive=exhaustive, specific=specific, medium=medium)


def _marked(pixels: np.ndarray, mask: ArrayLike | None, rectangle: Sequence[int] | None) -> NDArray[np.bool_]:
    height, width, channels = pixels.shape
    marked = pixels[..., 3] > 127 if channels == 4 else np.ones((height, width), bool)
    if mask is not None and rectangle is not None:
        raise InputError("give a mask or a rectangle, not both")
    if mask is not None:
        given = np.asarray(mask)
        if given.shape != marked.shape:
            found = " x ".join(map(str, given.shape[::-1]))
            hint = "; was only one of them turned, by its EXIF data?" * (given.shape[::-1] == marked.shape)
            raise InputError(f"the photo has {width} x {height} pixels, and the mask has {found}{hint}")
        marked = marked & (given != 0)
    elif rectangle is not None:
        left, top, across, down = rectangle
        if not (0 <= left < left + across <= width and 0 <= top < top + down <= height):
            raise InputError(
                f"the rectangle (left, top, width, height) must lie within the photo's {width} x {height} pixels, "
                f"and {tuple(rectangle)} does not"
            )
        inside = np.zeros_like(marked)
        inside[top : top + down, left : left + across] = True
        marked = marked & inside
    elif marked.all():
        raise InputError("the photo has no transparent background, so it needs a mask or a rectangle")
    if (count := np.count_nonzero(marked)) < _LEAST_PIXELS:
        raise InputError(f"only {count} pixels of the photo are marked, and {_LEAST_PIXELS} are needed")
    return marked


def _framed(pixels: np.ndarray, marked: NDArray[np.bool_]) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """The photo and its mask in the camera's frame. As much of the photo is kept as the thing's span there allows."""
    from PIL import Image

    photo, mask = Image.fromarray(pixels), Image.fromarray(marked)
    left, top, right, bottom = mask.getbbox() or (0, 0, 0, 0)
    span = max(right - left, bottom - top)
    scale = float(np.clip(_WIDTH / max(photo.size), _LEAST_SPAN / span, _MOST_SPAN / span))
    x0, x1, paste_x = _window((left + right) / 2, photo.width, _WIDTH, scale)
    y0, y1, paste_y = _window((top + bottom) / 2, photo.height, _HEIGHT, scale)
    shown = max(1, round((x1 - x0) * scale)), max(1, round((y1 - y0) * scale))

    part = photo.convert("RGBA").resize(shown, Image.Resampling.BILINEAR, (x0, y0, x1, y1))
    frame = Image.new("RGB", (_WIDTH, _HEIGHT), _border_colour(np.asarray(part)))
    frame.paste(part, (paste_x, paste_y), part)
    frame_mask = Image.new("L", frame.size)
    frame_mask.paste(mask.convert("L").resize(shown, Image.Resampling.BOX, (x0, y0, x1, y1)), (paste_x, paste_y))
    framed = np.asarray(frame_mask) > 127
    if not framed.any():
        raise InputError("the mask marks only specks or thin lines")
    return np.array(frame), framed


def _window(middle: float, length: int, room: int, scale: float) -> tuple[float, float, int]:
    """Along one axis: where the part of the photo that fits starts and ends, and where in the frame it goes."""
    shown = min(length, room / scale)
    start = float(np.clip(middle - shown / 2, 0, length - shown))
    return start, min(length, start + shown), int((room - shown * scale) / 2)


def _border_colour(rgba: np.ndarray) -> tuple[int, ...]:
    """What continues the photo beyond its edges, so that a plain backdrop stays plain."""
    border = np.concatenate([rgba[0], rgba[-1], rgba[:, 0], rgba[:, -1]])
    is_cut_out = (rgba[..., 3] < 128).any()
    return (_GREY,) * 3 if is_cut_out else tuple(int(value) for value in np.median(border[:, :3], 0))


def _length(marked: NDArray[np.bool_]) -> float:
    """In pixels, along the main axis of the marked ones."""
    offsets = np.argwhere(marked) - np.argwhere(marked).mean(0)
    longest_axis = np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
    return float(np.ptp(offsets @ longest_axis)) + 1


def _hung(rgb: NDArray[np.uint8], metres_per_pixel: float) -> Cloud:
    """The frame as an upright plane, in a camera's optical frame."""
    rows, columns = np.indices((_HEIGHT, _WIDTH), np.float32)
    xyz = np.stack([columns - _WIDTH / 2, rows - _HEIGHT / 2, np.full_like(rows, _FOCAL_LENGTH)], -1)
    return Cloud(xyz * np.float32(metres_per_pixel), rgb, pose=upright_pose((0, -1, 0)))
