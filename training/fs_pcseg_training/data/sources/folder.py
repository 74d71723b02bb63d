"""A folder of labelled clouds, in any format that the library reads and in any sensor's frame."""

import statistics
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.gravity import find_gravity
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.scene import measure_scene
from fs_pcseg_ros.io.cloud_file import CloudFile
from fs_pcseg_ros.io.errors import reading
from fs_pcseg_ros.io.fields import find_field
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.folders import clouds_under

from ..classes import Classes
from ..dataset import Description, Source
from ..room import Room

_BLOCK_VOXELS = 25  # 1 m in a room


def find(folder: Path, name: str, classes: Classes | None, field: str | None, besides: list[Path]) -> Source:
    """Without `classes`, each label is named by its number, and 0 is background. `besides` are not clouds."""
    paths = clouds_under(folder, besides)
    labels, sizes, rotations = set(), [], []
    for path in tqdm(paths, "survey", unit="room", disable=None):
        file = read_cloud(path)
        with reading(path):
            labels |= set(np.unique(file.labels(field)[file.cloud.valid]).tolist())
            if not (points := Points.of(file.cloud, torch.device("cpu"))).count:
                raise InputError("the cloud has no valid point")
        found = measure_scene(points)
        sizes.append(found.voxel_size)
        rotations.append(find_gravity(points, found, file.cloud.pose).rotation.double().numpy())
    classes = classes or Classes({label: str(label) for label in sorted(labels)}, ("0",) if 0 in labels else ())
    size = statistics.median_low(sizes)
    rooms = [partial(_room, path, folder, classes, field, up) for path, up in zip(paths, rotations, strict=True)]
    return Source(Description(name, classes, round(_BLOCK_VOXELS * size, 6), voxel_size=size), rooms)


def _room(path: Path, folder: Path, classes: Classes, field: str | None, rotation: np.ndarray) -> Room:
    file = read_cloud(path)
    with reading(path):
        label = classes.positions(file.labels(field))
        return Room(path.relative_to(folder).as_posix(), file.cloud, label, rotation, instance=_instances(file))


def _instances(file: CloudFile) -> np.ndarray | None:
    """Each value of the field `instance` is an object, even 0 or a negative one."""
    if not find_field(file.fields, "instance"):
        return None
    numbers = np.unique(file.labels("instance"), return_inverse=True)[1]
    return (numbers + 1).astype(np.int32).reshape(file.cloud.shape)
