"""Plays a bag to the node, and to nothing else."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from ...errors import InputError
from . import CLOUD_TYPE
from .tf_topics import TF_TOPICS, tf_namespaces


@dataclass(frozen=True)
class Replay:
    """A bag's clouds and TF, moved with their clock to topics under NAMESPACE/bag.

    A bag may hold velocity commands, goals and clicks, and it may be played beside a live robot. So nothing else is
    played, and nothing is played under its own name, where the robot would take it for its own sensor or pose.
    """

    bag: Path
    clouds: list[str]
    namespace: str

    @classmethod
    def of(cls, bag: Path, inputs: list[str], namespace: str, *, all_clouds: bool) -> "Replay":
        """Play the `inputs`. If there are none, play the bag's only cloud topic, or with `all_clouds` every one."""
        if not bag.exists():
            raise InputError(f"bag: there is no file or folder {bag}")
        if bag.suffix.lower() == ".bag" and bag.is_file():
            raise InputError(f"bag: ROS 2 cannot play the ROS 1 bag {bag}; `rosbags-convert` converts it")
        clouds = [topic if topic.startswith("/") else f"{namespace}/{topic}" for topic in inputs]
        listing = (bag if bag.is_dir() else bag.parent) / "metadata.yaml"
        if listing.is_file():
            recorded = _cloud_topics(listing)
            if not clouds and (all_clouds or len(recorded) == 1):
                clouds = recorded
            if not clouds or not set(clouds) <= set(recorded):
                choices = ", ".join(recorded) or "it has none"
                raise InputError(f"bag: choose with input:= among its PointCloud2 topics: {choices}")
        elif not clouds:
            raise InputError(f"bag: there is no {listing} to list the topics, so name the clouds' topic with input:=")
        return cls(bag=bag.absolute(), clouds=clouds, namespace=namespace)

    @property
    def remappings(self) -> dict[str, str]:
        """The new name of each topic, for the player and for those who listen to it."""
        private = f"{self.namespace}/bag"
        names = {topic: f"{private}{topic}" for topic in ["/clock", *self.clouds]}
        for outer in tf_namespaces(self.namespace):
            names |= {f"{outer}/{name}": f"{private}/{name}" for name in TF_TOPICS}
        return names

    @property
    def command(self) -> list[str]:
        topics = [topic for topic in self.remappings if topic != "/clock"]  # The player makes its own clock.
        rules = [f"{old}:={new}" for old, new in self.remappings.items()]
        return ["ros2", "bag", "play", str(self.bag), "--loop", "--clock", "--topics", *topics, "--remap", *rules]


def _cloud_topics(listing: Path) -> list[str]:
    """Read the list of topics that rosbag2 keeps beside its data."""
    entries = yaml.safe_load(listing.read_bytes())["rosbag2_bagfile_information"]["topics_with_message_count"]
    return [entry["topic_metadata"]["name"] for entry in entries if entry["topic_metadata"]["type"] == CLOUD_TYPE]
