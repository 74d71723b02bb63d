"""The object map: every object that any sensor has seen, in a fixed frame."""

from .entry import MappedObject
from .object_map import ObjectMap

__all__ = ["MappedObject", "ObjectMap"]
