"""The generic background that a checkpoint carries. It stands in for the surroundings of a cut-out."""

import numpy as np
import torch
from torch import Tensor

from fs_pcseg_ros.geometry.columns import Blocks
from fs_pcseg_ros.models.papers import Network

from ..data.bank import Bank

_BLOCKS = 48
_POINTS_PER_BLOCK = 8


@torch.no_grad()
def sample_backgrounds(network: Network, bank: Bank, seed: int) -> dict[bool, Tensor]:
    """The features of random points, with colour (the key True) and without."""
    blocks = np.random.default_rng(seed).integers(len(bank.sizes), size=(_BLOCKS, 1))
    generator = torch.Generator(bank.device).manual_seed(seed)
    rows: dict[bool, list[Tensor]] = {True: [], False: []}
    for block in blocks:
        xyz, rgb, _, valid = bank.draw_uniformly(block, generator)
        for coloured, found in rows.items():
            found.append(network.embedding(Blocks.of(xyz, rgb if coloured else None, valid))[0, :_POINTS_PER_BLOCK])
    return {coloured: torch.stack(found, 1).flatten(0, 1) for coloured, found in rows.items()}
