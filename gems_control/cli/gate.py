"""`gems state`, `stop`, `reset`, `tare` and `area`: operating a running robot without `ros2`."""

import argparse
import functools
from typing import Any

from gems_control.bringup.stop_line import ask_for_stop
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
    area = command(commands, "area", "declare whether people are away, so that it may walk", _area)
    area.add_argument("word", choices=("clear", "occupied"))
    add_client_options(area)


def _area(options: argparse.Namespace) -> int:
    with connect(options) as client:
        print(client.declare_clear(options.word == "clear"))
    return 0


def _state(options: argparse.Namespace) -> int:
    with connect(options) as client:
        print(client.wait("the gate's state; is it running?", lambda: client.gate_state))
    return 0


def _trigger(name: str, options: argparse.Namespace) -> int:
    if name == "stop" and (state := ask_for_stop(f"/{options.namespace.strip('/')}")):
        print(state)
        return 0
    with connect(options) as client:
        print(client.trigger(f"safety/{name}"))
    return 0
