"""`gems state`, `stop`, `reset`, `tare` and `goal`: operating a running robot without `ros2`."""

import argparse
import functools
import math
import time
from typing import Any

from gems_control.cli.common import add_client_options, command, connect
from gems_description.files.quantities import to_si

_SERVICES = {
    "stop": "stop the robot, which then holds its pose",
    "reset": "let a waiting or stopped robot run",
    "tare": "take the present torque error as sensor bias",
}


def register(commands: Any) -> None:
    add_client_options(command(commands, "state", "print the gate's state", _state))
    for name, summary in _SERVICES.items():
        add_client_options(command(commands, name, summary, functools.partial(_trigger, name)))
    parser = command(commands, "goal", "send a point of the mechanism to a position", _goal)
    parser.add_argument("coordinate", help="such as l_hand")
    parser.add_argument("position", nargs=3, metavar="XYZ", help="in metres, or with a unit")
    parser.add_argument(
        "--frame", default="", help="link that the position is given in (default: the root)"
    )
    add_client_options(parser)


def _state(options: argparse.Namespace) -> int:
    with connect(options) as client:
        print(client.wait("the gate's state; is it running?", lambda: client.gate_state))
    return 0


def _trigger(name: str, options: argparse.Namespace) -> int:
    with connect(options) as client:
        print(client.trigger(f"safety/{name}"))
    return 0


def _goal(options: argparse.Namespace) -> int:
    from gems_description.errors import InputError, unknown
    from gems_description.urdf_reader import parse_urdf

    position = [to_si(value, "m") for value in options.position]
    with connect(options) as client:
        goals = [name.split(".")[1] for name in client.parameters("vmc") if name.endswith(".goal")]
        if options.coordinate not in goals:
            raise InputError(unknown("coordinate with a goal", options.coordinate, goals))
        model = parse_urdf(client.description())
        if options.frame and options.frame not in (*model.links, "odom"):
            raise InputError(unknown("frame", options.frame, model.links))
        size = sum(
            math.hypot(*joint.origin.xyz)
            + (joint.kind == "prismatic") * max(map(abs, joint.travel))
            for joint in model.joints.values()
        )
        if (distance := math.hypot(*position)) > size + 1.0:
            raise InputError(
                f"that is {distance:.3g} m away, far out of reach; bare numbers are metres"
            )
        client.send_goal(options.coordinate, position, options.frame)
        time.sleep(0.3)  # A publisher that goes at once may take its message with it.
    return 0
