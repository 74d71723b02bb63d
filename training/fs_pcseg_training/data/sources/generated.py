"""Generated scenes, as the node would see them: a point for each voxel, and every scale drawn as a room's."""

from functools import partial

import numpy as np
import torch

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.prepare import prepare
from fs_pcseg_ros.scenes import CATEGORIES
from fs_pcseg_ros.scenes.kit import Dice

from ...recipe import Generation
from ..classes import Classes
from ..dataset import Description, Source
from ..mixture import draw_kind, new_scene
from ..room import Room
from ..roughen import roughen

_DESCRIPTION = Description("generated", Classes(dict(enumerate(CATEGORIES)), CATEGORIES[:1]), min_points=300)


def find(scenes: int, seed: int) -> Source:
    if scenes < 1:
        raise InputError(f"there must be at least 1 scene, not {scenes}")
    if seed < 0:
        raise InputError(f"the seed must be at least 0, not {seed}")
    return Source(_DESCRIPTION, [partial(_room, seed, number) for number in range(scenes)])


def _room(seed: int, number: int) -> Room:
    dice = Dice(np.random.default_rng([seed, number]))
    kind = draw_kind(dice, Generation())
    size = dice.pick(*kind.voxel_sizes)
    while len((scene := new_scene(kind, dice, Generation(), colour=True)).xyz) < 10_000:
        pass  # The sensor faced the sky, or a corner.
    xyz, kept = roughen(scene.xyz, size, dice)
    cloud = Cloud(xyz, None if scene.rgb is None else scene.rgb[kept])
    voxels = prepare(Points.of(cloud, torch.device("cpu")), np.eye(4), size).voxels
    label = np.zeros(len(voxels), np.int16)
    label[voxels.of_point.numpy()] = scene.category[kept]
    rgb = None if voxels.rgb is None else (255 * voxels.rgb[1:]).round().byte().numpy()
    seen = Cloud(voxels.centroids[1:].numpy() * _DESCRIPTION.voxel_size, rgb, pose=np.eye(4))
    return Room(f"{kind.place}_{kind.sensor}_{number}", seen, label[1:])
