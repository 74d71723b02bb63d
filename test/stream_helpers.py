"""A corner of a room with crates in it, which can be moved, and sensors that see it."""

from typing import NamedTuple

import numpy as np

from fs_pcseg_ros import Cloud, Segmentation
from fs_pcseg_ros.geometry.rigid import upright
from fs_pcseg_ros.scenes.sensors import look_at

WALLS = [((3.1, 0, 1.5), (0.2, 9, 3)), ((-4.1, 0, 1.5), (0.2, 9, 3)), ((0, 2.1, 1.5), (9, 0.2, 3))]
SCENERY = [((0, 0, -0.1), (12, 12, 0.2)), *WALLS, ((0, -4.1, 1.5), (9, 0.2, 3)), ((2.7, -1.2, 0.9), (0.6, 0.5, 1.8))]
GREY, RED = (130, 130, 130), (210, 40, 30)


class Shot(NamedTuple):
    cloud: Cloud
    crate: np.ndarray  # each point's crate, counted from 1

    @property
    def truth(self):
        """The result of a model that makes no mistakes."""
        labels = (self.crate > 0).astype(np.int32)
        return Segmentation(labels, np.ones(labels.shape, np.float32), {1: "crate"}, self.crate.astype(np.int32))


def crate(x, y, size=(0.4, 0.4, 0.4)):
    return (x, y, size[2] / 2), size


def camera(crates, eye=(0, 0, 1.3), target=(2, 0, 0.2), **options):
    v, u = np.indices((120, 160))
    rays = np.stack([(u - 79.5) / 140, (v - 59.5) / 140, np.ones(u.shape)], -1)
    return _shoot(crates, look_at(np.array(eye, float), np.array(target, float)), rays, **options)


def lidar(crates, at=(0, 0, 0.8), yaw=0.0, **options):
    pitch, bearing = np.meshgrid(np.radians(np.linspace(-25, 10, 32)), np.radians(np.arange(0.3, 360, 0.6)))
    rays = np.stack([np.cos(pitch) * np.cos(bearing), np.cos(pitch) * np.sin(bearing), np.sin(pitch)], -1)
    return _shoot(crates, upright(at, yaw), rays.reshape(-1, 3), **options)


def _shoot(crates, pose, rays, posed=True, coloured=False, stamp=None):
    along, distances = rays @ pose[:3, :3].T, []
    for centre, size in [*SCENERY, *crates]:
        with np.errstate(all="ignore"):
            planes = [(centre + side * np.array(size) / 2 - pose[:3, 3]) / along for side in (-1, 1)]
        near, far = np.minimum(*planes).max(-1), np.maximum(*planes).min(-1)
        distances.append(np.where((near < far) & (near > 0), near, np.inf))
    hit = (np.argmin(distances, 0) + 1 - len(SCENERY)).clip(0)
    noise = np.random.default_rng(int(1000 * (stamp or 0))).normal(0, 0.002, hit.shape)
    xyz = (rays * (np.min(distances, 0) + noise)[..., None]).astype(np.float32)
    rgb = np.where(hit[..., None] > 0, RED, GREY).astype(np.uint8) if coloured else None
    return Shot(Cloud(xyz, rgb, pose=pose if posed else None, stamp=stamp), hit)
