"""The processes around a controller manager: our own, Gazebo's, or that of a robot that is up."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from gems_control.bringup.process_list import FIRST, LAST, PACKAGE, Process
from gems_control.bringup.setups import Setup
from gems_description import gazebo
from gems_description.errors import InputError
from gems_description.feet import standing_height
from gems_description.generate import check_effort_interfaces
from gems_description.model import Array, Model
from gems_description.ros2_control import (
    HEARTBEAT_CONTROLLER,
    controllers,
    controllers_file,
    has_heartbeat,
    holding_controller,
    joints_with_command,
    resting_controllers,
)
from gems_description.urdf_reader import parse_urdf, parse_xml

CONTROLLERS_FILE = "controllers.yaml"
MANAGER_TIMEOUT = 120  # s for a manager of our own to load its hardware
_MANAGER = "controller_manager"
_HOLDER_LAG = 1.5  # periods from a reading to the torque of a controller inside the manager


def own_manager(setup: Setup, urdf: str, folder: Path) -> list[Process]:
    """`ros2_control_node` with its controllers. Without a heartbeat, one of them holds the robot."""
    check_effort_interfaces(urdf, setup.urdf or setup.robot)
    model = parse_urdf(urdf)
    robot = parse_xml(urdf)
    plant = model.plant
    heartbeat = has_heartbeat(robot) and plant.heartbeat
    by_name = controllers(model, heartbeat=heartbeat, sensors=setup.mount == "floor")
    holder = "" if heartbeat else plant.holding_controller or "holding_controller"
    if holder:
        takes_positions = joints_with_command(robot, "position")
        by_position = all(joint.name in takes_positions for joint in model.actuated)
        by_name[holder] = holding_controller(model, None if by_position else _holding_gains(model))
    path = _write(folder, controllers_file(by_name, plant.rate))

    ours = [plant.controller, *plant.servo.values()]
    later = {*ours, *resting_controllers(plant).values()}
    at_once = [name for name in by_name if name not in later]
    at_once.sort(key=lambda name: name != HEARTBEAT_CONTROLLER)
    ordinary = {} if setup.priority else {"thread_priority": 0, "lock_memory": False}
    processes = [
        Process(
            _MANAGER,
            "ros2_control_node",
            {"use_sim_time": setup.use_sim_time, **ordinary},
            parameter_files=(path,),
            needed_for="keep the controller manager running",
            ends=LAST,
        ),
        _spawner(at_once, path),
    ]
    if plant.servo or holder:
        return [*processes, _handover(setup, ours, folder, awaited=holder)]
    # Active without a command, the joints would be limp. This waits for the gate's first.
    activate = Process(
        PACKAGE,
        "activate_effort",
        {"controller": plant.controller, "controllers_file": path},
        needed_for=f"activate {plant.controller}",
    )
    return [*processes, activate]


def _holding_gains(model: Model) -> tuple[Array, Array]:
    # Not at the top, where Pinocchio and Numba would delay every start.
    from gems_control.dynamics.robot import Robot
    from gems_control.hold.joints import joint_gains

    peak = np.array([joint.effort for joint in model.actuated])
    return joint_gains(Robot(model), peak, _HOLDER_LAG * model.plant.period)


def gazebo_manager(setup: Setup, urdf: str, folder: Path) -> list[Process]:
    """What puts the robot into a paused Gazebo, and steps it."""
    model = parse_urdf(urdf)
    if model.plant.servo:
        raise InputError(
            "plant.command: Gazebo's joints take an effort alone; simulate it in MuJoCo"
        )
    standing = setup.mount == "floor"
    by_name = controllers(model, heartbeat=False, sensors=standing)
    path = _write(folder, controllers_file(by_name, model.plant.rate))
    name = setup.namespace.strip("/").replace("/", "_") or model.name
    height = standing_height(model) if standing else model.gantry_height
    bridged = [f"{gazebo.WORLD_CONTROL}@ros_gz_interfaces/srv/ControlWorld"]
    if not setup.lockstep:
        bridged.append("/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock")
    stepper = {
        "controller": model.plant.controller,
        "broadcasters": [name for name in by_name if name != model.plant.controller],
        "controllers_file": path,
        "steps_per_state": gazebo.steps_per_state(model.plant.rate),
        "lockstep": setup.lockstep,
        "node.priority": setup.priority,
    }
    return [
        Process(
            "ros_gz_sim",
            "create",
            arguments=("-topic", "robot_description", "-name", name, "-z", f"{height:g}"),
            needed_for="spawn the robot in Gazebo",
        ),
        Process(
            "ros_gz_bridge",
            "parameter_bridge",
            arguments=tuple(bridged),
            needed_for="keep the bridge to Gazebo running",
            ends=LAST,
        ),
        Process(
            PACKAGE,
            "gazebo_stepper",
            stepper,
            needed_for="run the controllers in Gazebo",
            ends=LAST,
        ),
    ]


def attached(setup: Setup, urdf: str, folder: Path) -> Process:
    """The node that loads our controllers into a running manager, takes over, and hands back."""
    model = parse_urdf(urdf)
    heartbeat = has_heartbeat(parse_xml(urdf)) and model.plant.heartbeat
    by_name = controllers(model, heartbeat=heartbeat, sensors=False)
    del by_name["joint_state_broadcaster"]
    _write(folder, controllers_file(by_name, model.plant.rate))
    resting = resting_controllers(model.plant).values()
    return _handover(setup, [name for name in by_name if name not in resting], folder)


def _handover(setup: Setup, ours: list[str], folder: Path, awaited: str = "") -> Process:
    parameters = {
        "use_sim_time": setup.use_sim_time,
        "controllers": ours,
        "controllers_file": str(folder / CONTROLLERS_FILE),
        "urdf": str(folder / "robot.urdf"),
        "awaited": awaited,
        "memory": str(folder / "handover.json"),
        "node.priority": setup.priority,
    }
    return Process(PACKAGE, "handover", parameters, restarts=True, ends=FIRST)


def _spawner(names: list[str], path: str) -> Process:
    """Only one is started, as two share a lock, and one gives up if the manager is late."""
    # A manager whose hardware does not load stays up without its services.
    patience = ("--controller-manager-timeout", str(MANAGER_TIMEOUT))
    return Process(
        _MANAGER,
        "spawner",
        arguments=(*names, "--param-file", path, *patience),
        needed_for=f"start {', '.join(names)}",
    )


def _write(folder: Path, contents: dict[str, Any]) -> str:
    path = folder / CONTROLLERS_FILE
    # Through JSON, or a list that two controllers share becomes an alias, which ROS cannot read.
    path.write_text(yaml.safe_dump(json.loads(json.dumps(contents)), sort_keys=False))
    return str(path)
