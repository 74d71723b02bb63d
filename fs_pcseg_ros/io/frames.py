"""A file, a folder or a bag, as a sequence of point clouds."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import InputError
from .bag_poses import BagPoses
from .bags import CLOUD, TRANSFORMS, Bag, Recorded, is_bag, same_topic
from .cloud_file import CloudFile, Contents
from .depth.clouds import DepthClouds
from .depth.topics import ImageTopics
from .errors import reading
from .files import read_cloud
from .folders import clouds_under, files_under
from .pointcloud2 import read_fields


@dataclass(frozen=True)
class Frame:
    """One cloud of an input."""

    name: Path  # relative to the folder; in a bag, its number
    file: CloudFile
    recorded: Recorded | None = None  # in a bag, the PointCloud2 or the depth image
    fixed_frame: str | None = None  # the TF frame that the cloud's pose leads to, if TF gave the pose

    @property
    def sensor(self) -> str:
        return str(self.recorded.message.header.frame_id) if self.recorded else ""


class FileFrames:
    """The clouds of a folder, or the one cloud of a file."""

    def __init__(self, path: Path, unit: str | None, up: str | None) -> None:
        self.files = clouds_under(path) if path.is_dir() else [path]
        self.names = [file.relative_to(path if path.is_dir() else path.parent) for file in self.files]
        self._unit = unit
        self._up = up

    def read(self, first: int = 0) -> Iterator[Frame]:
        for name, file in zip(self.names[first:], self.files[first:], strict=True):
            yield Frame(name, read_cloud(file, unit=self._unit, up=self._up))


class BagFrames:
    """The clouds or the depth images of one topic of a recording, posed by its TF."""

    def __init__(
        self,
        path: Path,
        topic: str | None,
        fixed_frame: str | None,
        colour_topic: str | None,
        unit: str | None,
        up: str | None,
    ) -> None:
        self.path = path
        self.files = files_under(path) if path.is_dir() else [path]
        self._fixed_frame = fixed_frame
        self._unit = unit
        self._up = up
        self._depth: DepthClouds | None = None
        with reading(path):
            self._bag = Bag(path)
            images = ImageTopics(self._bag)
            self.topic = self._choose_topic(topic, images)
            self._poses = BagPoses(self._bag, self.topic)
            if self.topic in images.images:
                self._depth = DepthClouds(self._bag, images, self.topic, self._poses, colour_topic, unit)
            elif colour_topic:
                raise InputError(f"--colour-topic goes with depth images, and {self.topic} has point clouds")
        self.names = [Path(f"{number:06}.pcd") for number in range(self._bag.counts[self.topic])]

    def transforms(self) -> Iterator[Recorded]:
        with reading(self.path):
            yield from self._bag.messages(self._bag.topics_of(TRANSFORMS))

    def read(self, first: int = 0) -> Iterator[Frame]:
        with reading(self.path):
            for name, recorded in islice(zip(self.names, self._bag.messages([self.topic]), strict=True), first, None):
                try:
                    frame = self._to_frame(name, recorded)
                except InputError as error:
                    raise InputError(f"frame {int(name.stem)} of {self.topic}: {error}") from error
                yield frame

    def _choose_topic(self, wanted: str | None, images: ImageTopics) -> str:
        clouds = self._bag.topics_of(CLOUD)
        named = [topic for topic in clouds + images.images if wanted and same_topic(topic, wanted)]
        if named:
            return named[0]
        # Finding the depth topics means reading images, so it is left out where the choice is clear without them.
        return self._bag.choose_topic(wanted, () if len(clouds) == 1 and not wanted else images.depth_topics())

    def _to_frame(self, name: Path, recorded: Recorded) -> Frame:
        fields = self._depth.fields(recorded) if self._depth else read_fields(recorded.message)
        fixed_frame = None if self._up else self._fixed_frame or self._poses.upright_frame(recorded)
        pose = self._poses.between(fixed_frame, recorded) if fixed_frame else None
        contents = Contents(fields, pose=pose, stamp=recorded.stamp / 1e9)
        file = contents.to_file(unit=None if self._depth else self._unit, up=self._up)
        return Frame(name, file, recorded, fixed_frame=fixed_frame.lstrip("/") if fixed_frame else None)


Frames = FileFrames | BagFrames


def open_frames(
    path: str | Path,
    topic: str | None = None,
    fixed_frame: str | None = None,
    *,
    colour_topic: str | None = None,
    unit: str | None = None,
    up: str | None = None,
) -> Frames:
    """Open a file, a folder of files or a bag. The result's `read()` yields one `Frame` at a time.

    Args:
        path: what to open.
        topic: of a bag's clouds or depth images. It is needed only if there are several.
        fixed_frame: a bag's TF frame with z up. The default is the first of the usual ones that TF reaches.
        colour_topic: of the images that colour a bag's depth images, or "none". The default is the same camera's.
        unit: of the coordinates or depths, such as "mm", in place of what the input declares.
        up: the axis that points up, such as "y" or "-z", in place of what the input declares; "auto" estimates it.
    """
    path = Path(path)
    path.stat()
    if fixed_frame and up:
        raise InputError("a fixed frame and an up axis both say which way is up; give one of them")
    if is_bag(path):
        return BagFrames(path, topic, fixed_frame, colour_topic, unit, up)
    if topic or fixed_frame or colour_topic:
        raise InputError(f"{path} is not a bag, so it has no topics and no TF")
    return FileFrames(path, unit, up)


def from_frame(frames: Frames, number: int) -> Iterator[Frame]:
    if number >= len(frames.names):
        raise InputError(f"the clouds are numbered 0 to {len(frames.names) - 1}; there is no frame {number}")
    return frames.read(number)
