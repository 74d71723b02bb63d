"""A frame that the model has labelled, as far as later frames need it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..cloud import Cloud
from ..geometry.rigid import upright
from ..pipeline.matchers import Matchers
from ..segmentation import Object
from ..segmenter import Segmenter
from .carrying import Carrier, Survey
from .clock import Moment
from .odometry import View, from_rays
from .tracked import Tracked


class Settings(NamedTuple):
    """All that decides a cloud's labels, apart from the cloud. Labels are never carried across a change of it."""

    matchers: Matchers
    min_confidence: float
    voxel_size: float | None

    @classmethod
    def of(cls, segmenter: Segmenter) -> "Settings":
        return cls(segmenter.supports.snapshot.matchers, segmenter.min_confidence, segmenter.voxel_size)


@dataclass(frozen=True)
class Frame:
    """A cloud, with its time, its place in the stream's still frame, and the settings that it arrived under."""

    cloud: Cloud
    moment: Moment
    pose: np.ndarray  # It leads from the cloud's rays to the still frame.
    settings: Settings

    @property
    def to_still(self) -> np.ndarray:
        """The transform from the cloud's own frame to the still frame."""
        return self.pose @ np.linalg.inv(from_rays(self.cloud))

    def report(self, objects: list[Object]) -> dict[int, Object]:
        """Return objects of the still frame by their ids, in the cloud's frame."""
        if not self.moment.is_measured:
            objects = [replace(thing, velocity=np.zeros(3)) for thing in objects]
        to_cloud = np.linalg.inv(self.to_still)
        return {thing.id: thing.transformed(to_cloud) for thing in objects}


@dataclass(frozen=True)
class KeyFrame:
    """What a key frame saw and found. It keeps none of the cloud's arrays."""

    view: View
    seconds: float
    settings: Settings
    voxel_size: float | None
    objects: list[Object]  # They are in the still frame.
    carrier: Carrier | None  # It is None if the labels are not meant to be carried.

    def survey(self, frame: Frame) -> Survey | None:
        """Compare a later frame with this one. Return None if it cannot have this one's labels, whatever it shows."""
        if self.carrier is None or frame.settings != self.settings:
            return None
        return self.carrier.survey(frame.cloud, self._motion_of(frame))

    def carry_to(self, frame: Frame, survey: Survey) -> Tracked:
        """Return a later frame's labels and objects."""
        assert self.carrier
        motion = self._motion_of(frame)
        elapsed = frame.moment.seconds - self.seconds
        objects = [thing.transformed(upright(thing.velocity * elapsed, yaw=0)) for thing in self.objects]
        sources = self.carrier.match(frame.cloud, motion, check_colour=survey.differs)
        moving = [thing.transformed(np.linalg.inv(frame.pose)) for thing in objects if thing.velocity.any()]
        if moving and survey.differs:
            self.carrier.follow(frame.cloud, motion, sources, moving)
        result = self.carrier.labels_of(sources)
        counts = [int(np.count_nonzero(result.instances == thing.id)) for thing in objects]
        in_view = [replace(thing, num_points=count) for thing, count in zip(objects, counts, strict=True) if count]
        in_view.sort(key=lambda thing: -thing.num_points)
        return Tracked(
            labels=result.labels,
            confidence=result.confidence,
            classes=result.classes,
            instances=result.instances,
            scores={thing.id: thing.score for thing in in_view},
            objects=frame.report(in_view),
            is_key_frame=False,
        )

    def _motion_of(self, frame: Frame) -> np.ndarray:
        return np.linalg.inv(self.view.pose) @ frame.pose
