"""Gives a trained shape network a narrower head. The head runs on every voxel, so its width decides a frame's time."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from fs_pcseg_ros.models.default.shape import ShapeNet

_STEPS = 6000
_ROWS = 512  # in a step
_LEARNING_RATE = 6e-3


def with_head(network: ShapeNet, width: int) -> ShapeNet:
    """The same network, with a new and untrained head of this width."""
    narrow = ShapeNet(replace(network.config, head=width))
    narrow.load_state_dict({k: v for k, v in network.state_dict().items() if not k.startswith("head.")}, strict=False)
    return narrow


def imitate(head: torch.nn.Module, inputs: Tensor, features: Tensor) -> None:
    """Fit a head until it gives these features for these inputs."""
    optimiser = torch.optim.Adam(head.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=_STEPS, pct_start=0.05)
    generator = torch.Generator().manual_seed(0)
    for rows in torch.randint(len(inputs), (_STEPS, _ROWS), generator=generator).to(inputs.device):
        (-cosine_similarity(head(inputs[rows]), features[rows]).mean()).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
