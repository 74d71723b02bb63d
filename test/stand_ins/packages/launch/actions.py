import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from . import Action


@dataclass
class DeclareLaunchArgument(Action):
    name: str
    default_value: str
    description: str
    choices: list | None = None

    def execute(self, context):
        value = context.launch_configurations.setdefault(self.name, self.default_value)
        if self.choices and value not in self.choices:
            raise RuntimeError(f'Argument "{self.name}" cannot be "{value}"')


@dataclass(kw_only=True)
class OpaqueFunction(Action):
    function: Callable

    def execute(self, context):
        return self.function(context)


@dataclass(kw_only=True)
class Shutdown(Action):
    reason: str

    def execute(self, context):
        context.is_shutdown = True


@dataclass(kw_only=True)
class ExecuteProcess(Action):
    cmd: list
    output: str
    additional_env: dict | None = None
    on_exit: Callable | None = None
    respawn: bool = False
    respawn_delay: float | None = None

    def execute(self, context):
        self.process = subprocess.Popen(self.cmd, env=os.environ | (self.additional_env or {}))
        context.processes.append(self)
