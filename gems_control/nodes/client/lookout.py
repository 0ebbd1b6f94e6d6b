"""Listening for another robot before a start. It takes seconds, so this imports little."""

import contextlib
import time
from collections.abc import Callable, Iterator

from sensor_msgs.msg import JointState

from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.common import rivals
from gems_control.nodes.common.endpoints import Inbox

Verdict = Callable[[bool, bool], None]
"""Takes whether the start brings its own plant, and whether that is simulated."""


@contextlib.contextmanager
def lookout(namespace: str) -> Iterator[Verdict]:
    """Listen from now on. The verdict waits out the time, and raises `GemsError` for a rival."""
    with Client(namespace) as client:
        states = Inbox(client.node, JointState, topics.STATES)
        discovered = time.monotonic() + rivals.discovery_time()

        def verdict(brings_plant: bool, simulated: bool) -> None:
            time.sleep(max(discovered - time.monotonic(), 0.0))
            if brings_plant:
                rivals.refuse_manager(client.node)
            rivals.refuse_gate(client.node)
            # Beside real hardware, a gripper's driver may publish states too.
            if simulated:
                rivals.refuse_states(client.node, states)

        yield verdict
