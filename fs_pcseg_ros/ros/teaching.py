"""Teaches the segmenter from a frame and a selection, whether they come from `add_support` or from a click."""

from dataclasses import dataclass

import numpy as np

from ..cloud import Cloud
from ..geometry.rigid import moved, quaternion_of, rigid, upright_pose
from ..segmenter import Segmenter
from ..support.selection import Box
from ..support.teach import TeachResult
from .frame import Frame
from .labeller import Labeller
from .markers import Markers
from .preprocessing import Preprocessor
from .sensor import Sensor
from .transforms import Transforms


@dataclass(frozen=True)
class TeachRequest:
    """What to learn. It has at most one of `mask`, `clicks` and `box`. With none, the whole cloud is a cut-out."""

    class_name: str
    frame: Frame
    sensor: Sensor | None  # The sensor that took the frame, if it is one of those that are streaming.
    mask: np.ndarray | None = None
    clicks: np.ndarray | None = None  # Its shape is (n, 3).
    box: Box | None = None
    frame_id: str = ""  # The TF frame of the clicks or the box. If it is empty, they are in the cloud's frame.
    exhaustive: bool = False
    negative: bool = False
    specific: bool = False


class Teacher:
    """Brings a request's cloud and selection into one TF frame, and hands them to `Segmenter.teach`."""

    def __init__(
        self,
        segmenter: Segmenter,
        preprocessor: Preprocessor,
        transforms: Transforms,
        labeller: Labeller,
        markers: Markers,
    ) -> None:
        self._segmenter = segmenter
        self._preprocessor = preprocessor
        self._transforms = transforms
        self._labeller = labeller
        self._markers = markers

    def teach(self, request: TeachRequest) -> TeachResult:
        """Store the example, and show its points in RViz."""
        frame = request.frame
        to_cloud = np.eye(4)
        if request.clicks is not None or request.box is not None:
            to_cloud = self._transforms.lookup(frame.frame_id, request.frame_id or frame.frame_id, frame)
        with self._labeller.throttled():
            cloud = self._cloud(request)
            taught = self._segmenter.teach(
                request.class_name,
                self._segmenter.encode(cloud, last_up=request.sensor.stream.up if request.sensor else None),
                mask=request.mask,
                clicks=None if request.clicks is None else moved(to_cloud, request.clicks),
                box=None if request.box is None else _moved_box(to_cloud, request.box),
                exhaustive=request.exhaustive,
                negative=request.negative,
                specific=request.specific,
                source=frame.frame_id,
            )
        self._markers.show_selection(taught, frame.message.header, cloud.xyz[taught.mask])
        return taught

    def _cloud(self, request: TeachRequest) -> Cloud:
        if request.mask is not None:  # A mask covers this frame's points alone, so no other sweeps are merged.
            return self._preprocessor.prepare(request.frame).cloud
        if request.clicks is None and request.box is None:
            return self._cut_out(request.frame, request.sensor)
        sweeps = request.sensor.sweeps.around(request.frame.seconds) if request.sensor else []
        return self._preprocessor.prepare(request.frame, sweeps).cloud

    def _cut_out(self, frame: Frame, sensor: Sensor | None) -> Cloud:
        """A cut-out is not a view from the sensor, so no range or crop box applies to it."""
        cloud = self._preprocessor.prepare(frame, crop=False).cloud
        if cloud.pose is not None or sensor is None:
            return cloud
        # It has no floor to estimate gravity from, so it borrows "up" from its sensor's view of the whole scene.
        up = sensor.stream.up
        if up is None:
            up = self._segmenter.encode(self._preprocessor.prepare(sensor.recent.latest).cloud).up
        pose = None if up is None else upright_pose(up)
        return Cloud(cloud.xyz, rgb=cloud.rgb, intensity=cloud.intensity, pose=pose)


def _moved_box(transform: np.ndarray, box: Box) -> Box:
    pose = transform @ rigid(box.centre, box.orientation)
    return Box(centre=pose[:3, 3], size=box.size, orientation=quaternion_of(pose))
