"""`gems up`."""

import argparse
import dataclasses
import importlib.util
import sys
import time
from typing import TYPE_CHECKING, Any

from gems_control.bringup.installation import check_ros_release
from gems_control.bringup.process_list import BAD_INPUT, checked_namespace
from gems_control.cli.common import add_robot_options, command, positive
from gems_control.viewer.address import free_port

if TYPE_CHECKING:
    from gems_control.bringup.processes import System
    from gems_control.nodes.client.lookout import Verdict


def register(commands: Any) -> None:
    parser = command(commands, "up", "start the nodes, one process each, until Ctrl-C", run)
    add = parser.add_argument
    add(
        "--plant",
        choices=("mujoco", "gazebo", "external"),
        default="mujoco",
        help="external starts no simulator, and with --robot attaches to a robot that is up (default mujoco)",
    )
    add(
        "--mount",
        choices=("gantry", "floor"),
        help="how the root is held (default: floor for a mechanism with a stance or a gait, else gantry)",
    )
    add(
        "--mechanism",
        metavar="FILE",
        default="",
        help="mechanism file, or the name of a shipped one (default reach, or stand on the floor)",
    )
    add(
        "--plugins",
        metavar="LIST",
        default="",
        help="more folders, files or modules, with commas between, whose plugins may be loaded live",
    )
    add("--safety", metavar="FILE", default="", help="safety file in place of the shipped one")
    add_robot_options(parser)
    add("--scene", metavar="FILE", default="", help="a scene file, or a shipped scene's name")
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
    add(
        "--strict-time",
        action="store_true",
        help="the simulator never waits for a late command, as a real robot would not",
    )
    add(
        "--priority",
        type=int,
        metavar="0..99",
        help="real-time priority of the nodes; 0 for none (default 45, or none in lockstep)",
    )
    add("--cpus", default="", metavar="LIST", help="processors for the nodes, such as 2,3")
    add(
        "--joint-states",
        metavar="TOPIC",
        default="joint_states",
        help="where an external plant publishes its states at their full rate",
    )
    add("--network", action="store_true", help="let other hosts see a simulated robot")


def _say(line: str) -> None:
    print(f"gems: {line}", file=sys.stderr)


def run(options: argparse.Namespace) -> int:
    check_ros_release()
    from gems_control.bringup.locks import SYSTEM, lock_role
    from gems_control.bringup.transport import keep_discovery_local
    from gems_control.nodes.client.lookout import lookout

    namespace = checked_namespace(options.namespace)
    confined = options.plant != "external" and not options.network
    warnings = keep_discovery_local() if confined else []
    with lock_role(SYSTEM, namespace):
        with lookout(namespace) as verdict:
            system = _prepared(options, verdict, warnings)
        for warning in warnings:
            _say(f"warning: {warning}")
        with system:
            try:
                while system.restart_dead_nodes(_say):
                    time.sleep(0.1)
            except KeyboardInterrupt:
                return 0
    return BAD_INPUT


def _prepared(options: argparse.Namespace, verdict: "Verdict", warnings: list[str]) -> "System":
    """The checked system, whose nodes are held after their imports. It adds to the `warnings`."""
    from rclpy.utilities import get_rmw_implementation_identifier

    from gems_control.bringup import Setup
    from gems_control.bringup.priority import usual_priority
    from gems_control.bringup.processes import System
    from gems_control.bringup.setups import mount_of_mechanism
    from gems_control.nodes.client.preflight import preflight, running_description

    chosen = {
        f.name: getattr(options, f.name)
        for f in dataclasses.fields(Setup)
        if hasattr(options, f.name)
    }
    if options.priority is None:
        chosen["priority"] = usual_priority(options.lockstep)
    setup = Setup(**chosen, view_port=free_port() if options.view else 0)
    setup = dataclasses.replace(setup, mount=options.mount or mount_of_mechanism(setup))
    system = System(setup, running_description=running_description(setup))
    system.hasten(get_rmw_implementation_identifier(), checked=True)
    try:
        preflight(setup, system.plan, verdict, system.start_held)
    except BaseException:
        system.close()
        raise
    warnings += system.plan.warnings
    if setup.attaches and not importlib.util.find_spec("controller_manager_msgs"):
        del system.commands["handover"]
        warnings.append(
            "this ROS has no controller_manager_msgs, so nothing switches the "
            "controllers, and NOTHING HANDS THE ROBOT BACK if the gate dies"
        )
    return system
