"""Trains the network that says whether two neighbouring voxels lie on one object. It sees generated scenes only."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits
from tqdm import trange

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.prepare import Prepared, prepare
from fs_pcseg_ros.models import DefaultModel, load_model
from fs_pcseg_ros.models.default.affinity import AffinityNet, edge_cues
from fs_pcseg_ros.runtime.staging import staged
from fs_pcseg_ros.scenes.generate import observe
from fs_pcseg_ros.scenes.places.tabletop import pile, tabletop

_FIRST_SEED = 1 << 30  # clear of the seeds of the tests and the demo
_WIDTH = 384  # pixels
_RANGE = 1.5  # m; the floor beyond would only add easy edges
_LARGEST_THING = 0.15  # of the image; anything larger is the table
_TABLE_EDGES = 0.1  # the share of the table's edges that are kept
_BATCH = 8192
_LEARNING_RATE = 0.03


def train_affinity(output: Path, model: str, scenes: int, steps: int) -> float:
    """Write the network's weights, and return its final loss. `model` gives the shape features among its cues."""
    cues, same = (torch.cat(column) for column in zip(*_labelled_edges(model, scenes), strict=True))
    torch.manual_seed(0)
    net = AffinityNet()
    optimiser = torch.optim.Adam(net.parameters(), _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        batch = torch.randint(len(cues), (_BATCH,))
        loss = binary_cross_entropy_with_logits(net(cues[batch])[:, 0], same[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with staged(output) as partial:
        save_file(net.state_dict(), partial, {"trained_on": f"{scenes} generated scenes"})
    return loss.item()


def _labelled_edges(name: str, scenes: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Each scene's cues, and whether each edge stays on one object."""
    cpu = torch.device("cpu")
    model = load_model(name, cpu)
    if not isinstance(model, DefaultModel):
        raise InputError(f"{name} is not a checkpoint of the default model")
    for number in trange(scenes, unit="scene", leave=False, disable=None):
        rng = np.random.default_rng(_FIRST_SEED + number)
        world = pile(rng) if number % 3 else tabletop(rng)
        scene = observe(world, "tabletop", "camera", width=_WIDTH, colour=rng.random() < 0.75)
        points = Points.of(_as_a_real_camera(scene.cloud, rng), cpu)
        cloud = prepare(points, scene.cloud.pose, 0.02 if rng.random() < 0.2 else 0.01)
        instance = _instance_of_voxels(cloud, scene.instance)
        a, tap = cloud.pyramid[0].neighbours[:, :13].nonzero().T
        b = cloud.pyramid[0].neighbours[a, tap].long()
        pixels = torch.from_numpy(np.bincount(scene.instance.ravel()))
        is_thing = pixels[instance] < _LARGEST_THING * scene.instance.size
        kept = is_thing[a] | is_thing[b] | torch.from_numpy(rng.random(len(a)) < _TABLE_EDGES)
        with torch.no_grad():
            cues = edge_cues(cloud, model.shape_features(cloud), a, b)
        yield cues[kept], (instance[a] == instance[b])[kept].float()


def _as_a_real_camera(cloud: Cloud, rng: np.random.Generator) -> Cloud:
    """Real depth is blurred across small steps, and real colour lies a few pixels beside its depth."""
    depth = torch.from_numpy(np.where(cloud.xyz[..., 2] < _RANGE, cloud.xyz[..., 2], np.nan))[None]
    window = int(rng.choice([1, 3, 5, 5]))
    total, count = (avg_pool2d(v, window, 1, window // 2) for v in (depth.nan_to_num(0), depth.isfinite().float()))
    blurred = torch.where((total / count - depth).abs() < rng.choice([0.005, 0.01, 0.03]), total / count, depth)
    rgb = None if cloud.rgb is None else np.roll(cloud.rgb, rng.integers(-2, 3, 2).tolist(), (0, 1))
    return Cloud(cloud.xyz * (blurred[0].numpy() / cloud.xyz[..., 2])[..., None], rgb, pose=cloud.pose)


def _instance_of_voxels(cloud: Prepared, of_points: np.ndarray) -> Tensor:
    """The instance that most of each voxel's points have."""
    instances = int(of_points.max()) + 1
    pairs = cloud.voxels.of_point * instances + torch.from_numpy(of_points.ravel())
    return pairs.bincount(minlength=len(cloud.voxels) * instances).view(-1, instances).argmax(1)
