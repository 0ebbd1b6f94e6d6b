"""Which nodes start, with which parameters: stated once, for the launch files and for `gems up`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from gems_control.bringup import controllers
from gems_control.bringup.descriptions import describe_robot
from gems_control.bringup.priority import HOW_TO_PERMIT, is_permitted
from gems_control.bringup.process_list import FIRST, LAST, PACKAGE, Plan, Process, checked_namespace
from gems_control.bringup.setups import (
    MOUNTS,
    PLANTS,
    Setup,
    chosen_files,
    default_files,
    find_file,
)
from gems_control.bringup.transport import ON_NETWORK
from gems_description.errors import InputError
from gems_description.files.document import read_document, to_choice
from gems_description.floor import FLOOR_FRAME, floor_placement
from gems_description.identification import unchecked_signs
from gems_description.paths import shipped
from gems_description.ros2_control import is_mock
from gems_description.urdf_reader import parse_urdf, parse_xml

__all__ = [
    "MODULES",
    "MOUNTS",
    "PLANTS",
    "Setup",
    "checked_namespace",
    "default_files",
    "find_file",
    "plan",
]

MODULES = {
    "description": "gems_description.publisher",
    "vmc": "gems_control.nodes.vmc.node",
    "safety": "gems_control.nodes.safety.node",
    "simulator": "gems_control.nodes.simulator.node",
    "grippers": "gems_control.nodes.grippers.node",
    "handover": "gems_control.nodes.controllers.handover",
}
ADAPTED_DESCRIPTION = "gems/robot_description"
"""Where the description goes while ``robot_description`` is the running robot's own."""
_OWN_SIMULATORS = ("mujoco", "gazebo")


def plan(setup: Setup, folder: Path, running_description: str = "") -> Plan:
    """Check a setup, write its generated files into `folder`, and list its processes.

    Args:
        setup: What to start.
        folder: A folder that lasts as long as the processes.
        running_description: The running robot's URDF, if ``setup.needs_running_description``.

    Raises:
        InputError: If the setup or one of its files cannot be used.
    """
    setup = _checked(setup)
    urdf = describe_robot(setup, folder / controllers.CONTROLLERS_FILE, running_description)
    (folder / "robot.urdf").write_text(urdf)
    files = chosen_files(setup, parse_urdf(urdf))
    mock = setup.plant == "ros2_control" and is_mock(parse_xml(urdf))
    simulated = mock or setup.plant not in ("external", "ros2_control")
    if setup.mount == "floor" and not simulated:
        _require_checked_signs(setup, urdf)
    warnings = []
    if setup.priority and setup.plant != "display" and not is_permitted(setup.priority):
        warnings.append(HOW_TO_PERMIT)
        setup = replace(setup, priority=0)
    if mock:
        warnings.append(
            "THIS IS MOCK HARDWARE: no robot is connected, and nothing will move. "
            "For a real one, give hardware_plugin:= or a description with its own plugin"
        )

    nodes = [Process(PACKAGE, "description", {"urdf": str(folder / "robot.urdf")}, restarts=True)]
    if setup.plant != "display":
        nodes += _controller_and_gate(setup, files, folder, simulated)
        if parse_urdf(urdf).grippers:
            parameters = {"node.simulated": setup.plant in _OWN_SIMULATORS}
            nodes.append(Process(PACKAGE, "grippers", parameters, restarts=True))
    around = _views(setup, urdf)
    if setup.plant in _OWN_SIMULATORS:
        nodes.append(_simulator(setup, files, folder))
    elif setup.plant == "ros2_control":
        around += controllers.own_manager(setup, urdf, folder)
    elif setup.plant == "gz_ros2_control":
        around += controllers.gazebo_manager(setup, urdf, folder)
    elif setup.plant == "external":
        moved = [("joint_states", setup.joint_states)]
        if setup.attaches:
            moved.append(("robot_description", ADAPTED_DESCRIPTION))
        nodes = [replace(node, remappings=tuple(moved)) for node in nodes]
        if setup.attaches:
            nodes.append(controllers.attached(setup, urdf, folder))
    if any(process.executable == "handover" for process in (*nodes, *around)):
        gate = next(node for node in nodes if node.executable == "safety")
        gate.parameters["node.needs_handover"] = True
    return Plan(setup.namespace, nodes, around, warnings, simulated)


def _require_checked_signs(setup: Setup, urdf: str) -> None:
    """A standing robot's hip rolls bear too little for the gate to see a sign before it falls."""
    if unchecked := unchecked_signs(setup.identification, parse_urdf(urdf)):
        which = ", ".join(unchecked) if setup.identification else "its joints"
        raise InputError(
            f"a real robot may not run on the floor until the signs of {which} have been checked; "
            "hang it up, run `gems commission`, and start with that file as the identification"
        )


