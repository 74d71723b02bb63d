"""A file, a folder or a bag, as a stream of clouds."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import InputError
from .bags import TRANSFORMS, Recorded, is_bag, open_bag
from .errors import reading
from .fields import cloud_from_fields
from .files import CloudFile, read_cloud
from .folders import clouds_under, files_under
from .pointcloud2 import read_fields
from .transform_tree import TransformTree, nanoseconds

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frame:
    name: Path  # relative to the folder; in a bag, its number
    file: CloudFile
    recorded: Recorded | None = None

    @property
    def sensor(self) -> str:
        return str(self.recorded.message.header.frame_id) if self.recorded else ""


class FileFrames:
    def __init__(self, path: Path) -> None:
        self.files = clouds_under(path) if path.is_dir() else [path]
        self.names = [file.relative_to(path if path.is_dir() else path.parent) for file in self.files]

    def read(self, first: int = 0) -> Iterator[Frame]:
        return (
            Frame(name, read_cloud(file)) for name, file in zip(self.names[first:], self.files[first:], strict=True)
        )


class BagFrames:
    def __init__(self, path: Path, topic: str | None, fixed_frame: str | None) -> None:
        """Without a `fixed_frame`, one of the usual ones is taken if TF reaches it. Failing that, "up" is estimated."""
        self.path, self._fixed_frame, self._tree = path, fixed_frame, TransformTree()
        self.files = files_under(path) if path.is_dir() else [path]
        with reading(path), open_bag(path) as bag:
            self.topic = bag.cloud_topic(topic)
            self.names = [Path(f"{number:06}.pcd") for number in range(bag.counts[self.topic])]
            if not self.names:
                raise InputError(f"it has no message on {self.topic}")
            self._tf_topics = [name for name, kind in bag.types.items() if kind == TRANSFORMS]
        for recorded in self.transforms():
            self._tree.add(recorded.message, is_static(recorded.topic))

    def transforms(self) -> Iterator[Recorded]:
        with reading(self.path), open_bag(self.path) as bag:
            yield from bag.messages(self._tf_topics)

    def read(self, first: int = 0) -> Iterator[Frame]:
        uncovered = 0
        with reading(self.path), open_bag(self.path) as bag:
            for name, recorded in islice(zip(self.names, bag.messages([self.topic]), strict=True), first, None):
                header, fields = recorded.message.header, read_fields(recorded.message)
                fixed = self._fixed_frame or self._tree.upright_frame(header.frame_id)
                pose = self._tree.lookup(fixed, header.frame_id, nanoseconds(header.stamp)) if fixed else None
                uncovered += bool(fixed) and pose is None
                yield Frame(name, CloudFile(cloud_from_fields(fields, pose=pose), fields), recorded)
        if uncovered:
            _log.warning(
                '%s: TF does not cover the times of %d clouds, so their "up" was estimated', self.path, uncovered
            )


Frames = FileFrames | BagFrames


def open_frames(path: Path, topic: str | None = None, fixed_frame: str | None = None) -> Frames:
    path.stat()
    if is_bag(path):
        return BagFrames(path, topic, fixed_frame)
    if topic or fixed_frame:
        raise InputError(f"{path} is not a bag, so it has no topics and no TF")
    return FileFrames(path)


def from_frame(frames: Frames, number: int) -> Iterator[Frame]:
    if number >= len(frames.names):
        raise InputError(f"the clouds are numbered 0 to {len(frames.names) - 1}; there is no frame {number}")
    return frames.read(number)


def is_static(topic: str) -> bool:
    return topic.endswith("_static")
