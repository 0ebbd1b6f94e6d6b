"""A private system with a client on it, for demos, benchmarks and tests."""

import contextlib
import dataclasses
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rclpy.utilities import get_rmw_implementation_identifier

from gems_control.bringup import Setup
from gems_control.bringup.compiling import compile_once
from gems_control.bringup.processes import System
from gems_control.bringup.transport import keep_discovery_local
from gems_control.nodes.client.client import Client
from gems_description.errors import GemsError

FIRST_START = 600.0
"""Seconds allowed for nodes that must compile their kernels on a busy machine."""


@contextlib.contextmanager
def private_session(
    setup: Setup, adjust: Callable[[System], None] | None = None
) -> Iterator[tuple[System, Client]]:
    """Start `setup` where it can meet no other robot. If it fails, the nodes' output is shown."""
    keep_discovery_local()
    compile_once(setup.mount)
    # A namespace of its own keeps commands apart; a domain of its own keeps /clock apart too.
    domain = int(os.environ.get("ROS_DOMAIN_ID") or 1 + os.getpid() % 100)
    with (
        tempfile.TemporaryDirectory(prefix="gems-") as folder,
        (Path(folder) / "output").open("w") as output,
    ):
        private: dict[str, Any] = {
            "namespace": setup.namespace or f"gems_{uuid.uuid4().hex[:8]}",
            "black_box": setup.black_box or os.devnull,
        }
        system = System(
            dataclasses.replace(setup, **private), output, {"ROS_DOMAIN_ID": str(domain)}
        )
        system.hasten(get_rmw_implementation_identifier(), checked=not setup.namespace)
        if adjust:
            adjust(system)
        try:
            with system, Client(system.plan.namespace, 30.0, domain) as client:
                client.on_turn.append(system.check)
                yield system, client
        except (GemsError, AssertionError):
            print((Path(folder) / "output").read_text(), end="", file=sys.stderr)
            raise
