"""Range limits and a crop box. A gripper or a far wall would skew the voxel size, gravity alignment and clicks."""

from dataclasses import dataclass

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from .rigid import moved


@dataclass(frozen=True)
class Region:
    """The part of a cloud that is looked at."""

    min_range: float = 0.0  # m from the sensor
    max_range: float = 0.0  # m; 0 means no limit
    low: tuple[float, ...] = (0, 0, 0)  # the box's lowest corner; if it equals `high`, there is no box
    high: tuple[float, ...] = (0, 0, 0)  # the box's highest corner
    negative: bool = False  # what is inside the box is left out, and not what is outside

    def __post_init__(self) -> None:
        if not (self.min_range >= 0 and (self.max_range == 0 or self.max_range > self.min_range)):
            raise InputError(
                f"max_range must be 0 or above min_range, and they are {self.max_range} and {self.min_range}"
            )
        if self.boxed and not (np.array(self.low) < self.high).all():
            raise InputError(f"the crop box's minimum {self.low} must be below its maximum {self.high} on every axis")

    @property
    def boxed(self) -> bool:
        return self.low != self.high

    def apply(self, cloud: Cloud, to_box: np.ndarray | None = None) -> Cloud:
        """The cloud with no return outside the region. `to_box` leads from its frame to the box's, if they differ."""
        if not (self.min_range or self.max_range or self.boxed):
            return cloud
        with np.errstate(invalid="ignore", over="ignore"):
            offsets = cloud.xyz if cloud.viewpoint is None else cloud.xyz - cloud.viewpoint
            squared = np.einsum("...i,...i", offsets, offsets)
            kept = (squared >= self.min_range**2) & (squared <= (self.max_range or np.inf) ** 2)
            if self.boxed:
                x, y, z = np.moveaxis(cloud.xyz if to_box is None else moved(to_box, cloud.xyz), -1, 0)
                inside = [(v >= low) & (v <= high) for v, low, high in zip((x, y, z), self.low, self.high, strict=True)]
                kept &= (inside[0] & inside[1] & inside[2]) != self.negative
        return Cloud(
            np.where(kept[..., None], cloud.xyz, np.nan),
            rgb=cloud.rgb,
            intensity=cloud.intensity,
            pose=cloud.pose,
            viewpoint=cloud.viewpoint,
            stamp=cloud.stamp,
        )
