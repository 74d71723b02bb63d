"""Augmentation of blocks, on the device."""

import torch

from fs_pcseg_ros.geometry.columns import NO_COLOUR

from ..data.bank import Drawn
from ..recipe import Augmentation


def augment(drawn: Drawn, how: Augmentation, together: int) -> Drawn:
    """Each run of `together` blocks keeps or loses its colour as one."""
    xyz, rgb, _, valid = drawn
    blocks, device = len(xyz), xyz.device
    if how.turn:  # about the block's corner, as AttMPTI does
        angle = 2 * torch.pi * torch.rand(blocks, 1, device=device)
        x, y, z = xyz.unbind(2)
        xyz = torch.stack([angle.cos() * x - angle.sin() * y, angle.sin() * x + angle.cos() * y, z], 2)
    noise = how.jitter * torch.randn_like(xyz).clamp(-5, 5)
    original = torch.arange(valid.shape[1], device=device) % valid.sum(1, keepdim=True)  # padding stays a copy
    xyz = xyz + noise.take_along_dim(original[..., None], 1)
    gain = how.recolour * (torch.randn(blocks, 1, 1, device=device) + 0.3 * torch.randn(blocks, 1, 3, device=device))
    lost = (torch.rand(blocks // together, 1, 1, device=device) < how.colourless).repeat_interleave(together, 0)
    return drawn._replace(xyz=xyz, rgb=(rgb * gain.exp()).clamp(0, 1).masked_fill(lost, NO_COLOUR))
