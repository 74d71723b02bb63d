"""Coordinates, colour and intensity from named per-point columns. Every format uses these, so they all agree."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from ..errors import InputError

Columns = dict[str, np.ndarray]

PACKED_COLOUR = ("rgb", "rgba")
SPLAT_COLOUR = ("f_dc_0", "f_dc_1", "f_dc_2")  # a Gaussian splat's constant spherical harmonic
_CHANNELS = (
    ("r", "g", "b"),
    ("red", "green", "blue"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("color_r", "color_g", "color_b"),
    ("rf", "gf", "bf"),  # CloudCompare's names for colours from 0 to 1
    SPLAT_COLOUR,
)
_INTENSITY = ("intensity", "scalar_intensity", "reflectivity", "i")
_CONSTANT_HARMONIC = 0.28209479177387814  # 1 / (2 sqrt(pi))
_BRIGHTEST_FRACTION = 2  # Colours from 0 to 1 overshoot a little after filtering or tone mapping.

# Labels depend on these fields, so it is an error if one of them cannot be read.
NEEDED = frozenset({"x", "y", "z", *PACKED_COLOUR, *sum(_CHANNELS, ())})


def find_field(fields: Iterable[str], name: str) -> str | None:
    """The field that is called `name`, in that letter case or else in any."""
    matches = [field for field in fields if field.lower() == name.lower()]
    return name if name in matches else next(iter(matches), None)


def unused_name(name: str, taken: Collection[str]) -> str:
    """`name`, with a number added if another field has it."""
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def coordinate_fields(fields: Collection[str]) -> list[str]:
    """The names of the x, y and z fields."""
    names = {axis: find_field(fields, axis) for axis in "xyz"}
    missing = [axis for axis, name in names.items() if name is None]
    if missing:
        raise InputError(
            f"the cloud has no {' or '.join(missing)} field; its fields are: {', '.join(fields) or 'none'}"
        )
    return [name for name in names.values() if name]


def colour_fields(fields: Collection[str]) -> list[str]:
    """The names of the fields that hold the colour: a packed one, three channels, or none."""
    lowered = {name.lower(): name for name in fields}
    for names in (*((name,) for name in PACKED_COLOUR), *_CHANNELS):
        if all(name in lowered for name in names):
            return [lowered[name] for name in names]
    return []


def read_xyz(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.stack([fields[name] for name in coordinate_fields(fields)], -1)


def read_intensity(fields: Mapping[str, np.ndarray], shape: tuple[int, ...]) -> np.ndarray | None:
    candidates = (fields[name] for usual in _INTENSITY if (name := find_field(fields, usual)))
    return next((values for values in candidates if values.shape == shape and values.dtype.kind in "fiu"), None)


def read_rgb(fields: Mapping[str, np.ndarray]) -> np.ndarray | None:
    names = colour_fields(fields)
    if not names:
        return None
    if len(names) == 1:
        blue, green, red, _ = unpack_bgra(names[0], fields[names[0]])
        return np.stack([red, green, blue], -1)
    channels = np.stack([fields[name] for name in names], -1)
    if names[0].lower() in SPLAT_COLOUR:
        channels = (0.5 + _CONSTANT_HARMONIC * channels).clip(0, 1)
    return _to_bytes(channels)


def unpack_bgra(name: str, packed: np.ndarray) -> np.ndarray:
    """(4, ...) uint8. The bytes are read as they are, because a colour that is declared a float may be NaN."""
    if packed.itemsize != 4:
        raise InputError(f"the {name} field must be 4 bytes of packed colour, not {packed.dtype.name}")
    channels = np.moveaxis(packed[..., None].view(np.uint8), -1, 0)
    return channels if packed.dtype == packed.dtype.newbyteorder("<") else channels[::-1]


def packed_from_text(values: np.ndarray) -> np.ndarray:
    """Packed colour that was printed as an integer or as the float with the same bits, as four bytes again."""
    printed_as_integers = ((values >= -(1 << 31)) & (values < 1 << 32) & (values == np.trunc(values))).all()
    return values.astype(np.int64).astype(np.uint32) if printed_as_integers else values.astype(np.float32)


def default_names(columns: list[np.ndarray], layouts: Mapping[int, str]) -> list[str] | None:
    """Names for columns that have none, from their number. Unit vectors after x, y and z are normals, not colours."""
    if len(columns) == 6 and np.allclose(np.linalg.norm(np.stack(columns[3:]), axis=0), 1, atol=0.01):
        return ["x", "y", "z", "nx", "ny", "nz"]
    return layouts[len(columns)].split() if len(columns) in layouts else None


def split_channels(names: str, values: np.ndarray) -> Columns:
    """A column for each entry of the last axis. `names` are separated by spaces."""
    return dict(zip(names.split(), np.moveaxis(values, -1, 0), strict=True))


def columns_of(records: np.ndarray) -> Columns:
    return {name: records[name] for name in records.dtype.names or ()}


def _to_bytes(channels: np.ndarray) -> np.ndarray:
    """Types wider than a byte hold colours from 0 to 1, to 255 or to 65535."""
    if channels.itemsize == 1:
        return channels.view(np.uint8)
    channels = np.nan_to_num(channels, posinf=0)
    brightest = channels.max(initial=0)
    if brightest >= 256:
        channels = channels // 256
    elif channels.dtype.kind == "f" and (brightest <= 1 or (brightest < _BRIGHTEST_FRACTION and brightest % 1)):
        channels = channels * 255
    return np.rint(channels.astype(np.float32)).clip(0, 255).astype(np.uint8)
