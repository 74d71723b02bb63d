"""Generated scenes with their true labels, for training, the tests and the demo.

A scene is a place (`places/`) furnished from a catalogue (`things/`) and seen by a sensor (`sensors.py`).
"""

from .generate import Sensor, generate, observe
from .places import PLACES, Place
from .sensors import Scene
from .things import CATEGORIES

__all__ = ["CATEGORIES", "PLACES", "Place", "Scene", "Sensor", "generate", "observe"]
