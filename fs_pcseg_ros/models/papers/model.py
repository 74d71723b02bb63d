"""A paper's network behind the three steps that the segmenter takes, and its checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

import torch
from torch import Tensor

from ...geometry.columns import Columns
from ...geometry.prepare import Prepared
from ...geometry.scene import SceneStats
from ...runtime.device import fast_dtype, precision
from ...runtime.timing import stage
from ...runtime.transfers import to_host
from ..checkpoint import Checkpoint
from ..config import ClickConfig, GroupingConfig, overridden
from ..support import Support
from .features import Features, directions
from .matcher import Matcher
from .network import Network
from .settings import Settings
from .support import summarise

_BACKGROUNDS = {True: "background.coloured", False: "background.plain"}
_ONE_OBJECT = 0.7  # the similarity above which two voxels may belong to one object
# These networks' logits are not calibrated, so an object is judged by its size alone, and never loses its label.
_GROUPING = GroupingConfig(
    region_levels=(), least_voxels=1, kind_bias=1.5, kind_mean=0, kind_peak=0, label_threshold=-1e9, product_mean=0
)


class PaperModel:
    """Runs a paper's network on whole clouds, column by column."""

    background_margin = 0.0

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        self.network = self.network_of(checkpoint).folded().to(device)
        self._backgrounds = {key: checkpoint.tensors[name].to(device, self.dtype) for key, name in _BACKGROUNDS.items()}
        self.click = overridden(ClickConfig(), checkpoint.config.get("click", {}))
        self.grouping = overridden(_GROUPING, checkpoint.config.get("grouping", {}))
        data = checkpoint.config["data"]
        self._width = data["block_size"] / data["voxel_size"]  # a column is as many voxels wide as in training

    def encode(self, cloud: Prepared, sibling: Features | None = None) -> Features:
        with stage("embedding"):
            columns, rgb = Columns(cloud.voxels.centroids, self._width), cloud.voxels.rgb
            values = self._embed(columns, rgb)
        return Features(
            values, columns, rgb is not None, cache(lambda: values if rgb is None else self._embed(columns))
        )

    def likeness(self, features: Features) -> tuple[Tensor, float]:
        return directions(features.values, features.values[1:]), _ONE_OBJECT

    def affinity(self, cloud: Prepared, features: Features, a: Tensor, b: Tensor) -> Tensor:
        vectors, _ = to_host(self.likeness(features))
        return (vectors[a] * vectors[b]).sum(1).relu_()

    def summarise(self, cloud: Prepared, features: Features, mask: Tensor, exhaustive: bool, negative: bool) -> Support:
        return summarise(features, cloud.voxels.share(mask), self._backgrounds, exhaustive, negative)

    def condition(
        self, classes: Sequence[Sequence[Support]], previous: object = None
    ) -> Callable[[Features, SceneStats], Tensor]:
        # These networks mix colour into every feature, so it is used only if every example has it.
        all_coloured = all(support.coloured for supports in classes for support in supports)
        with precision(self.device, self.dtype):
            plain = Matcher(self.network.head, classes, coloured=False)
            coloured = Matcher(self.network.head, classes, coloured=True) if all_coloured else plain

        def predict(features: Features, scene: SceneStats) -> Tensor:
            with precision(self.device, self.dtype):
                return (coloured if features.coloured else plain)(features)

        return predict

    def warm_up(self) -> None:
        """There is nothing to load or capture."""

    def _embed(self, columns: Columns, rgb: Tensor | None = None) -> Tensor:
        values = columns.xyz.new_zeros(len(columns.xyz), self.network.embedding.width, dtype=self.dtype)
        with precision(self.device, self.dtype):
            for rows, blocks in columns.batches(rgb):
                values[rows * blocks.valid] = self.network.embedding(blocks).to(self.dtype)
        values[0] = 0  # padding landed on the null voxel
        return values

    @staticmethod
    def network_of(checkpoint: Checkpoint) -> Network:
        """The checkpoint's network as it was trained, in float32 and with its batch norms."""
        settings = checkpoint.config["settings"]
        with torch.device("meta"):  # spares the time of initialising, and leaves the caller's random state alone
            network = Network(Settings(**settings | {"layers": tuple(settings["layers"])}))
        tensors = {name: t for name, t in checkpoint.tensors.items() if name not in _BACKGROUNDS.values()}
        network.load_state_dict(tensors, assign=True)
        return network.float()

    @staticmethod
    def checkpoint(
        method: str, network: Network, backgrounds: dict[bool, Tensor], config: dict[str, Any], trained_on: str
    ) -> Checkpoint:
        """`backgrounds` are features of all sorts of things, with colour and without. `config` describes the data."""
        tensors = network.state_dict() | {name: backgrounds[key].half() for key, name in _BACKGROUNDS.items()}
        config = {"settings": asdict(network.settings), "click": asdict(ClickConfig()), **config}
        return Checkpoint(method, config, trained_on, {name: t.cpu().contiguous() for name, t in tensors.items()})
