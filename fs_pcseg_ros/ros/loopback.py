"""Keeps the demo, the tests and the benchmark off the network, and away from any robot on this machine."""

import os
from pathlib import Path


def loopback_environment() -> dict[str, str]:
    """This process's environment, with DDS confined to 127.0.0.1 and to a domain that is not the user's."""
    domains = [d for d in range(50, 101) if str(d) != os.environ.get("ROS_DOMAIN_ID")]
    profile = str(Path(__file__).with_name("loopback.xml"))
    inherited = {k: v for k, v in os.environ.items() if k not in ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS")}
    return inherited | {
        "ROS_DOMAIN_ID": str(domains[os.getpid() % len(domains)]),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
    }
