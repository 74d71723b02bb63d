"""Episodes of blocks: the protocols `paper` and `uniform`."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.geometry.columns import NO_COLOUR, Blocks
from fs_pcseg_ros.models.papers import Network
from fs_pcseg_ros.runtime.device import fast_dtype, precision

from ..data.bank import Bank, Drawn
from ..data.batches import Sampler, assemble, draw
from ..data.dataset import Description
from ..data.episodes import Episode
from ..distributed import Team
from .scores import overlap, ways_found

# From one episode's blocks and support masks to its queries' (queries, n) labels. It is not given the answers.
Labeller = Callable[[Blocks, Tensor], np.ndarray]


def count_each(count: Callable[[Episode], np.ndarray], episodes: Sequence[Episode], team: Team) -> np.ndarray:
    """(episodes, ways, columns). The team shares the work."""
    mine = tqdm(episodes[team.rank :: team.size], "evaluate", leave=False, disable=None if team.leads else True)
    parts = team.gather([count(episode) for episode in mine])
    return np.stack([parts[i % team.size][i // team.size] for i in range(len(episodes))])


def count_blocks(
    labeller: Labeller,
    bank: Bank,
    episodes: Sequence[Episode],
    sampler: Sampler,
    team: Team,
    shuffle: bool = False,
    colour: bool = True,
) -> np.ndarray:
    def count(episode: Episode) -> np.ndarray:
        drawn = draw(bank, [episode], sampler)
        if shuffle:
            order = torch.from_numpy(np.random.default_rng(episode.seed).permutation(drawn.valid.shape[1]))
            drawn = Drawn(*(part[:, order] for part in drawn))
        blocks, masks, answers = assemble(drawn, [episode])
        if not colour:
            blocks.inputs[..., 3:6] = NO_COLOUR
        return overlap(labeller(blocks, masks), answers[0].cpu().numpy(), len(episode.classes))

    return count_each(count, episodes, team)


def network_labeller(network: Network, device: torch.device) -> Labeller:
    """As the papers test: the blocks go straight into the network, with one background for all ways."""

    @torch.inference_mode()
    def label(blocks: Blocks, masks: Tensor) -> np.ndarray:
        with precision(device, fast_dtype(device)):
            logits = network(Blocks(blocks.inputs.to(device), blocks.valid.to(device)), masks.to(device))
        return logits[0].argmax(2).cpu().numpy()

    return label


def segmenter_labeller(segmenter: Segmenter, data: Description) -> Labeller:
    """For a model that is not made of blocks: each block is a small cloud."""

    def label(blocks: Blocks, masks: Tensor) -> np.ndarray:
        inputs, valid = blocks.inputs[0].numpy(), blocks.valid[0].numpy()
        xyz = np.where(valid[..., None], (1 + inputs[..., :3]) * data.block_size, np.nan)  # (0, 0, 0) is no return
        rgb = np.rint(255 * inputs[..., 3:6]).astype(np.uint8)
        clouds = (
            segmenter.encode(Cloud(*b, pose=np.eye(4)), voxel_size=data.voxel_size) for b in zip(xyz, rgb, strict=True)
        )
        segmenter.clear_supports()
        for way, shots in enumerate(masks[0].numpy(), 1):
            for mask in shots:
                segmenter.add_support(str(way), next(clouds), mask, exhaustive=True)
        return np.stack([ways_found(segmenter.segment(cloud)) for cloud in clouds])

    return label