def _checked(setup: Setup) -> Setup:
    """The setup with its plant, mount and namespace in their one spelling."""
    plant = to_choice(setup.plant, "plant", PLANTS)
    mount = to_choice(setup.mount, "mount", MOUNTS)
    if setup.urdf and setup.body:
        raise InputError("give either a URDF or a body file, not both")
    lockstep = setup.lockstep and plant != "gz_ros2_control"
    if plant not in _OWN_SIMULATORS and (lockstep or setup.scene or setup.speed != 1):
        raise InputError(f"lockstep, speed and scene need a simulator, but the plant is '{plant}'")
    if setup.strict_time and setup.lockstep:
        raise InputError(
            "in lockstep the simulator waits, and in strict time it does not: choose one"
        )
    if not 0 <= setup.priority <= 99:
        raise InputError(f"priority must be from 0 to 99, got {setup.priority}")
    if not 0 < setup.speed < math.inf:
        raise InputError(f"speed must be above 0, got {setup.speed:g}")
    parts = setup.joint_states.removeprefix("/").split("/")
    if not all(part.isidentifier() and part.isascii() for part in parts):
        raise InputError(f"joint_states: '{setup.joint_states}' is not the name of a topic")
    if plant != "external" and setup.joint_states != Setup.joint_states:
        raise InputError(f"only an external plant has another topic of states, but it is '{plant}'")
    return replace(
        setup,
        plant=plant,
        mount=mount,
        namespace=checked_namespace(setup.namespace),
        use_sim_time=setup.use_sim_time or setup.lockstep or plant == "gz_ros2_control",
    )


def _loop_parameters(setup: Setup) -> dict[str, Any]:
    return {
        "use_sim_time": setup.use_sim_time,
        "node.priority": setup.priority,
        "node.cpus": setup.cpus,
        "node.mount": setup.mount,
    }


def _patience(setup: Setup) -> float:
    """Seconds for which the host may stall before a simulated robot takes that for a fault."""
    waits = setup.plant in _OWN_SIMULATORS and not (setup.lockstep or setup.strict_time)
    return 2.0 if waits else 0.0


def _controller_and_gate(
    setup: Setup, files: dict[str, str], folder: Path, simulated: bool
) -> list[Process]:
    controller = _loop_parameters(setup) | {
        "mechanism": files["mechanism"],
        "node.tuning_file": str(folder / "tuning.yaml"),
        "node.plugins": setup.plugins,
    }
    gate = _loop_parameters(setup) | {
        "safety": files["safety"],
        "node.auto_start": setup.plant in (*_OWN_SIMULATORS, "gz_ros2_control"),
        "node.lockstep": setup.lockstep,
        "node.patience": _patience(setup),
        "node.attached": setup.attaches,
        "node.restart_marker": str(folder / "gate-started"),
        "node.black_box": setup.black_box and str(Path(setup.black_box).expanduser().resolve()),
    }
    if simulated and setup.plant not in _OWN_SIMULATORS:
        gate["node.deserted"] = True
    if simulated:  # Its motors last no longer than this run.
        gate["node.heat_folder"] = str(folder)
    if setup.plant == "gz_ros2_control":
        gate["tripwire.torque_source"] = "commanded"  # Its effort state is the transmitted torque.
    return [
        Process(PACKAGE, "vmc", controller, restarts=True),
        Process(PACKAGE, "safety", gate, restarts=True, ends=FIRST),
    ]


def _simulator(setup: Setup, files: dict[str, str], folder: Path) -> Process:
    parameters = _loop_parameters(setup) | {
        "engine": setup.plant,
        "scene": files["scene"],
        "node.lockstep": setup.lockstep,
        "node.patience": _patience(setup),
        "node.speed": setup.speed,
    }
    if any("shape" in point for point in read_document(files["safety"]).named("points").values()):
        parameters["safety"] = files["safety"]
    if setup.identification:  # It changes what is known of a robot, not the robot.
        declared = folder / "simulated.urdf"
        unidentified = replace(setup, identification="")
        declared.write_text(describe_robot(unidentified, folder / controllers.CONTROLLERS_FILE))
        parameters["urdf"] = str(declared)
    arguments = (ON_NETWORK,) if setup.network else ()
    return Process(PACKAGE, "simulator", parameters, arguments, restarts=True, ends=LAST)


def _views(setup: Setup, urdf: str) -> list[Process]:
    """The transforms of the links and of the floor, and RViz."""
    clock = {"use_sim_time": setup.use_sim_time}
    # In a namespace each robot keeps its own transforms, as its link names are the same.
    transforms = (("/tf", "tf"), ("/tf_static", "tf_static"))
    views = []
    if not setup.attaches:  # A robot that is up has its own.
        # `description` owns the topic.
        unheard = ("robot_description", "robot_state_publisher/robot_description")
        views.append(
            Process(
                "robot_state_publisher",
                "robot_state_publisher",
                clock | {"robot_description": urdf, "publish_frequency": 60.0},
                remappings=(*transforms, unheard),
            )
        )
    model = parse_urdf(urdf)
    if FLOOR_FRAME not in model.links:
        parent, height = floor_placement(model, standing=setup.mount == "floor")
        placement = ("--frame-id", parent, "--child-frame-id", FLOOR_FRAME, "--z", f"{height:f}")
        views.append(Process("tf2_ros", "static_transform_publisher", {}, placement, transforms))
    if setup.plant == "display":
        views.append(Process("joint_state_publisher_gui", "joint_state_publisher_gui"))
    if setup.rviz:
        configuration = ("-d", str(shipped("config/gems.rviz")))
        views.append(Process("rviz2", "rviz2", clock, configuration, transforms))
    return views
