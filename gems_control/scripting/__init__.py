"""What programs drive a robot with: `connect` to running nodes, or `simulate` in one process."""

from gems_control.scripting.errors import (
    BlockedError,
    CancelledError,
    RefusedError,
    StoppedError,
    TimedOutError,
)
from gems_control.scripting.session import Session
from gems_control.scripting.simulated import SimulatedSession, simulate
from gems_control.scripting.touching import Contact
from gems_description.errors import GemsError, InputError

__all__ = [
    "BlockedError",
    "CancelledError",
    "Contact",
    "GemsError",
    "InputError",
    "RefusedError",
    "Session",
    "SimulatedSession",
    "StoppedError",
    "TimedOutError",
    "connect",
    "simulate",
]


def connect(namespace: str = "", *, timeout: float = 10.0, domain: int | None = None) -> Session:
    """Drive the nodes that are running, whether their robot is simulated or real.

    Args:
        namespace: Of the nodes.
        timeout: The longest wait for an answer from a node, in seconds of wall time.
        domain: The ROS domain, if not that of the environment.

    Raises:
        TimedOutError: If the nodes are not there.
    """
    from gems_control.scripting.connected import RosBackend  # Only this needs ROS.

    return Session(RosBackend(namespace, timeout, domain))
