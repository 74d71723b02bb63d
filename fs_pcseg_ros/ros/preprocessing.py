"""Turns a message into the cloud that the model sees: posed by TF, cropped, and merged with earlier sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from ..geometry.region import Region
from ..io.pointcloud2 import decode
from ..stream.sweeps import merge_sweeps
from .frame import Frame
from .parameters import Settings
from .transforms import Transforms


@dataclass(frozen=True)
class Preprocessed:
    """A frame that is ready for the model."""

    frame: Frame
    received: Cloud  # The points as they came, with their pose if TF gave one.
    cloud: Cloud  # What the model sees. It begins with the points of `received`, in their order.
    upright_frame: str  # The TF frame that the pose leads to. It is empty if there is no pose.
    problems: tuple[str, ...]  # What went wrong without costing the frame, for diagnostics.


class Preprocessor:
    """Applies the parameters for TF, ranges, the crop box and sweeps. It keeps no state between frames."""

    def __init__(self, transforms: Transforms, settings: Settings) -> None:
        if settings.fixed_frame and not transforms.available:
            raise InputError(f"fixed_frame {settings.fixed_frame!r} needs tf2_ros, which is not installed")
        if settings.accumulate_frames > 1 and not settings.fixed_frame:
            raise InputError("accumulate_frames needs a fixed_frame, such as odom, to place the sweeps in")
        self._transforms = transforms
        self._fixed_frame = settings.fixed_frame
        self._crop_frame = settings.crop_frame
        self._region = Region(
            min_range=settings.min_range,
            max_range=settings.max_range,
            low=tuple(settings.crop_min),
            high=tuple(settings.crop_max),
            negative=settings.crop_negative,
        )

    def prepare(self, frame: Frame, sweeps: Sequence[Frame] = (), *, crop: bool = True) -> Preprocessed:
        """Decode, pose and crop a frame, and merge the other `sweeps` into it."""
        decoded = decode(frame.message)
        problems: list[str] = []
        upright_frame, pose = self._locate(frame, problems) if decoded.size else ("", None)
        received = Cloud(decoded.xyz, rgb=decoded.rgb, intensity=decoded.intensity, pose=pose, stamp=frame.seconds)

        others = []
        for sweep in sweeps if received.size else ():
            try:
                others.append(self.prepare(sweep).cloud)
            except InputError as error:  # noqa: PERF203
                problems.append(f"a sweep is left out of accumulate_frames: {error}")
        own = self._cropped(received, frame) if crop else received
        merged = merge_sweeps(own, [other for other in others if other.size])
        return Preprocessed(
            frame=frame,
            received=received,
            cloud=merged,
            upright_frame=upright_frame,
            problems=tuple(problems),
        )

    def _locate(self, frame: Frame, problems: list[str]) -> tuple[str, np.ndarray | None]:
        """Return a TF frame with z up and the sensor's pose in it. Only a `fixed_frame` is insisted on."""
        if self._fixed_frame:
            return self._fixed_frame, self._transforms.lookup(self._fixed_frame, frame.frame_id, frame)
        failure = ""
        for upright_frame in self._transforms.upright_frames(frame.frame_id):
            try:
                return upright_frame, self._transforms.lookup(upright_frame, frame.frame_id, frame, exact=False)
            except InputError as error:  # noqa: PERF203
                failure = str(error)
        if failure:
            problems.append(f'"up" is estimated, because there is {failure}')
        return "", None

    def _cropped(self, cloud: Cloud, frame: Frame) -> Cloud:
        to_box: np.ndarray | None = None
        if self._crop_frame and self._region.boxed and cloud.size:
            to_box = self._transforms.lookup(self._crop_frame, frame.frame_id, frame)
        return self._region.apply(cloud, to_box)
