"""A stand-in for `ros2 launch PACKAGE FILE NAME:=VALUE...`."""

import runpy
import signal
import sys
import time
from pathlib import Path

from ament_index_python import get_package_share_directory

from launch import LaunchContext


def supervise(context):
    while context.processes and not context.is_shutdown:
        time.sleep(0.05)
        for action in [action for action in context.processes if action.process.poll() is not None]:
            context.processes.remove(action)
            report(action)
            if action.on_exit:
                context.execute(action.on_exit(action.process, context))
            if action.respawn and not context.is_shutdown:
                time.sleep(action.respawn_delay or 0)
                context.execute([action])


def report(action):
    print("process has died" if action.process.wait() else "process has finished cleanly", flush=True)


def main(verb, package, file, *arguments):
    assert verb == "launch"
    context = LaunchContext(dict(argument.split(":=", 1) for argument in arguments))
    signal.signal(signal.SIGINT, lambda *_: setattr(context, "is_shutdown", True))
    module = runpy.run_path(str(Path(get_package_share_directory(package), "launch", file)))
    try:
        context.execute([module["generate_launch_description"]()])
        supervise(context)
    finally:
        for action in context.processes:
            action.process.send_signal(signal.SIGINT)
            report(action)


main(*sys.argv[1:])
