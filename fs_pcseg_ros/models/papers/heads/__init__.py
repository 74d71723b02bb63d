"""Heads compare a query's features with groups of support features. They treat every group alike."""

from .head import Groups, Head
from .propagation import PropagationHead
from .prototype import PrototypeHead
from .transformer import TransformerHead

HEADS: dict[str, type[Head]] = {
    "prototype": PrototypeHead,
    "propagation": PropagationHead,
    "transformer": TransformerHead,
}

__all__ = ["HEADS", "Groups", "Head"]
