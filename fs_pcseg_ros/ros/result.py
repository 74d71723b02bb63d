"""What labelling a frame gives: the messages that go out, and the figures for diagnostics."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sensor_msgs.msg import PointCloud2

from ..cloud import Cloud
from ..io.pointcloud2 import take_points
from ..msg import ObjectList
from ..segmentation import Segmentation
from ..stream import Stream, Tracked
from .messages import as_bytes, labelled_message, object_message
from .preprocessing import Preprocessed


@dataclass(frozen=True)
class FrameReport:
    """What diagnostics say about a labelled frame."""

    points: int
    coloured: bool
    key_frames: int  # So many of the sensor's frames have been key frames.
    key_frame_seconds: float  # This and the next two describe the latest of them.
    chunks: int
    voxel_size: float  # It is 0 if the frame was not encoded, because it is empty or no class is taught.
    upright_frame: str  # It is empty if "up" was estimated.
    up_in_doubt: bool
    problems: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class FrameResult:
    """A labelled frame. Each of its messages is built when it is first asked for, on any thread."""

    source: PointCloud2
    cloud: Cloud  # The points of `source`.
    segmentation: Segmentation  # Their labels.
    seen: Cloud  # What the model saw: cropped, and merged with other sweeps.
    tracked: Tracked  # Its labels and objects.
    report: FrameReport

    @cached_property
    def labelled_points(self) -> PointCloud2:
        return labelled_message(self.source, self.cloud, self.segmentation)

    @cached_property
    def object_list(self) -> ObjectList:
        objects = [object_message(found) for found in self.tracked.objects.values()]
        return ObjectList(header=self.source.header, objects=objects)

    def filtered_points(self, class_names: Collection[str], selected: bool) -> PointCloud2:
        """Return the input's points of these classes, or all of its other points, with every byte as it came."""
        source = self.source
        class_ids = [class_id for class_id, name in self.segmentation.classes.items() if name in class_names]
        chosen = np.isin(self.segmentation.labels.ravel(), class_ids) == selected
        if chosen.all():
            return source
        count = int(chosen.sum())
        part = PointCloud2(
            header=source.header,
            height=1,
            width=count,
            fields=source.fields,
            is_bigendian=source.is_bigendian,
            point_step=source.point_step,
            row_step=count * source.point_step,
            is_dense=source.is_dense or selected,
        )
        part.data = as_bytes(take_points(source, chosen))
        return part


def label_frame(stream: Stream, prepared: Preprocessed, budget: float | None = None) -> FrameResult:
    """Label a frame, by the model or from the latest key frame."""
    merged, encoded = stream.segment(prepared.cloud, budget=budget)
    received = prepared.received

    def own(values: np.ndarray) -> np.ndarray:
        """Leave out the values of the other sweeps' points."""
        return values.ravel()[: received.size].reshape(received.shape)

    segmentation = Segmentation(
        labels=own(merged.labels),
        confidence=own(merged.confidence),
        classes=merged.classes,
        instances=own(merged.instances),
    )
    key_frame = stream.report
    report = FrameReport(
        points=received.size,
        coloured=received.rgb is not None,
        key_frames=key_frame.number,
        key_frame_seconds=key_frame.seconds if encoded else 0.0,
        chunks=key_frame.chunks if encoded else 0,
        voxel_size=key_frame.voxel_size if encoded else 0.0,
        upright_frame=prepared.upright_frame,
        up_in_doubt=encoded is not None and key_frame.up_in_doubt,
        problems=prepared.problems,
    )
    return FrameResult(
        source=prepared.frame.message,
        cloud=received,
        segmentation=segmentation,
        seen=prepared.cloud,
        tracked=merged,
        report=report,
    )
