"""The Fast DDS profiles that let large clouds through. docs/dds.md has the reasons and the measurements."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from .tf_topics import TF_TOPICS, tf_namespaces

_OLD_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_NEW_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
PROFILE_VARIABLES = (_OLD_VARIABLE, _NEW_VARIABLE)
_USER_VARIABLES = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
# Fast DDS reads a file of either name from the working directory.
_USER_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_KILTED_RCLPY = 9  # Kilted renamed the profile's variable, and ignores ROS_LOCALHOST_ONLY.

_UDP_READER = """<data_reader profile_name="over_udp" is_default_profile="true">
  <unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>
</data_reader>"""

_RMEM_MAX = Path("/proc/sys/net/core/rmem_max")
_WANTED_RMEM_MAX = 33554432  # This is the receiveBufferSize that the profiles ask for, in bytes.


def profile_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variable that gives a publisher room for large clouds, or none if the user has chosen transports."""
    if any(environment.get(name) for name in _USER_VARIABLES) or any(Path(name).exists() for name in _USER_FILES):
        return {}
    folder = Path(__file__).parents[1]
    if int(version("rclpy").partition(".")[0]) >= _KILTED_RCLPY:
        return {_NEW_VARIABLE: str(folder / "large_clouds.xml")}
    local = environment.get("ROS_LOCALHOST_ONLY") == "1"
    return {_OLD_VARIABLE: str(folder / ("large_clouds_localhost.xml" if local else "large_clouds.xml"))}


@contextmanager
def receiver_environment(environment: Mapping[str, str], namespace: str) -> Iterator[dict[str, str]]:
    """Like `profile_environment`, with a temporary profile that also asks publishers to send clouds over UDP.

    A subscriber cannot enlarge a driver's shared memory, but it can enlarge its own socket buffer.
    """
    with tempfile.NamedTemporaryFile("w", prefix="fs_pcseg_", suffix=".xml") as file:
        variables = profile_environment(environment)
        for path in variables.values():
            file.write(Path(path).read_text().replace("</profiles>", f"{_readers(namespace)}\n</profiles>"))
            file.flush()
        yield dict.fromkeys(variables, file.name)


def _readers(namespace: str) -> str:
    """Return the subscriptions' profiles. ROS picks one by the topic's name, and otherwise takes the default.

    The input's name may change while the node runs, so it is the other topics that are named here. They stay in shared
    memory, where a cloud that overflows the socket cannot take a transform with it.
    """
    tf = [f"{outer}/{name}" for outer in tf_namespaces(namespace) for name in TF_TOPICS]
    others = ["service", "client", "ros_discovery_info", "/clock", *tf]
    return "\n".join([_UDP_READER, *(f'<data_reader profile_name="{name}"><qos/></data_reader>' for name in others)])


def receive_buffer_advice(cloud_bytes: int) -> str:
    """Return how to make room for best-effort clouds of this size, or nothing if the kernel allows enough."""
    # Linux grants twice the limit.
    if not _RMEM_MAX.exists() or cloud_bytes <= 2 * int(_RMEM_MAX.read_text()):
        return ""
    return (
        f"a best-effort cloud of {cloud_bytes / 1e6:.1f} MB does not fit the kernel's socket buffer, so many may be "
        f"lost; run `sudo sysctl -w net.core.rmem_max={_WANTED_RMEM_MAX}` and restart this node (docs/dds.md)"
    )
