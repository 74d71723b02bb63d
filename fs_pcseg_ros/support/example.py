"""One example, as the store keeps it: points and a selection, which mean the same to every model."""

import unicodedata
from dataclasses import dataclass, fields

import numpy as np

from ..cloud import Cloud
from ..errors import InputError

MAX_NAME_LENGTH = 200

PHOTO = "photo"  # of a thing whose size is not known
PHOTO_TO_SCALE = "photo to scale"
MESH = "mesh"
MEDIA = ("", PHOTO, PHOTO_TO_SCALE, MESH)


class DamagedExampleError(InputError):
    """What the store holds of an example is not what was written."""


@dataclass(frozen=True, eq=False)
class SupportInfo:
    """What is known about a stored example without reading its points."""

    id: int
    class_id: int
    class_name: str
    num_points: int  # that are marked and valid
    exhaustive: bool  # every instance in its cloud is marked
    negative: bool  # it is a correction
    cut_out: bool  # every valid point is marked
    voxel_size: float  # m, at which it was taught
    source: str  # the sensor's frame, for an example taught over ROS
    specific: bool = False  # the class is this product, and not others like it
    medium: str = ""  # one of MEDIA: what it was made from, if not from a sensor's cloud

    @property
    def is_photo(self) -> bool:
        """Whether its cloud is only a flat picture, which says nothing of the thing's shape."""
        return self.medium in (PHOTO, PHOTO_TO_SCALE)

    def __eq__(self, other: object) -> bool:
        """A `TeachResult` equals the plain record of its example."""
        return isinstance(other, SupportInfo) and self._stored() == other._stored()

    def __hash__(self) -> int:
        return hash(self._stored())

    def _stored(self) -> tuple[object, ...]:
        return tuple(getattr(self, field.name) for field in fields(SupportInfo))


@dataclass(frozen=True)
class Example:
    """An example's points, and which of them are marked."""

    cloud: Cloud
    mask: np.ndarray
    last_up: np.ndarray | None  # the hint that gravity alignment had, so that encoding it again gives the same result


def summary(examples: list[SupportInfo]) -> str:
    """Describe some examples in words, such as: 3 examples of 'mug', 'box'."""
    names = ", ".join(dict.fromkeys(repr(example.class_name) for example in examples))
    return f"{len(examples)} example{'s' * (len(examples) != 1)}{' of ' * bool(names)}{names}"


def is_voxel_size(metres: float) -> bool:
    return 0.001 <= metres <= 1


def check_class_name(name: str) -> str:
    """Return the name without the spaces around it, or raise InputError if it cannot be used."""
    if not isinstance(name, str) or all(c.isspace() or unicodedata.category(c) == "Cf" for c in name):
        raise InputError("the class name must be text, and not empty or blank")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"the class name has {len(name)} characters; the limit is {MAX_NAME_LENGTH}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name.strip()):
        raise InputError(f"the class name {name!r} holds a control character, or bytes that are not text")
    return name.strip()
