"""`gems goal`: sending a point or an orientation somewhere, without `ros2`."""

import argparse
import math
import sys
import time
from typing import TYPE_CHECKING, Any

from gems_control.cli.common import add_client_options, command, connect
from gems_description.errors import InputError, unknown
from gems_description.files.quantities import to_si

if TYPE_CHECKING:
    from gems_control.nodes.client.client import Client
    from gems_description.model import Model

_POINTS = ("FramePoint", "CenterOfMass", "Midpoint", "Rail", "VirtualState")


def register(commands: Any) -> None:
    parser = command(commands, "goal", "send a point or an orientation to a goal", _goal)
    parser.add_argument("coordinate", help="such as l_hand")
    parser.add_argument(
        "position",
        nargs=3,
        metavar="XYZ",
        help="a position in metres, or an orientation's rotation vector in radians, or with a unit",
    )
    parser.add_argument(
        "--frame", default="", help="link that it is given in (default: the coordinate's reference)"
    )
    parser.add_argument(
        "--wait", action="store_true", help="until it is reached; exit 1 if it will not be"
    )
    add_client_options(parser)


def _position(words: list[str], model: "Model") -> list[float]:
    position = [to_si(word, "m") for word in words]
    size = sum(
        math.hypot(*joint.origin.xyz) + (joint.kind == "prismatic") * max(map(abs, joint.travel))
        for joint in model.joints.values()
    )
    if (distance := math.hypot(*position)) > size + 1.0:
        raise InputError(
            f"that is {distance:.3g} m away, far out of reach; bare numbers are metres"
        )
    return position


def _quaternion(words: list[str]) -> list[float]:
    rotation = [to_si(word, "rad") for word in words]
    if (angle := math.hypot(*rotation)) > 2 * math.pi:
        raise InputError(f"that is {angle:.3g} rad, over a full turn; bare numbers are radians")
    return [*(part * math.sin(angle / 2) / (angle or 1) for part in rotation), math.cos(angle / 2)]


def _message(client: "Client", options: argparse.Namespace, stamp: int) -> Any:
    from gems_control.nodes.client.client import pose_message
    from gems_description.urdf_reader import parse_urdf

    name = options.coordinate
    parameters = client.parameters("vmc")
    goals = [path.split(".")[1] for path in parameters if path.endswith(".goal")]
    if name not in goals:
        raise InputError(unknown("coordinate with a goal", name, goals))
    model = parse_urdf(client.description())
    if options.frame and options.frame not in (*model.links, "odom"):
        raise InputError(unknown("frame", options.frame, model.links))
    kind = parameters[f"coordinates.{name}.type"]
    if kind == "FrameOrientation":
        return pose_message(options.frame, None, _quaternion(options.position), stamp)
    if kind not in _POINTS:
        raise InputError(
            f"{name} is a {kind}, not a point or an orientation; "
            f"use gems param set coordinates.{name}.goal"
        )
    return pose_message(options.frame, _position(options.position, model), None, stamp)


def _goal(options: argparse.Namespace) -> int:
    from diagnostic_msgs.msg import DiagnosticStatus

    from gems_control.nodes import topics
    from gems_control.nodes.common.endpoints import Inbox

    name = options.coordinate
    stamp = time.time_ns()
    with connect(options) as client:
        message = _message(client, options, stamp)
        if options.wait and client.gate_state.startswith(("waiting", "stopped")):
            raise InputError(f"the gate is {client.gate_state}")
        inbox = Inbox(client.node, DiagnosticStatus, topics.STATUS + name, topics.LATCHED_HISTORY)
        client.wait(f"the status of {name}", inbox.take_decoded)
        client.publish(topics.GOALS + name, message)
        taken = False

        def outcome() -> tuple[str, str] | None:
            nonlocal taken
            for status in iter(inbox.take_decoded, None):
                values = {pair.key: pair.value for pair in status.values}
                if values["stamp"] == str(stamp):
                    taken = True
                    if not (options.wait and status.message == "moving"):
                        return status.message, values["cause"]
                elif taken:
                    return "cancelled", f"{name} was sent another goal"
            return None

        what = f"{name} to arrive" if options.wait else "vmc to take the goal"
        state, cause = client.wait(what, outcome)
    if state == "refused":
        raise InputError(cause)
    if cause:
        print(f"gems: {state}: {cause}", file=sys.stderr)
    return 1 if cause else 0
