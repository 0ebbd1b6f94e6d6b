"""Which nodes start, with which parameters: stated once, for the launch files and for `gems up`."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from gems_description import gazebo
from gems_description.errors import InputError
from gems_description.feet import standing_height
from gems_description.files.document import to_choice
from gems_description.generate import check_effort_interfaces, generate_urdf, load_urdf
from gems_description.identification import identified
from gems_description.model import Model
from gems_description.paths import shipped
from gems_description.ros2_control import (
    EFFORT_CONTROLLER,
    HEARTBEAT_CONTROLLER,
    Hardware,
    controllers,
    controllers_file,
)
from gems_description.urdf_reader import parse_urdf, parse_xml

PACKAGE = "gems_control"
PLANTS = ("mujoco", "gazebo", "external", "ros2_control", "gz_ros2_control", "display")
"""The first three need no ROS installation. ``display`` has sliders in place of a plant."""
MOUNTS = ("gantry", "floor")
MODULES = {
    "description": "gems_description.publisher",
    "vmc": "gems_control.nodes.vmc",
    "safety": "gems_control.nodes.safety",
    "simulator": "gems_control.nodes.simulator",
}


@dataclass(frozen=True)
class Setup:
    """What a user chooses. An empty path means the shipped file."""

    plant: str = "mujoco"
    mount: str = "gantry"
    mechanism: str = ""
    safety: str = ""
    urdf: str = ""
    body: str = ""
    identification: str = ""
    scene: str = ""
    namespace: str = ""
    black_box: str = ""
    lockstep: bool = False
    speed: float = 1.0
    use_sim_time: bool = False
    priority: int = 0
    cpus: str = ""
    rviz: bool = False
    view_port: int = 0
    hardware: Hardware | None = None


@dataclass(frozen=True)
class Process:
    """One executable of one ROS package."""

    package: str
    executable: str
    parameters: dict[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    remappings: tuple[tuple[str, str], ...] = ()
    parameter_files: tuple[str, ...] = ()
    restarts: bool = False


@dataclass(frozen=True)
class Plan:
    """`nodes` are this package's. `around` need a ROS installation, and only launch files start them."""

    namespace: str
    nodes: list[Process]
    around: list[Process]
    warnings: list[str]


def plan(setup: Setup, folder: Path) -> Plan:
    """Check a setup, write its generated files into `folder`, and list its processes."""
    plant = to_choice(setup.plant, "plant", PLANTS)
    setup = replace(setup, mount=to_choice(setup.mount, "mount", MOUNTS))
    if setup.urdf and setup.body:
        raise InputError("give either a URDF or a body file, not both")
    namespace = checked_namespace(setup.namespace)
    urdf = _description(setup, plant, namespace, folder)
    (folder / "robot.urdf").write_text(urdf)
    files = {"scene": ""} | default_files(parse_urdf(urdf), setup.mount)
    files |= {key: str(find_file(getattr(setup, key), key)) for key in files if getattr(setup, key)}
    own_simulator = plant in ("mujoco", "gazebo")
    if not own_simulator and (setup.lockstep or setup.scene or setup.speed != 1):
        raise InputError(f"lockstep, speed and scene need a simulator, but the plant is '{plant}'")
    if not 0 < setup.speed < math.inf:
        raise InputError(f"speed must be above 0, got {setup.speed:g}")
    clock = {"use_sim_time": setup.use_sim_time or setup.lockstep or plant == "gz_ros2_control"}
    common = clock | {
        "node.priority": setup.priority,
        "node.cpus": setup.cpus,
        "node.mount": setup.mount,
    }
    gate = common | {
        "safety": files["safety"],
        "node.auto_start": own_simulator or plant == "gz_ros2_control",
        "node.lockstep": setup.lockstep,
        "node.witness": str(folder / "gate-started"),
        "node.black_box": setup.black_box and str(Path(setup.black_box).expanduser().resolve()),
    }
    if plant == "gz_ros2_control":
        gate["tripwire.torque_source"] = "commanded"  # Its effort state is the transmitted torque.
    nodes = [Process(PACKAGE, "description", {"urdf": str(folder / "robot.urdf")}, restarts=True)]
    if plant != "display":
        nodes.append(
            Process(PACKAGE, "vmc", common | {"mechanism": files["mechanism"]}, restarts=True)
        )
        nodes.append(Process(PACKAGE, "safety", gate, restarts=True))
    if own_simulator:
        simulator = {
            "engine": plant,
            "scene": files["scene"],
            "node.lockstep": setup.lockstep,
            "node.speed": setup.speed,
        }
        if setup.identification:  # It changes what is known of a robot, not the robot.
            declared = _description(replace(setup, identification=""), plant, namespace, folder)
            (folder / "simulated.urdf").write_text(declared)
            simulator["urdf"] = str(folder / "simulated.urdf")
        nodes.append(Process(PACKAGE, "simulator", common | simulator, restarts=True))
    around, warnings = _views(setup, plant, urdf, clock), list[str]()
    if plant in ("ros2_control", "gz_ros2_control"):
        around += _control(setup, plant, urdf, folder, clock, warnings)
    return Plan(namespace, nodes, around, warnings)


