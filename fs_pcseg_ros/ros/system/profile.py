"""The Fast DDS profile that lets large clouds through."""

from collections.abc import Mapping
from pathlib import Path

_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # up to Jazzy, and after it
_OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")  # read from the working directory


def profile_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that apply the profile; none, if the user has chosen transports of their own."""
    if any(map(environment.get, (*_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))) or any(
        Path(f).exists() for f in _OWN_FILES
    ):
        return {}
    local = environment.get("ROS_LOCALHOST_ONLY") == "1"
    return dict.fromkeys(_VARIABLES, str(Path(__file__).parent.with_name(f"large_clouds{'_localhost' * local}.xml")))
