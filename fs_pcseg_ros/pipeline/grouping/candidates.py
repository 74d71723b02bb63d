"""Proposed objects, and how they are compared with the taught ones."""

import math
from typing import NamedTuple

import numpy as np

from ...models.config import GroupingConfig
from ..matchers import TaughtClass
from .traits import Traits


class Candidate(NamedTuple):
    rows: np.ndarray  # its voxels
    logit: float  # of the probability that it is one whole object of the class


def resemblance(traits: Traits, example: Traits, config: GroupingConfig) -> float:
    """How much an object looks like the very same product as an example, in logits. At most 0."""
    logit = 0.0
    for own, taught, larger, smaller in zip(traits.spread, example.spread, config.larger, config.smaller, strict=True):
        ratio = math.log(own / taught)
        logit -= larger * ratio if ratio > 0 else -smaller * ratio
    if not (traits.hues and example.hues):
        return logit - config.without_colour
    logit -= config.hues * (1 - np.dot(traits.hues, example.hues))
    return float(logit - config.brightness * (1 - np.dot(traits.brightness, example.brightness)))


def correction_penalty(traits: Traits, taught: TaughtClass, config: GroupingConfig) -> float:
    """Logits against an object that resembles a correction closely, and more than it does any example."""
    if not taught.corrections:
        return 0.0
    wrong = max(resemblance(traits, correction, config) for correction in taught.corrections)
    right = max(resemblance(traits, example, config) for example in taught.objects)
    return config.correction * max(0, wrong - max(right, -config.correction_reach))
