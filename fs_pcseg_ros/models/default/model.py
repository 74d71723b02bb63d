"""The default model's three steps, and its checkpoint."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from ...geometry import Prepared
from ...geometry.stand import stand_on_floor
from ..checkpoint import Checkpoint
from .encoder import Encoder
from .features import Features
from .matcher import Matcher
from .shape import ShapeConfig, ShapeNet
from .support import Support, summarise

_BACKGROUND = ("background.shape", "background.appearance", "background.colour")


class DefaultModel:
    METHOD = "default"

    def __init__(self, encoder: Encoder, background: Features) -> None:
        self._encoder = encoder
        self._background = Features(tuple(part.to(encoder.device, encoder.dtype) for part in background.parts))

    def encode(self, cloud: Prepared) -> Features:
        return self._encoder(cloud)

    def summarise(self, cloud: Prepared, features: Features, mask: Tensor, exhaustive: bool, negative: bool) -> Support:
        share = cloud.voxels.share(mask)
        if (share[1:] == 1).all():
            features = self._in_context(cloud, features)
        return summarise(features, share, cloud.voxels.centroids[:, 2] < 1, self._background, exhaustive, negative)

    def condition(self, classes: Sequence[Sequence[Support]], voxel_size: float, coloured: bool) -> Matcher:
        """The matcher is the third step: called with a cloud's features, it predicts."""
        return Matcher(classes, voxel_size, coloured)

    def warm_up(self) -> None:
        self._encoder.warm_up()

    def _in_context(self, cut_out: Prepared, features: Features) -> Features:
        """Shapes are learned among their surroundings, so half of a cut-out's rows are given a floor to stand on."""
        stood = stand_on_floor(cut_out.voxels)
        shape = features.parts[0].clone()
        shape[1::2] = self._encoder(stood).parts[0][stood.voxels.of_point[1 : features.count : 2]]
        return Features((shape, *features.parts[1:]))

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, device: torch.device, image_model: Path | None) -> "DefaultModel":
        encoder = Encoder(cls.network_of(checkpoint), device, image_model)
        return cls(encoder, Features(tuple(checkpoint.tensors[name] for name in _BACKGROUND)))

    @staticmethod
    def network_of(checkpoint: Checkpoint) -> ShapeNet:
        with torch.device("meta"):  # spares the time of initialising, and leaves the caller's random state alone
            net = ShapeNet(ShapeConfig(**checkpoint.config["shape"]))
        net.load_state_dict({k: v for k, v in checkpoint.tensors.items() if k not in _BACKGROUND}, assign=True)
        return net

    @classmethod
    def checkpoint(cls, net: ShapeNet, background: Features, trained_on: str) -> Checkpoint:
        tensors = net.state_dict() | dict(zip(_BACKGROUND, background.parts, strict=True))
        halves = {name: tensor.to("cpu", torch.float16).contiguous() for name, tensor in tensors.items()}
        return Checkpoint(cls.METHOD, {"shape": asdict(net.config)}, trained_on, halves)
