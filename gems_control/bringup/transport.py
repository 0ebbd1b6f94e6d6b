"""DDS settings: a simulation stays on its host, and the loop never waits for shared memory."""

import contextlib
import importlib.metadata
import os
from collections.abc import Iterator, Mapping, MutableMapping

from gems_description.paths import shipped

_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_USERS_CHOICES = (
    *_PROFILES,
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
    "ROS_LOCALHOST_ONLY",
)
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_WAYS_OUT = (*_PROFILES, "ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "CYCLONEDDS_URI", "GZ_RELAY")
_OUR_PROFILE = "config/fastdds_localhost.xml"

VARIABLES = (_RANGE, "FASTDDS_BUILTIN_TRANSPORTS", "GZ_IP", *_WAYS_OUT)
"""All that this module may set or remove."""
ON_NETWORK = "--network"
"""The option that lets a simulation be reached from other hosts."""


def keep_discovery_local(environment: MutableMapping[str, str] = os.environ) -> list[str]:
    """Keep ROS and Gazebo on this host, so that a simulated robot cannot meet a real one.

    Sourcing ROS exports the range ``SUBNET``, so a range that is set is no sign of a choice.
    Peers, discovery servers and DDS profiles lead to other hosts too, and are removed.

    Returns:
        Warnings to show: what was removed, and whether the middleware cannot be confined.
    """
    warnings = []
    harmless = ("", str(shipped(_OUR_PROFILE)))
    if removed := [name for name in _WAYS_OUT if environment.pop(name, "") not in harmless]:
        warnings.append(
            f"a simulation stays on this host, so it ignores {' and '.join(removed)}; "
            f"{ON_NETWORK} or network:=true lets it out"
        )
    if "zenoh" in environment.get("RMW_IMPLEMENTATION", ""):
        warnings.append("with Zenoh, a simulation reaches every host that its router is linked to")
    environment[_RANGE] = "LOCALHOST"
    environment["GZ_IP"] = "127.0.0.1"
    return warnings


@contextlib.contextmanager
def sparing_others() -> Iterator[None]:
    """Start a client in this, so that its start cannot block a vendor's publishers."""
    changes = without_shared_memory(os.environ)
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def without_shared_memory(environment: Mapping[str, str]) -> dict[str, str]:
    """Variables that make Fast DDS use UDP alone, unless the user has configured it.

    When any ROS program starts, Fast DDS may check that program's shared-memory port for 333 ms,
    and every publisher of the checking process blocks meanwhile.
    """
    other_rmw = "fastrtps" not in (environment.get("RMW_IMPLEMENTATION") or "fastrtps")
    if other_rmw or any(environment.get(name) for name in _USERS_CHOICES):
        return {}
    if environment.get(_RANGE) != "LOCALHOST":
        return {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
    # Jazzy knows only the old name, and later releases warn of it. In doubt, give both.
    distributions = importlib.metadata.distributions(name="ros-kilted-rclpy")
    later = environment.get("ROS_DISTRO", "") > "jazzy" or any(True for _ in distributions)
    names = _PROFILES[1:] if later else _PROFILES
    profile = str(shipped(_OUR_PROFILE))
    return {_RANGE: "SYSTEM_DEFAULT", **dict.fromkeys(names, profile)}
