"""A paper's network behind the three steps that the segmenter takes, and its checkpoint."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

import torch
from torch import Tensor

from ...geometry.columns import Columns
from ...geometry.prepare import Prepared
from ...runtime.device import fast_dtype, precision
from ...runtime.timing import stage
from ..checkpoint import Checkpoint
from ..interface import Predictor, Queries
from ..support import Support
from .features import Features
from .matcher import Matcher
from .network import Network
from .settings import Settings
from .support import summarise

_BACKGROUNDS = {True: "background.coloured", False: "background.plain"}


class PaperModel:
    leniency = 0.0

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        self.network = self.network_of(checkpoint).folded().to(device)
        self._backgrounds = {key: checkpoint.tensors[name].to(device, self.dtype) for key, name in _BACKGROUNDS.items()}
        data = checkpoint.config["data"]
        self._width = data["block_size"] / data["voxel_size"]  # a column is as many voxels wide as in training

    def encode(self, cloud: Prepared) -> Features:
        with stage("embedding"):
            columns, rgb = Columns(cloud.voxels.centroids, self._width), cloud.voxels.rgb
            values = self._embed(columns, rgb)
        return Features(
            values, columns, rgb is not None, cache(lambda: values if rgb is None else self._embed(columns))
        )

    def summarise(self, cloud: Prepared, features: Features, mask: Tensor, exhaustive: bool, negative: bool) -> Support:
        return summarise(features, cloud.voxels.share(mask), self._backgrounds, exhaustive, negative)

    def condition(self, classes: Sequence[Sequence[Support]], queries: Queries) -> Predictor:
        with precision(self.device, self.dtype):
            matcher = Matcher(self.network.head, classes, queries.coloured)

        def predict(features: Features) -> Tensor:
            with precision(self.device, self.dtype):
                return matcher(features)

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
        """As it was trained."""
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
        config = {"settings": asdict(network.settings), **config}
        return Checkpoint(method, config, trained_on, {name: t.cpu().contiguous() for name, t in tensors.items()})
