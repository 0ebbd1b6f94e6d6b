"""`gems up`."""

import argparse
import dataclasses
import importlib
import sys
import time
from typing import Any

from gems_control.cli.common import add_robot_options, command, positive
from gems_control.viewer.address import free_port


def register(commands: Any) -> None:
    parser = command(commands, "up", "start the nodes, one process each, until Ctrl-C", run)
    add = parser.add_argument
    add(
        "--plant",
        choices=("mujoco", "gazebo", "external"),
        default="mujoco",
        help="external starts no simulator, and waits for a reset (default mujoco)",
    )
    add(
        "--mount",
        choices=("gantry", "floor"),
        default="gantry",
        help="how the root is held (default gantry)",
    )
    add(
        "--mechanism",
        metavar="FILE",
        default="",
        help="mechanism file, or the name of a shipped one (default reach, or stand on the floor)",
    )
    add("--safety", metavar="FILE", default="", help="safety file in place of the shipped one")
    add_robot_options(parser)
    add(
        "--scene", metavar="FILE", default="", help="obstacles, battery and noise for the simulator"
    )
    add("--namespace", default="", help="namespace of the nodes and their topics")
    add(
        "--black-box",
        metavar="DIR",
        default="",
        help="where stops are recorded (default ~/.ros/gems_black_box)",
    )
    add("--view", action="store_true", help="also serve the page of gems view")
    add("--lockstep", action="store_true", help="the simulator waits for each command")
    add(
        "--speed",
        type=positive(""),
        default=1.0,
        help="most simulated seconds per real second (default 1)",
    )
    add("--priority", type=int, default=0, metavar="1..99", help="real-time priority of the nodes")
    add("--cpus", default="", metavar="LIST", help="processors for the nodes, such as 2,3")


def run(options: argparse.Namespace) -> int:
    from gems_control.bringup import Setup
    from gems_control.bringup.processes import BAD_INPUT, System
    from gems_control.bringup.transport import keep_discovery_local

    importlib.import_module("rclpy")  # One hint now, rather than a traceback from each node.
    if options.plant != "external":
        keep_discovery_local()
    chosen = {
        f.name: getattr(options, f.name)
        for f in dataclasses.fields(Setup)
        if hasattr(options, f.name)
    }
    with System(Setup(**chosen, view_port=free_port() if options.view else 0)) as system:
        try:
            while system.tend(lambda line: print(f"gems: {line}", file=sys.stderr)):
                time.sleep(0.1)
        except KeyboardInterrupt:
            return 0
    return BAD_INPUT
