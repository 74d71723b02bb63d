"""A point cloud together with everything else that its file holds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cloud import Cloud
from ..errors import InputError
from .fields import Columns, find_field, read_intensity, read_rgb, read_xyz
from .units import METRES, Scale, pose_of_axis, scale_of

_LABEL_FIELDS = ("label", "labels", "scalar_label", "class", "classification", "scalar_classification")


@dataclass(frozen=True)
class CloudFile:
    """A cloud in metres, and what is needed to write its file back unchanged."""

    cloud: Cloud
    fields: Columns  # every per-point column, as stored: in the cloud's shape, plus one axis for an array field
    header: Any = None  # the rest of the file, in a type that belongs to its format
    scale: Scale = METRES

    def to_metres(self, points: ArrayLike) -> np.ndarray:
        """Positions or sizes in the file's own coordinates, (..., 3), as they are in `cloud`."""
        return np.asarray(points) * self.scale

    def stored_xyz(self) -> np.ndarray:
        """The points in the file's own coordinates."""
        return read_xyz(self.fields) if find_field(self.fields, "x") else self.cloud.xyz

    def labels(self, field: str | None = None) -> np.ndarray:
        """The file's own labels, from `field` or from one of the usual fields.

        A point with no return gets the label of the first valid point, so that it brings no label of its own.
        """
        wanted = (field,) if field else _LABEL_FIELDS
        name = next(filter(None, (find_field(self.fields, usual) for usual in wanted)), None)
        if name is None:
            raise InputError(
                f"there is no {wanted[0]} field among {', '.join(self.fields)}; --label-field names another"
            )
        labels = self.fields[name]
        valid = self.cloud.valid
        if labels.shape != valid.shape or labels.dtype.kind not in "fiub" or (labels[valid] % 1 != 0).any():
            raise InputError(f"the {name} field must hold a whole number for each point")
        return np.where(valid, labels, labels[valid][:1].sum()).astype(np.int64)

    def head(self, count: int) -> "CloudFile":
        """The same file with its first `count` points or rows alone."""
        rgb = self.cloud.rgb
        cloud = Cloud(self.cloud.xyz[:count], None if rgb is None else rgb[:count], viewpoint=self.cloud.viewpoint)
        return replace(self, cloud=cloud, fields={name: values[:count] for name, values in self.fields.items()})


@dataclass(frozen=True)
class Contents:
    """What a reader found, still in the file's own units."""

    fields: Columns
    header: Any = None
    scale: Scale | InputError = METRES  # An error says why the declared unit is of no use.
    pose: np.ndarray | None = None
    viewpoint: np.ndarray | None = None
    stamp: float | None = None  # s
    withheld: np.ndarray | None = None  # points that have coordinates, yet are marked as not to be used

    def to_file(self, unit: str | None = None, up: str | None = None) -> CloudFile:
        """`unit` and `up` take the place of whatever the file declares."""
        scale = scale_of(unit) if unit else self.scale
        if isinstance(scale, InputError):
            raise scale
        xyz = read_xyz(self.fields)
        viewpoint = self.viewpoint
        if scale != METRES:
            xyz = xyz * np.array(scale, np.float32 if xyz.dtype == np.float32 else np.float64)
            viewpoint = None if viewpoint is None else viewpoint * scale
        if self.withheld is not None:
            xyz[self.withheld] = np.nan
        cloud = Cloud(
            xyz,
            rgb=read_rgb(self.fields),
            intensity=read_intensity(self.fields, xyz.shape[:-1]),
            pose=pose_of_axis(up) if up else self.pose,
            viewpoint=viewpoint,
            stamp=self.stamp,
        )
        return CloudFile(cloud, self.fields, self.header, scale)
