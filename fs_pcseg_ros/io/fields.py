"""From named columns to a `Cloud`. Every format ends here, so they all agree on names and on colour."""

from collections.abc import Mapping

import numpy as np

from ..cloud import Cloud
from ..errors import InputError

_PACKED = ("rgb", "rgba")
_SEPARATE = (("r", "g", "b"), ("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
_INTENSITY = ("intensity", "scalar_intensity", "reflectivity", "i")
# Labels depend on these, so one that cannot be read is an error. Any other is just left out.
NEEDED = frozenset({"x", "y", "z", *_PACKED, *sum(_SEPARATE, ())})


def cloud_from_fields(
    fields: Mapping[str, np.ndarray], viewpoint: np.ndarray | None = None, pose: np.ndarray | None = None
) -> Cloud:
    """The columns share one shape, (N,) or (H, W). Letter case in their names is ignored."""
    columns = {name.lower(): values for name, values in fields.items()}
    if missing := [axis for axis in "xyz" if axis not in columns]:
        raise InputError(
            f"the cloud has no {' or '.join(missing)} field; its fields are: {', '.join(fields) or 'none'}"
        )
    xyz = np.stack([columns[axis] for axis in "xyz"], -1)
    intensity = next((columns[name] for name in _INTENSITY if name in columns), None)
    return Cloud(xyz, _colour(columns), intensity, pose, viewpoint)


def _colour(columns: dict[str, np.ndarray]) -> np.ndarray | None:
    for name in _PACKED:
        if name in columns:
            packed = columns[name]
            if packed.itemsize != 4:
                raise InputError(f"the {name} field must be 4 bytes of packed colour, not {packed.dtype.name}")
            # Read as bytes: declared as a float, a colour may be NaN or denormal.
            little = packed.dtype == packed.dtype.newbyteorder("<")
            blue, green, red, _ = np.moveaxis(packed[..., None].view(np.uint8), -1, 0)[:: 1 if little else -1]
            return np.stack([red, green, blue], -1)
    for names in _SEPARATE:
        if all(name in columns for name in names):
            return _to_bytes(np.stack([columns[name] for name in names], -1))
    return None


def _to_bytes(rgb: np.ndarray) -> np.ndarray:
    """Wider types hold colours from 0 to 1, to 255 or to 65535."""
    if rgb.dtype == np.uint8:
        return rgb
    rgb = np.nan_to_num(rgb, posinf=0)
    brightest = rgb.max(initial=0)
    scale = 1 / 257 if brightest > 255 else 255 if rgb.dtype.kind == "f" and brightest <= 1 else 1
    return np.rint(rgb * float(scale)).clip(0, 255).astype(np.uint8)
