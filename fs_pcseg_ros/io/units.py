"""Units of length and up axes, as files declare them and as users name them."""

import re
from collections.abc import Iterable

import numpy as np

from ..errors import InputError
from ..geometry.rigid import upright_pose

Scale = tuple[float, float, float]  # metres in one unit of x, of y and of z

METRES: Scale = (1.0, 1.0, 1.0)
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "km": 1000.0, "in": 0.0254, "ft": 0.3048, "us-ft": 1200 / 3937}
UP_AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}
ESTIMATE_UP = "auto"  # in place of an axis: ignore whatever the input says about up

_SPELLINGS = {
    "m": "m|met(re|er)s?",
    "cm": "cm|centimet(re|er)s?",
    "mm": "mm|millimet(re|er)s?",
    "um": "[uµμ]m|microns?|micromet(re|er)s?",
    "km": "km|kilomet(re|er)s?",
    "in": "in|inch(es)?",
    "ft": "ft|foot|feet",
    "us-ft": "(us.?)?(survey.?)?(s?ft|foot|feet)|ft.?us",
}
_UNIT_COMMENT = re.compile(r"\bunits?\b\W+(?:(?:are|is|in)\s+)*(\w[\w-]*)", re.IGNORECASE)
_WGS84_RADIUS = 6378137.0  # m, at the equator
_WGS84_ECCENTRICITY_SQUARED = 0.00669438


def parse_unit(text: str) -> float | None:
    """Metres in the unit that `text` spells, such as "mm" or "Feet"; None if it spells no unit."""
    for name, spellings in _SPELLINGS.items():
        if re.fullmatch(spellings, text.strip(), re.IGNORECASE):
            return UNITS[name]
    return None


def scale_of(unit: str) -> Scale:
    metres = parse_unit(unit)
    if metres is None:
        raise InputError(f"{unit!r} is not a unit of length; these are: {' '.join(UNITS)}")
    return (metres, metres, metres)


def unit_name(scale: Scale) -> str | None:
    """The name of the unit that all three axes share, if they share one."""
    return next((name for name, metres in UNITS.items() if np.allclose(scale, metres, rtol=1e-9, atol=0)), None)


def scale_in_comments(comments: Iterable[str]) -> Scale:
    """The unit that a header comment such as "units: mm" declares. Without one, coordinates are in metres."""
    words = (word for comment in comments for word in _UNIT_COMMENT.findall(comment))
    return scale_of(next(filter(parse_unit, words), "m"))


def unit_comments(scale: Scale, comments: Iterable[str]) -> list[str]:
    """The comment that a header needs to declare `scale`, unless the `comments` that it has declare a unit."""
    name = unit_name(scale)
    return [f"units {name}"] if name not in (None, "m") and scale_in_comments(comments) == METRES else []


def metres_per_degree(latitudes: np.ndarray) -> tuple[float, float]:
    """The length of a degree of longitude and of a degree of latitude, in the middle of a scene."""
    known = latitudes[np.isfinite(latitudes)]
    if np.abs(known).max(initial=0) > 90:
        raise InputError("the coordinates are declared to be degrees, but are too large for that; --unit names theirs")
    latitude = np.radians(np.median(known)) if known.size else 0.0
    flattening = 1 - _WGS84_ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    degree = np.radians(_WGS84_RADIUS / np.sqrt(flattening))
    return float(degree * np.cos(latitude)), float(degree * (1 - _WGS84_ECCENTRICITY_SQUARED) / flattening)


def pose_of_axis(up: str) -> np.ndarray | None:
    if up == ESTIMATE_UP:
        return None
    if up not in UP_AXES:
        raise InputError(f"up must be one of {' '.join(UP_AXES)} or {ESTIMATE_UP}, not {up!r}")
    return upright_pose(UP_AXES[up])
