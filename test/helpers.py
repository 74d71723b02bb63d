import io
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.prepare import prepare
from fs_pcseg_ros.io.bags import deserialise, read_bag
from fs_pcseg_ros.io.pointcloud2 import TYPES

CPU = torch.device("cpu")
DATATYPES = {code: number for number, code in TYPES.items()}


def executable(name):
    """An installed executable: pip puts it beside Python, and colcon under its prefix."""
    prefixes = [Path(prefix) for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(":") if prefix]
    folders = [Path(sys.executable).parent, *(p / part for p in prefixes for part in ("bin", "lib/fs_pcseg_ros"))]
    return shutil.which(name, path=":".join(map(str, folders))) or pytest.skip(f"{name} is not installed")


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


def prepared(cloud, voxel_size=None, last_up=None):
    return prepare(Points.of(cloud, CPU), cloud.pose, voxel_size, last_up)


def colourless(scene):
    return Cloud(scene.cloud.xyz, pose=scene.cloud.pose)


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip(np.asarray(a) @ np.asarray(b), -1, 1)))


def packed(rgb):
    return (rgb.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)) | 0xFF000000


def pointcloud2(columns, step, big_endian=False, row_padding=0):
    """A message in any layout, from {name: (offset, type code, values of shape (H, W))}."""
    height, width = next(iter(columns.values()))[2].shape
    row_step = width * step + row_padding
    data = np.full(height * row_step, 0xAB, np.uint8)
    fields = []
    for name, (offset, code, values) in columns.items():
        np.ndarray((height, width), ">" + code if big_endian else code, data, offset, (row_step, step))[:] = values
        fields.append(SimpleNamespace(name=name, offset=offset, datatype=DATATYPES[code], count=1))
    layout = {"height": height, "width": width, "point_step": step, "row_step": row_step}
    return SimpleNamespace(**layout, fields=fields, is_bigendian=big_endian, data=data.tobytes())


def real_frame(path):
    """A depth frame from FS_PCSEG_DATA, and its labels."""
    arrays = np.load(path)
    (fx, _, cx), (_, fy, cy), _ = arrays["K"]
    z = np.where(arrays["depth_mm"] > 0, arrays["depth_mm"] / 1000, np.nan)
    v, u = np.indices(z.shape)
    xyz = np.stack([(u - cx) * z / fx, (v - cy) * z / fy, z], -1).astype(np.float32)
    return Cloud(xyz, np.array(Image.open(io.BytesIO(arrays["rgb_jpeg"].tobytes())))), arrays["label"]


def recorded_message(path):
    """The first PointCloud2 of a recording, in the layout that its driver used."""
    if path.suffix == ".bin":
        return deserialise(path.read_bytes())
    if path.suffix != ".pcd":
        return next(read_bag(path))
    from pypcd4 import PointCloud

    file = PointCloud.from_path(path)
    records = file.pc_data.reshape(file.metadata.height, file.metadata.width)
    columns = {name: (offset, kind.str[1:], records[name]) for name, (kind, offset) in records.dtype.fields.items()}
    return pointcloud2(columns, records.itemsize)
