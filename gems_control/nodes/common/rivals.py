"""Refusing to start where another robot is, before anything is published.

Two plants on the same topics take each other's torques, and a simulated state would be answered
with a torque to the real drives.
"""

import os
import socket
import sys
import time
from typing import TYPE_CHECKING, Any

from sensor_msgs.msg import JointState

from gems_control.bringup.locks import SIMULATOR, lock_role, occupied
from gems_control.bringup.transport import ON_NETWORK, keep_discovery_local
from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox

if TYPE_CHECKING:
    from gems_control.nodes.common.loop import LoopNode

# Fast DDS announces a newcomer before that listens, so on one host the reply is often lost. The
# newcomer then learns of the others from their regular announcements.
_ANNOUNCEMENT_PERIOD = 3.0  # s
_MATCHING_TIME = (0.3, 3.0)  # s more, on a quiet machine and at the most


def discovery_time() -> float:
    """Seconds after which a new node is taken to have found all the others. Load delays that."""
    quiet, longest = _MATCHING_TIME
    tasks_per_processor = os.getloadavg()[0] / len(os.sched_getaffinity(0))
    return _ANNOUNCEMENT_PERIOD + min(quiet * max(tasks_per_processor, 1.0), longest)


def confine_simulator() -> None:
    """Keep this process on its host, unless it was given ``--network``. Call it before ROS starts."""
    for warning in [] if ON_NETWORK in sys.argv else keep_discovery_local():
        print(f"simulator: {warning}", file=sys.stderr)


def claim_plant(node: Any, checked: bool = False) -> socket.socket:
    """Make `node` the one plant of its namespace, for as long as the returned lock is kept.

    It listens for another robot first, unless whoever started it has `checked` for one.

    Raises:
        GemsError: If there is a simulator, a controller manager or another source of states.
    """
    lock = lock_role(SIMULATOR, node.get_namespace())
    if checked:
        return lock
    states = Inbox(node, JointState, topics.STATES)
    time.sleep(discovery_time())
    refuse_manager(node)
    refuse_states(node, states)
    node.destroy_subscription(states.subscription)
    return lock


def end_if_manager_appears(node: "LoopNode") -> None:
    """End a simulator, as one that cannot start, once a controller manager joins its namespace."""

    def look() -> None:
        if _has_node(node, "controller_manager"):
            node.refusal = occupied("a controller manager", node.get_namespace())
            node.closing = True

    node.chores.append(look)


def refuse_manager(node: Any) -> None:
    """Raise `GemsError` if `node` has discovered a controller manager in its namespace."""
    namespace = node.get_namespace()
    # By name too, as its services appear only once its hardware has loaded.
    if _has_node(node, "controller_manager") or any(
        "controller_manager_msgs/srv/SwitchController" in types
        and (service.rsplit("/", 2)[0] or "/") == namespace
        for service, types in node.get_service_names_and_types()
    ):
        raise occupied("a controller manager", namespace)


def refuse_states(node: Any, states: Inbox) -> None:
    """Raise `GemsError` if a state has come. A dead publisher may be listed, but sends none."""
    if states.take():
        raise occupied(f"a robot that publishes {topics.STATES}", node.get_namespace())


def refuse_gate(node: Any) -> None:
    """Raise `GemsError` if `node` has discovered a gate in its namespace."""
    if _has_node(node, "safety"):
        raise occupied("a gate", node.get_namespace())


def _has_node(node: Any, name: str) -> bool:
    return (name, node.get_namespace()) in node.get_node_names_and_namespaces()
