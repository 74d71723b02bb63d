"""Few-shot point cloud segmentation: show one example of a thing, then label it in every cloud."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cloud import Cloud
    from .errors import InputError
    from .pipeline.encoded import Encoded
    from .pipeline.objects import find_objects
    from .segmentation import Object, Segmentation
    from .segmenter import Segmenter
    from .stream.mapping import ObjectMap
    from .support.selection import Box

__version__ = "0.4.0"
__all__ = ["Box", "Cloud", "Encoded", "InputError", "Object", "ObjectMap", "Segmentation", "Segmenter", "find_objects"]

_MODULES = {
    "Box": "support.selection",
    "Cloud": "cloud",
    "Encoded": "pipeline.encoded",
    "InputError": "errors",
    "Object": "segmentation",
    "ObjectMap": "stream.mapping",
    "Segmentation": "segmentation",
    "Segmenter": "segmenter",
    "find_objects": "pipeline.objects",
}


def __getattr__(name: str) -> Any:
    # Every client that imports `fs_pcseg_ros.srv` runs this file, and must not pay for torch.
    if name in _MODULES:
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
