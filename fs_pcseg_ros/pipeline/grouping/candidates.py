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
    example = example.sized_like(traits)
    longer, wider = (math.log(own / taught) for own, taught in zip(traits.spread, example.spread, strict=True))
    misfit = config.longer * max(0, longer) + config.wider * max(0, wider) + config.narrower * max(0, -wider)
    misfit += config.outsize * max(0, min(longer, wider) - config.view_change)
    misfit += config.less_surface * max(0, math.log(example.area / traits.area))
    if not (traits.hues and example.hues):
        return -misfit - config.without_colour
    misfit += config.hues * (1 - np.dot(traits.hues, example.hues))
    misfit += config.brightness * (1 - np.dot(traits.brightness, example.brightness))
    misfit += config.variety * math.dist(traits.variety, example.variety)
    return -float(misfit)


def correction_penalty(traits: Traits, taught: TaughtClass, config: GroupingConfig) -> float:
    """Logits against an object that resembles a correction closely, and more than it does any example."""
    if not taught.corrections:
        return 0.0
    wrong = max(resemblance(traits, correction, config) for correction in taught.corrections)
    right = max(resemblance(traits, example, config) for example in taught.objects)
    return config.correction * max(0, wrong - max(right, -config.correction_reach))