def default_files(model: Model, mount: str = "gantry") -> dict[str, str]:
    """The shipped mechanism and safety file. GEMs' own name its links, which another robot lacks."""
    names = {
        "mechanism": f"mechanisms/{'stand' if mount == 'floor' else 'reach'}.yaml",
        "safety": "safety.yaml",
    }
    if not {"l_hand", "r_hand", "spine_lumbar"} <= model.links.keys():
        names = {"mechanism": "mechanisms/weightless.yaml", "safety": "any_robot_safety.yaml"}
    return {key: str(shipped(f"config/{name}")) for key, name in names.items()}


def find_file(given: str, what: str) -> Path:
    """A user's file, or a shipped mechanism by its name, such as ``hand_guiding``."""
    path = Path(given).expanduser()
    if path.exists():
        return path.resolve()
    names = (
        {file.stem: file for file in sorted(shipped("config/mechanisms").glob("*.yaml"))}
        if what == "mechanism"
        else {}
    )
    if given in names:
        return names[given]
    raise InputError(
        f"{given}: no such {what} file" + (f". Shipped: {', '.join(names)}" if names else "")
    )


def checked_namespace(given: str) -> str:
    namespace = given.strip("/")
    if namespace and not all(
        part.isidentifier() and part.isascii() for part in namespace.split("/")
    ):
        raise InputError(
            f"namespace '{given}': use letters, digits and underscores, and no digit first"
        )
    return f"/{namespace}"


def _description(setup: Setup, plant: str, namespace: str, folder: Path) -> str:
    hardware = (
        Hardware(gazebo.HARDWARE_PLUGIN, heartbeat=False)
        if plant == "gz_ros2_control"
        else setup.hardware
    )
    urdf = (
        load_urdf(setup.urdf, hardware) if setup.urdf else generate_urdf(setup.body, None, hardware)
    )
    urdf = identified(urdf, setup.identification)
    if plant in ("gazebo", "gz_ros2_control"):
        manager = (
            (str(folder / "controllers.yaml"), namespace) if plant == "gz_ros2_control" else None
        )
        urdf = gazebo.for_gazebo(urdf, manager, standing=setup.mount == "floor")
    return urdf


def _views(setup: Setup, plant: str, urdf: str, clock: dict[str, Any]) -> list[Process]:
    # In a namespace each robot keeps its own transforms, as its link names are the same.
    transforms = (("/tf", "tf"), ("/tf_static", "tf_static"))
    unheard = (
        "robot_description",
        "robot_state_publisher/robot_description",
    )  # `description` owns the topic.
    parameters = clock | {"robot_description": urdf, "publish_frequency": 60.0}
    views = [
        Process(
            "robot_state_publisher",
            "robot_state_publisher",
            parameters,
            remappings=(*transforms, unheard),
        )
    ]
    if plant == "display":
        views.append(Process("joint_state_publisher_gui", "joint_state_publisher_gui"))
    if setup.rviz:
        arguments = (
            "-d",
            str(shipped("config/gems.rviz")),
            "-f",
            "odom" if setup.mount == "floor" else parse_urdf(urdf).root,
        )
        views.append(Process("rviz2", "rviz2", clock, arguments, transforms))
    return views


def _control(
    setup: Setup, plant: str, urdf: str, folder: Path, clock: dict[str, Any], warnings: list[str]
) -> list[Process]:
    check_effort_interfaces(urdf, setup.urdf)
    model, path = parse_urdf(urdf), str(folder / "controllers.yaml")
    heartbeat = parse_xml(urdf).find("ros2_control/gpio[@name='heartbeat']") is not None
    if not heartbeat and plant == "ros2_control":
        warnings.append(
            "no heartbeat: if the gate dies, the drives repeat its last torque for ever"
        )
    by_name = controllers(model, heartbeat=heartbeat, sensors=setup.mount == "floor")
    Path(path).write_text(yaml.safe_dump(controllers_file(by_name), sort_keys=False))
    at_once = [name for name in by_name if name != EFFORT_CONTROLLER]
    at_once.sort(key=lambda name: name != HEARTBEAT_CONTROLLER)
    if plant == "ros2_control":
        processes = [
            Process("controller_manager", "ros2_control_node", clock, parameter_files=(path,))
        ]
    else:
        height = standing_height(model) if setup.mount == "floor" else model.gantry_height
        spawn = (
            "-topic",
            "robot_description",
            "-name",
            setup.namespace.strip("/").replace("/", "_") or model.name,
            "-z",
            f"{height:g}",
        )
        processes = [
            Process("ros_gz_sim", "create", arguments=spawn),
            Process(
                "ros_gz_bridge",
                "parameter_bridge",
                arguments=("/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock",),
            ),
        ]
    return [
        *processes,
        Process("controller_manager", "spawner", arguments=(*at_once, "--param-file", path)),
        # Active without a command, the joints would be limp. This waits for the gate's first.
        Process(
            "controller_manager",
            "spawner",
            arguments=(EFFORT_CONTROLLER, "--inactive", "--param-file", path),
        ),
        Process(PACKAGE, "activate_effort"),
    ]
