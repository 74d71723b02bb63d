"""The published methods: ProtoNet, MPTI, their attentive forms, capsules with enhanced prototypes, and SCAT.

Each is an embedding (`embedding.py`) and a head (`heads/`), chosen by `Settings`. `PaperModel` runs them on clouds.
"""

from .model import PaperModel
from .network import Network
from .settings import METHODS, Settings

__all__ = ["METHODS", "Network", "PaperModel", "Settings"]
