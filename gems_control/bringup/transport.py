"""The DDS settings of processes that must never wait."""

import importlib.metadata
import os
from collections.abc import Mapping

from gems_description.paths import shipped

_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_USERS_CHOICES = (
    *_PROFILES,
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
    "ROS_LOCALHOST_ONLY",
)


def keep_discovery_local() -> None:
    """A simulated robot must not meet a real one, unless the user has chosen a range."""
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")


def without_shared_memory(environment: Mapping[str, str]) -> dict[str, str]:
    """Variables that make Fast DDS use UDP alone, unless the user has configured it.

    When any ROS program starts, Fast DDS may check that program's shared-memory port for 333 ms,
    and every publisher of the checking process blocks meanwhile.
    """
    other_rmw = "fastrtps" not in (environment.get("RMW_IMPLEMENTATION") or "fastrtps")
    if other_rmw or any(environment.get(name) for name in _USERS_CHOICES):
        return {}
    if environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") != "LOCALHOST":
        return {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
    # Jazzy knows only the old name, and later releases warn of it. In doubt, give both.
    distributions = importlib.metadata.distributions(name="ros-kilted-rclpy")
    later = environment.get("ROS_DISTRO", "") > "jazzy" or any(True for _ in distributions)
    names = _PROFILES[1:] if later else _PROFILES
    profile = str(shipped("config/fastdds_localhost.xml"))
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT", **dict.fromkeys(names, profile)}
