"""Keeps the demo, the tests and the benchmark off the network, and away from any robot on this machine."""

import os
import subprocess
import sys
from pathlib import Path

_DOMAINS = [domain for domain in range(50, 101) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]


def loopback_environment() -> dict[str, str]:
    """This process's environment, with DDS confined to 127.0.0.1 and to a domain that is not the user's."""
    profile = str(Path(__file__).with_name("loopback.xml"))
    inherited = {k: v for k, v in os.environ.items() if k not in ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS")}
    return inherited | {
        "ROS_DOMAIN_ID": str(_DOMAINS[os.getpid() % len(_DOMAINS)]),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
    }


def start_on_loopback(module: str, arguments: list[str]) -> subprocess.Popen[bytes]:
    """Run a module's `main` as a process. All that one process starts share a domain."""
    # Not `python -m`, which in a checkout would import the sources and not the built package.
    code = f"import sys; sys.path = list(filter(None, sys.path)); from {module} import main; sys.exit(main())"
    return subprocess.Popen([sys.executable, "-c", code, *arguments], env=loopback_environment())
