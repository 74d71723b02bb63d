"""The default model's three steps, and its checkpoint."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from ...geometry.prepare import Prepared
from ..checkpoint import Checkpoint
from ..interface import Queries
from ..support import Rows, Support
from .encoder import Encoder
from .features import Features
from .matcher import LENIENCY, SMALL_THINGS, Matcher
from .regression import Moments
from .shape import ShapeConfig, ShapeNet
from .stand import stand_on_floor
from .support import summarise

_BACKGROUND = ("background.shape", "background.appearance", "background.colour")

# DINOv2's features also say where in the picture a thing is, and which way it faces. An example is looked at in
# several ways, so that the class depends on neither. Things on a table may lie on their sides, too.
_MIRRORED = ((True, 0),)
_ANY_WAY_UP = ((True, 0), (False, 1), (True, 3))


class DefaultModel:
    METHOD = "default"
    leniency = LENIENCY

    def __init__(self, encoder: Encoder, background: Rows) -> None:
        self._encoder = encoder
        self._background = tuple(part.to(encoder.device, encoder.dtype) for part in background)
        self._moments = Moments()

    def encode(self, cloud: Prepared) -> Features:
        return self._encoder(cloud)

    def summarise(self, cloud: Prepared, features: Features, mask: Tensor, exhaustive: bool, negative: bool) -> Support:
        share, (shape, *looks) = cloud.voxels.share(mask), features.parts
        if (share[1:] == 1).all():
            shape = _dealt([shape, self._stood(cloud)])
        if looks and cloud.scene.view_direction:
            ways = _ANY_WAY_UP if cloud.voxels.size < SMALL_THINGS else _MIRRORED
            looks[0] = _dealt([looks[0], *self._encoder.reoriented(cloud, ways)])
        lowest = cloud.voxels.centroids[:, 2] < 1
        support = summarise((shape, *looks), share, lowest, self._background, exhaustive, negative)
        return support._replace(one_view=bool(cloud.scene.view_direction))

    def condition(self, classes: Sequence[Sequence[Support]], queries: Queries) -> Matcher:
        """The matcher is the third step: called with a cloud's features, it predicts."""
        return Matcher(classes, queries, self._moments)

    def warm_up(self) -> None:
        self._encoder.warm_up()

    def _stood(self, cut_out: Prepared) -> Tensor:
        """Shapes are learned among their surroundings, so a cut-out is also given a floor to stand on."""
        stood = stand_on_floor(cut_out.voxels)
        return self._encoder(stood).parts[0][stood.voxels.of_point[: len(cut_out.voxels)]]

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, device: torch.device, image_model: Path | None) -> "DefaultModel":
        encoder = Encoder(cls.network_of(checkpoint), device, image_model)
        return cls(encoder, tuple(checkpoint.tensors[name] for name in _BACKGROUND))

    @staticmethod
    def network_of(checkpoint: Checkpoint) -> ShapeNet:
        with torch.device("meta"):  # spares the time of initialising, and leaves the caller's random state alone
            net = ShapeNet(ShapeConfig(**checkpoint.config["shape"]))
        net.load_state_dict({k: v for k, v in checkpoint.tensors.items() if k not in _BACKGROUND}, assign=True)
        return net

    @classmethod
    def checkpoint(cls, net: ShapeNet, background: Rows, trained_on: str) -> Checkpoint:
        tensors = net.state_dict() | dict(zip(_BACKGROUND, background, strict=True))
        halves = {name: tensor.to("cpu", torch.float16).contiguous() for name, tensor in tensors.items()}
        return Checkpoint(cls.METHOD, {"shape": asdict(net.config)}, trained_on, halves)


def _dealt(versions: list[Tensor]) -> Tensor:
    """Rows from each of the versions in turn."""
    rows = versions[0].clone()
    for turn, version in enumerate(versions[1:], 1):
        rows[turn :: len(versions)] = version[turn :: len(versions)]
    return rows
