"""`gems state`, `stop`, `reset` and `tare`: operating a running robot without `ros2`."""

import argparse
import functools
from typing import Any

from gems_control.cli.common import add_client_options, command, connect

_SERVICES = {
    "stop": "stop the robot, which then holds its pose",
    "reset": "let a waiting or stopped robot run",
    "tare": "take the present torque error as sensor bias",
}


def register(commands: Any) -> None:
    add_client_options(command(commands, "state", "print the gate's state", _state))
    for name, summary in _SERVICES.items():
        add_client_options(command(commands, name, summary, functools.partial(_trigger, name)))


def _state(options: argparse.Namespace) -> int:
    with connect(options) as client:
        print(client.wait("the gate's state; is it running?", lambda: client.gate_state))
    return 0


def _trigger(name: str, options: argparse.Namespace) -> int:
    with connect(options) as client:
        print(client.trigger(f"safety/{name}"))
    return 0
