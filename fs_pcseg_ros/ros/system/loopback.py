"""Keeps the demo, the tests and the benchmark off the network, and away from any robot on this machine."""

import os
import subprocess
import sys
from pathlib import Path

_DOMAINS = [domain for domain in range(50, 101) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
_REMOTE_PEERS = ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS")


def loopback_environment() -> dict[str, str]:
    """Return this process's environment, with DDS confined to 127.0.0.1 and to a domain that is not the user's.

    The profile makes DDS listen on 127.0.0.1 alone. The discovery range keeps it local even if the profile is not read.
    For that range ROS opens one more socket on all interfaces, which only sends, and only to the peers on 127.0.0.1.
    """
    profile = str(Path(__file__).with_name("loopback.xml"))
    inherited = {name: value for name, value in os.environ.items() if name not in _REMOTE_PEERS}
    return inherited | {
        "ROS_DOMAIN_ID": str(_DOMAINS[os.getpid() % len(_DOMAINS)]),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
    }


def start_on_loopback(module: str, arguments: list[str]) -> subprocess.Popen[bytes]:
    """Run a module's `main` as a process. All processes that are started from this one share a domain."""
    # In a checkout, `python -m` would import the sources and not the built package.
    code = f"import sys; sys.path = list(filter(None, sys.path)); from {module} import main; sys.exit(main())"
    return subprocess.Popen([sys.executable, "-c", code, *arguments], env=loopback_environment())
