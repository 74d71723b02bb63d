"""Episodes as tensors."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fs_pcseg_ros.geometry.columns import Blocks
from fs_pcseg_ros.runtime.transfers import upload

from .bank import Bank, Drawn
from .episodes import Episode

Sampler = Literal["uniform", "paper"]


class Batch(NamedTuple):
    """The inputs and the labels of E episodes."""

    blocks: Blocks  # (E, ways * shots + queries, n)
    masks: Tensor  # (E, ways, shots, n)
    answers: Tensor  # (E, queries, n): 0 for background, then the ways; -1 for padding


def draw(bank: Bank, episodes: Sequence[Episode], sampler: Sampler, keep: float = 1.0, spread: float = 0.0) -> Drawn:
    """The points of the episodes' blocks. With a `spread`, each uniform block loses up to that share of them."""
    generator = torch.Generator(bank.device).manual_seed(episodes[0].seed)
    blocks = np.concatenate([episode.members for episode in episodes])
    if sampler == "paper":
        return bank.draw_with_leak(blocks, np.concatenate([e.drawn_for for e in episodes]), generator, keep)
    losses = np.random.default_rng(episodes[0].seed).uniform(0, spread, len(blocks))
    return bank.draw_uniformly(blocks, generator, keep * (1 - losses))


def assemble(drawn: Drawn, episodes: Sequence[Episode], thinning: int = 1) -> Batch:
    xyz, rgb, label, valid = (part.unflatten(0, (len(episodes), -1)) for part in drawn)
    classes = upload(np.array([episode.classes for episode in episodes]), label.device)
    ways, shots = len(episodes[0].classes), len(episodes[0].supports[0])
    masks = label[:, : ways * shots].unflatten(1, (ways, shots)) == classes[..., None, None]
    matches = label[:, ways * shots :, :, None] == classes[:, None, None]
    answers = (matches * torch.arange(1, ways + 1, device=label.device)).sum(3)
    return Batch(Blocks.of(xyz, rgb, valid, thinning), masks, answers.masked_fill(~valid[:, ways * shots :], -1))
