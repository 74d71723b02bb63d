"""The generic background: features of many generated things, which stand in for the surroundings of a cut-out."""

from collections.abc import Sequence

import numpy as np
import torch

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.prepare import prepare
from fs_pcseg_ros.geometry.sampling import spread
from fs_pcseg_ros.models.default.config import SupportConfig
from fs_pcseg_ros.models.default.encoder import Encoder
from fs_pcseg_ros.models.default.features import take
from fs_pcseg_ros.models.support import Rows
from fs_pcseg_ros.scenes import CATEGORIES, Place, Sensor, generate

_SCENES: tuple[tuple[Place, Sensor, int], ...] = (
    ("office", "scan", 6),
    ("home", "scan", 4),
    ("office", "camera", 12),
    ("home", "camera", 16),
    ("tabletop", "camera", 14),
    ("warehouse", "camera", 6),
    ("street", "scan", 2),
    ("street", "camera", 4),
)
_FIRST_SEED = 1 << 31  # clear of the seeds of the tests and the demo


@torch.inference_mode()
def sample_background(encoder: Encoder, without: Sequence[str] = ()) -> Rows:
    kinds = [(place, sensor) for place, sensor, count in _SCENES for _ in range(count)]
    samples = []
    for seed, (place, sensor) in enumerate(kinds, _FIRST_SEED):
        scene = generate(place, sensor, seed, width=320)
        left_out = np.isin(scene.category, [CATEGORIES.index(name) for name in without])
        xyz = np.where(left_out[..., None], np.nan, scene.cloud.xyz)
        cloud = Cloud(xyz, scene.cloud.rgb, pose=scene.cloud.pose)
        if (points := Points.of(cloud, encoder.device)).count:
            features = encoder(prepare(points, cloud.pose, None))
            rows = spread(
                torch.arange(1, len(features.parts[0]), device=encoder.device),
                SupportConfig.unmarked_rows // len(kinds),
            )
            samples += [take(features.parts, rows)] if features.coloured else []
    joined = tuple(torch.cat(parts) for parts in zip(*samples, strict=True))
    return take(joined, spread(torch.arange(len(joined[0]), device=encoder.device), SupportConfig.unmarked_rows))
