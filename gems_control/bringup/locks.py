"""Locks that keep two programs on this host from taking the same role.

Discovery takes a second, so two programs that start together can miss each other in the ROS graph.
A lock is an abstract Unix socket: it has no file, and is free again the moment its owner dies.
"""

import errno
import hashlib
import os
import socket

from gems_description.errors import GemsError

SYSTEM = "a robot"
"""The role of `gems up` and of the launch files."""
SIMULATOR = "a simulator"
"""The role of the simulator node."""
_ELSEWHERE = "end it, or give this one another namespace or ROS_DOMAIN_ID"


def occupied(what: str, namespace: str) -> GemsError:
    """The error for a start in a namespace where `what` runs."""
    return GemsError(f"{what} is already running in namespace {namespace}: {_ELSEWHERE}")


def lock_role(role: str, namespace: str) -> socket.socket:
    """Take a role, such as ``a simulator``, in a namespace of this ROS domain.

    It is held until the returned socket is closed.

    Raises:
        GemsError: If another program holds it.
    """
    return _lock(address_of(role, namespace), occupied(role, namespace))


def address_of(role: str, namespace: str) -> str:
    """Of the socket that `lock_role` binds."""
    domain = (os.environ.get("ROS_DOMAIN_ID") or "0").lstrip("0")
    return _address(f"{role} {domain} {namespace}")


def lock_gazebo() -> socket.socket:
    """Like `lock_role`, for Gazebo's own transport, which knows no ROS domains or namespaces."""
    refusal = GemsError(
        "gazebo.launch.py is already running: end it, "
        "or give this one another GZ_PARTITION and ROS_DOMAIN_ID"
    )
    return _lock(_address(f"gazebo {os.environ.get('GZ_PARTITION', '')}"), refusal)


def _address(name: str) -> str:
    return f"\0gems_control/{hashlib.sha256(name.encode()).hexdigest()}"


def _lock(address: str, refusal: GemsError) -> socket.socket:
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(address)
    except OSError as error:
        lock.close()
        if error.errno == errno.EADDRINUSE:
            raise refusal from None
        raise
    return lock
