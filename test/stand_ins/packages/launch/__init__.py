"""A stand-in for ROS 2's launch. test/stand_ins/ros2.py runs its actions."""

from dataclasses import dataclass, field


@dataclass
class LaunchContext:
    launch_configurations: dict
    is_shutdown: bool = False
    processes: list = field(default_factory=list)

    def execute(self, actions):
        for action in actions or []:
            self.execute(action.execute(self))


class Action:
    """Each has a method `execute`, which takes the context and may return further actions."""


@dataclass
class LaunchDescription(Action):
    entities: list

    def execute(self, context):
        return self.entities
