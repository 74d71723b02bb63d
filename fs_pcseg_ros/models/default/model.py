"""The default model's three steps, and its checkpoint."""

from collections.abc import Sequence
from dataclasses import asdict

import torch
from torch import Tensor

from ...geometry.prepare import Prepared
from ...geometry.sampling import spread
from ...geometry.scene import ROOM_VOXEL_SIZE, SceneKind
from ...runtime.transfers import to_host
from ..checkpoint import Checkpoint
from ..config import overridden
from ..support import Rows, Support
from .affinity import AffinityNet, edge_cues
from .config import Tuning
from .encoder import Encoder, ImageModelSource
from .features import Features, Variant, joined
from .matcher import Matcher
from .shape import ShapeConfig, ShapeNet
from .staging import on_a_floor, warped
from .support import summarise

_BACKGROUND = ("background.shape", "background.appearance", "background.colour")

# DINOv2's features also say where in the image a thing is, and which way it faces. An example is seen in several
# orientations, so that the class depends on neither. Things on a table may lie on their sides, too.
# A room's frames have few patches, for speed. Its examples make up for that by being seen in detail as well.
_UPRIGHT = (Variant(mirrored=True), Variant(detailed=True), Variant(mirrored=True, detailed=True))
_ANY_WAY_UP = (Variant(mirrored=True), Variant(turns=1), Variant(mirrored=True, turns=3))


class DefaultModel:
    """Learned shape, DINOv2 appearance and colour for each voxel, matched by ridge regression."""

    METHOD = "default"

    def __init__(self, checkpoint: Checkpoint, device: torch.device, image_model: ImageModelSource) -> None:
        self.tuning = self.tuning_of(checkpoint)
        self.background_margin = self.tuning.matcher.background_margin
        self.click = self.tuning.click
        self.grouping = self.tuning.grouping
        self._affinity = AffinityNet.shipped(torch.device("cpu"))
        self._encoder = Encoder(self.network_of(checkpoint), device, image_model, self.tuning.smoothing)
        self._background = tuple(checkpoint.tensors[name].to(device, self._encoder.dtype) for name in _BACKGROUND)

    def encode(self, cloud: Prepared, sibling: Features | None = None) -> Features:
        return self._encoder(cloud, sibling)

    def likeness(self, features: Features) -> tuple[Tensor, float]:
        alike = self.tuning.one_object_in_colour if features.coloured else self.tuning.one_object_in_shape
        return joined(features.parts, alike.weights), alike.threshold

    def shape_features(self, cloud: Prepared) -> Tensor:
        """The first part of the features alone, which needs no image model."""
        return self._encoder.shape_features(cloud)[0]

    def affinity(self, cloud: Prepared, features: Features, a: Tensor, b: Tensor) -> Tensor:
        return self._affinity(edge_cues(cloud, to_host(features.parts[0]), a, b))[:, 0].sigmoid_()

    def summarise(self, cloud: Prepared, features: Features, mask: Tensor, exhaustive: bool, negative: bool) -> Support:
        share = cloud.voxels.share(mask)
        one_view = cloud.scene.view_direction is not None
        shape, *looks = features.parts
        if (share[1:] == 1).all():
            # Shapes are learned among their surroundings, and intensity is measured against those.
            others = [on_a_floor(cloud.voxels)]
            looks = looks if features.coloured else []
        elif features.coloured and cloud.scene.kind in (SceneKind.DEPTH_VIEW, SceneKind.SCAN):
            others = warped(cloud.voxels)
        else:
            others = []  # A table's things are told by their size, and a lidar's are too sparse to voxelise twice.
        shape = _interleave([shape, *(self._encoder.shape_as_in(other, len(shape)) for other in others)])
        if features.unlit is not None and share[features.unlit].sum() > share.sum() / 2:
            looks = []  # it was taught in the dark, and would otherwise be a class of black things
        if looks and features.coloured and one_view:
            on_a_table = cloud.scene.kind is SceneKind.TABLETOP and cloud.voxels.size < ROOM_VOXEL_SIZE
            variants = _ANY_WAY_UP if on_a_table else _UPRIGHT
            looks[0] = _interleave([looks[0], *self._encoder.appearances(cloud, features, variants)])
        support = summarise(
            (shape, *looks),
            share,
            at_floor=cloud.voxels.centroids[:, 2] < 1,
            background=self._background,
            config=self.tuning.support,
            exhaustive=exhaustive,
            negative=negative,
        )
        return support._replace(one_view=one_view, from_lidar=features.has_intensity)

    def of_photo(self, flat: Support) -> Support:
        """Keep only the looks of a flat picture. Its backdrop may be plain, so some generic background is added."""
        pairs = zip(flat.unmarked, self._background, strict=True)
        rows = [torch.cat([own, generic[: len(generic) // 2]]) for own, generic in pairs]
        sides = flat.marked, [spread(part, len(part)) for part in rows]
        marked, unmarked = ((torch.zeros_like(shape), *looks) for shape, *looks in sides)
        return flat._replace(marked=marked, unmarked=unmarked, shapeless=True)

    def condition(self, classes: Sequence[Sequence[Support]], previous: Matcher | None = None) -> Matcher:
        """The matcher is the third step: called with a cloud's features, it predicts."""
        return Matcher(classes, self.tuning.matcher, self._encoder.smoother, previous)

    def warm_up(self) -> None:
        self._encoder.warm_up()

    @staticmethod
    def tuning_of(checkpoint: Checkpoint) -> Tuning:
        return overridden(Tuning(), checkpoint.config.get("tuning", {}))

    @staticmethod
    def network_of(checkpoint: Checkpoint) -> ShapeNet:
        with torch.device("meta"):  # spares the time of initialising, and leaves the caller's random state alone
            net = ShapeNet(ShapeConfig(**checkpoint.config["shape"]))
        net.load_state_dict({k: v for k, v in checkpoint.tensors.items() if k not in _BACKGROUND}, assign=True)
        return net

    @classmethod
    def checkpoint(cls, net: ShapeNet, background: Rows, tuning: Tuning, trained_on: str) -> Checkpoint:
        tensors = net.state_dict() | dict(zip(_BACKGROUND, background, strict=True))
        halves = {name: tensor.to("cpu", torch.float16).contiguous() for name, tensor in tensors.items()}
        return Checkpoint(cls.METHOD, {"shape": asdict(net.config), "tuning": asdict(tuning)}, trained_on, halves)


def _interleave(versions: list[Tensor]) -> Tensor:
    """Take rows from each of the versions in turn."""
    rows = versions[0].clone()
    for turn, version in enumerate(versions[1:], 1):
        rows[turn :: len(versions)] = version[turn :: len(versions)]
    return rows
