"""The doctor's checks of ROS and DDS. They read settings, and never join the network."""

import argparse
import os
import shutil
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from ...ros.system.profile import PROFILE_VARIABLES, profile_environment, receive_buffer_advice
from .finding import Finding, fault, ok, warning

_SHOWN = ("ROS_DISTRO", "RMW_IMPLEMENTATION", "ROS_DOMAIN_ID", "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE")
_PRIVATE = ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "CYCLONEDDS_URI")  # Their values may hold addresses.
_MAX_DOMAIN = 232
_FRAME_BYTES = 640 * 480 * 32  # PCL's layout takes 32 bytes for a coloured point.
_SHARED_MEMORY = Path("/dev/shm")
_WANTED_SHARED_BYTES = 80 << 20  # The node takes 64 MiB, and every other node needs a little.


def ros(_: argparse.Namespace) -> Iterator[Finding]:
    if not find_spec("rclpy"):
        cure = "For the node, source ROS's setup.bash and this package's, or see docs/install.md."
        yield warning("ROS is not found. The command line and the library work without it.", cure)
        return
    try:
        import_module("fs_pcseg_ros.ros.node")
    except ImportError as error:
        cure = "Build the package against this ROS with ./install.sh, and source its setup.bash."
        yield fault(f"The node cannot be imported: {error}", cure)
    else:
        yield ok(f"rclpy {version('rclpy')} and the node's messages load.")
    settings = [f"{name}={os.environ[name]}" for name in _SHOWN if name in os.environ]
    settings += [f"{name} is set" for name in _PRIVATE if name in os.environ]
    yield ok(", ".join(settings) or "No variable of ROS is set.")
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not (domain.isdecimal() and int(domain) <= _MAX_DOMAIN):
        yield fault(f"ROS_DOMAIN_ID cannot be {domain!r}.", f"Set it to a number from 0 to {_MAX_DOMAIN}.")


def dds(_: argparse.Namespace) -> Iterator[Finding]:
    if not find_spec("rclpy"):
        yield ok("There is nothing to check without ROS.")
        return
    if advice := receive_buffer_advice(_FRAME_BYTES):
        yield warning("The kernel's socket buffer is small for a best-effort camera.", f"Here {advice}.")
    else:
        yield ok("The kernel's socket buffer has room for a 640x480 cloud.")
    if "fastrtps" not in (middleware := os.environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"):
        yield warning(f"The node sets up only Fast DDS for large clouds, and not {middleware}.", "See docs/dds.md.")
        return

    for name in PROFILE_VARIABLES:
        if (path := os.environ.get(name)) and not Path(path).is_file():
            yield fault(f"{name} names {path}, which does not exist.", f"Correct or unset {name}.")
    if profile_environment(os.environ):
        yield ok("The node uses its own Fast DDS profile for large clouds.")
    else:
        cure = "If clouds get lost, copy the transports of large_clouds.xml into yours, as docs/dds.md describes."
        yield warning("You have chosen Fast DDS's transports, so the node does not make room for large clouds.", cure)
    if _SHARED_MEMORY.is_dir():
        free = shutil.disk_usage(_SHARED_MEMORY).free
        text = f"{_SHARED_MEMORY} has {free >> 20} MiB free."
        cure = "Give a container `--ipc host`. Elsewhere, run `fastdds shm clean`."
        yield ok(text) if free >= _WANTED_SHARED_BYTES else warning(text, cure)
