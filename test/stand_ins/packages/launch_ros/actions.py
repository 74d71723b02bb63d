from pathlib import Path

from ament_index_python import get_package_prefix
from launch.actions import ExecuteProcess


class Node(ExecuteProcess):
    def __init__(
        self, *, package, executable, name=None, namespace=None, parameters=(), remappings=(), ros_arguments=(), **rest
    ):
        command = [Path(get_package_prefix(package), "lib", package, executable), "--ros-args", *(ros_arguments or ())]
        if name:
            command += ["-r", f"__node:={name}"]
        if namespace:
            command += ["-r", f"__ns:=/{namespace.lstrip('/')}"]
        for file in parameters:
            command += ["--params-file", file]
        for old, new in remappings:
            command += ["-r", f"{old}:={new}"]
        super().__init__(cmd=command, **rest)
