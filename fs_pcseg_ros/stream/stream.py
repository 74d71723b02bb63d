"""A sensor's frames, one after another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import torch

from ..cloud import Cloud
from ..pipeline.encoded import Encoded
from ..pipeline.objects import find_objects
from ..pipeline.pipeline import all_background
from ..segmentation import Object, Segmentation
from ..segmenter import Segmenter
from .scale import SteadyScale
from .still_scene import StillScene
from .tracking import Tracker

_MOST_SENSORS = 16  # whose streams are remembered


@dataclass(frozen=True, eq=False, kw_only=True)
class Tracked(Segmentation):
    """A stream's result, whose instances are ids that last from frame to frame."""

    objects: dict[int, Object]  # by id, largest first


class Stream:
    """Owns all of one sensor's state, and adds what time gives: a steady scale, "up" and labels, and lasting ids.

    Use each stream from one thread at a time.

    Args:
        source: the sensor's name.
        ids: where objects' ids come from. Streams that share it never give out the same id.
    """

    def __init__(self, segmenter: Segmenter, source: str | None, ids: Iterator[int] | None = None) -> None:
        self.source = source
        self.up: np.ndarray | None = None  # of the latest frame, if it had no pose
        self._segmenter = segmenter
        self._scale = SteadyScale()
        self._still = StillScene()
        self._tracker = Tracker(ids)

    @torch.inference_mode()
    def segment(self, cloud: Cloud) -> tuple[Tracked, Encoded | None]:
        """Label the next frame, and follow its objects. Nothing is encoded while no class is taught."""
        pipeline, min_confidence = self._segmenter.pipeline, self._segmenter.min_confidence
        matchers = self._segmenter.supports.snapshot.matchers
        if not matchers.classes:
            return self._track(all_background(cloud.valid, {}), [], cloud), None
        encoded = self.encode(cloud)
        if pipeline.can_score(encoded, matchers):
            scores = self._still.filter(pipeline.score(encoded, matchers), encoded, matchers)
            result = pipeline.label(scores, matchers, min_confidence)
        else:
            result = pipeline.segment(encoded, matchers, min_confidence)
        return self._track(result, find_objects(encoded, result), cloud), encoded

    def objects(self, result: Tracked, encoded: Encoded | None) -> dict[int, Object]:
        """The objects in what `segment` returned, by ids that last while they stay in view."""
        return result.objects

    @torch.inference_mode()
    def encode(self, cloud: Cloud) -> Encoded:
        """Prepare the next frame, with the scale, the "up" and the grids that the frames before it call for."""
        encoded = self._segmenter.pipeline.prepare(cloud, self._segmenter.voxel_size, self.up)
        if encoded.aligned is None:
            return encoded
        self.up = encoded.up if cloud.pose is None else None
        scene = encoded.aligned.scene
        aligned = replace(encoded.aligned, scene=replace(scene, voxel_size=self._scale.update(scene.voxel_size)))
        return replace(encoded, aligned=aligned, grids=self._still.grids_for(aligned))

    def _track(self, result: Segmentation, found: list[Object], cloud: Cloud) -> Tracked:
        ids = self._tracker.follow(found, cloud.pose)
        lasting = np.zeros(max((thing.id for thing in found), default=0) + 1, np.int32)
        lasting[[thing.id for thing in found]] = ids
        return Tracked(
            labels=result.labels,
            confidence=result.confidence,
            classes=result.classes,
            instances=lasting.take(result.instances) if found else result.instances,
            objects={number: replace(thing, id=number) for number, thing in zip(ids, found, strict=True)},
        )


class Streams:
    """The streams of several sensors, by name. No two of their objects share an id."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self._ids = count(1)
        self._streams: dict[str, Stream] = {}

    def of(self, source: str) -> Stream:
        if source not in self._streams:
            kept = list(self._streams.items())[1 - _MOST_SENSORS :]
            self._streams = {**dict(kept), source: Stream(self._segmenter, source, self._ids)}
        return self._streams[source]

    def last_up(self, source: str) -> np.ndarray | None:
        return stream.up if (stream := self._streams.get(source)) else None


def upright_pose(up: np.ndarray) -> np.ndarray:
    """A `Cloud.pose` that says which way is up and nothing else."""
    x = np.cross(np.eye(3)[np.abs(up).argmin()], up)
    x /= np.linalg.norm(x)
    pose = np.eye(4)
    pose[:3, :3] = x, np.cross(up, x), up
    return pose
