"""Runs the model on a sensor's key frames, and follows their objects."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from ..cloud import Cloud
from ..geometry.gravity import Gravity
from ..pipeline.encoded import Encoded
from ..pipeline.objects import find_objects
from ..pipeline.pipeline import Pipeline
from ..runtime.transfers import Download
from ..segmentation import Segmentation
from .carrying import Carrier
from .key_frame import Frame, KeyFrame, Settings
from .odometry import View
from .range_image import RangeImage
from .scale import SteadyScale
from .still_scene import StillScene
from .tracked import Tracked
from .tracking import Tracker

_COARSE_POINTS = 20_000  # So many points are enough to follow a sensor's motion by.
_FINE_POINTS = 400_000  # Labels are carried by an image of at most so many points.


class Labelled(NamedTuple):
    """All that comes of running the model on a frame."""

    result: Tracked
    encoded: Encoded
    key_frame: KeyFrame | None  # It is None if the cloud is all but empty.


class KeyFrameLabeller:
    """Holds the state that passes from one key frame to the next: scale, "up", a still scene's scores, and tracks."""

    def __init__(self, pipeline: Pipeline, ids: Iterator[int] | None) -> None:
        self._gravity: Download[Gravity] | None = None  # It is the latest key frame's, if that had no pose.
        self._pipeline = pipeline
        self._scale = SteadyScale()
        self._still = StillScene()
        self._tracker = Tracker(ids)

    @property
    def up(self) -> np.ndarray | None:
        return self._gravity.result().rotation[2].numpy().copy() if self._gravity else None

    @torch.inference_mode()
    def label(self, frame: Frame, for_carrying: bool) -> Labelled:
        """Label the next key frame. `for_carrying` prepares its labels for later frames, if it is a camera's."""
        cloud = frame.cloud
        encoded = self.encode(cloud, frame.settings.voxel_size)
        result = self._segment(encoded, frame.settings)
        found = find_objects(encoded, result)

        for_carrying = for_carrying and encoded.one_view and not _is_from_lidar(cloud)
        image = RangeImage.of(cloud, _FINE_POINTS if for_carrying else _COARSE_POINTS)
        view = None if image is None else View(image, frame.pose, result.instances.take(image.points) > 0)
        to_still = frame.to_still
        objects = self._tracker.follow([thing.transformed(to_still) for thing in found], frame.moment.seconds, view)

        lasting_ids = np.zeros(max((thing.id for thing in found), default=0) + 1, np.int32)
        lasting_ids[[thing.id for thing in found]] = [thing.id for thing in objects]
        tracked = Tracked(
            labels=result.labels,
            confidence=result.confidence,
            classes=result.classes,
            instances=lasting_ids.take(result.instances) if found else result.instances,
            scores={thing.id: thing.score for thing in objects},
            objects=frame.report(objects),
        )
        if view is None:
            return Labelled(tracked, encoded, None)
        key_frame = KeyFrame(
            view=view,
            seconds=frame.moment.seconds,
            settings=frame.settings,
            voxel_size=encoded.voxel_size,
            objects=objects,
            carrier=Carrier(view.image, cloud, tracked) if for_carrying else None,
        )
        return Labelled(tracked, encoded, key_frame)

    @torch.inference_mode()
    def encode(self, cloud: Cloud, voxel_size: float | None) -> Encoded:
        """Prepare a key frame, with the scale, the "up" and the grids that those before it call for."""
        encoded = self._pipeline.prepare(cloud, voxel_size, self.up)
        if encoded.aligned is None:
            return encoded
        # Waiting for this frame's estimate of "up" would stall a GPU, so the latest key frame's stands in for it.
        up = self.up if cloud.pose is None else cloud.pose[2, :3]
        grids = self._still.grids_for(encoded.points.host_sample.result(), up)
        self._gravity = encoded.aligned.host_gravity if cloud.pose is None else None
        scene = encoded.aligned.scene
        aligned = replace(encoded.aligned, scene=replace(scene, voxel_size=self._scale.update(scene.voxel_size)))
        return replace(encoded, aligned=aligned, grids=grids)

    def _segment(self, encoded: Encoded, settings: Settings) -> Segmentation:
        pipeline, matchers = self._pipeline, settings.matchers
        if not pipeline.can_score(encoded, matchers):
            return pipeline.segment(encoded, matchers, settings.min_confidence)
        scores = self._still.filter(pipeline.score(encoded, matchers), encoded, matchers)
        return pipeline.label(scores, matchers, settings.min_confidence)


def _is_from_lidar(cloud: Cloud) -> bool:
    """Return whether a narrow view is a solid-state lidar's, whose rays differ too much between frames to compare."""
    return cloud.intensity is not None and cloud.rgb is None and min(cloud.shape) in (1, cloud.size)
