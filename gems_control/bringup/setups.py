"""What a user chooses to start, and the files that the choice stands for."""

from dataclasses import dataclass
from pathlib import Path

from gems_description.errors import InputError
from gems_description.files.document import read_document
from gems_description.model import Model
from gems_description.paths import shipped
from gems_description.robot_file import RobotFile
from gems_description.ros2_control import Hardware

PLANTS = ("mujoco", "gazebo", "external", "ros2_control", "gz_ros2_control", "display")
"""The first three need no ROS installation. ``display`` has sliders in place of a plant."""
MOUNTS = ("gantry", "floor")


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
    robot: str = ""
    network: bool = False
    joint_states: str = "joint_states"
    gui: bool = True
    strict_time: bool = False
    plugins: str = ""

    @property
    def attaches(self) -> bool:
        """Whether the nodes join a robot that its own launch file has brought up."""
        return self.plant == "external" and bool(self.robot)

    @property
    def needs_running_description(self) -> bool:
        """Whether no file describes the robot, so that its ``robot_description`` must."""
        return self.attaches and not (self.urdf or self.body or RobotFile.read(self.robot).urdf)


def chosen_files(setup: Setup, model: Model) -> dict[str, str]:
    """The paths of the ``mechanism``, ``safety`` and ``scene`` files, the last perhaps empty.

    A file that was not chosen is the one beside the robot file, or else a shipped one.
    """
    files = default_files(model, setup.mount) | {"scene": ""}
    beside = files_beside(setup.robot, setup.mount)
    for key in files:
        if given := getattr(setup, key) or beside.get(key):
            files[key] = str(find_file(given, key))
    return files


def mount_of_mechanism(setup: Setup) -> str:
    """``floor`` if the setup's mechanism has a ``stance`` or a ``gait``, else ``gantry``."""
    given = setup.mechanism or _beside_robot_file(setup.robot, "mechanism")
    stands = given and {"stance", "gait"} & read_document(find_file(given, "mechanism")).data.keys()
    return "floor" if stands else "gantry"


def files_beside(robot: str, mount: str) -> dict[str, str]:
    """The ``mechanism`` and ``safety`` files that go with a robot file; empty where there is none."""
    hanging = _beside_robot_file(robot, "hanging") if mount == "gantry" else ""
    return {
        "mechanism": hanging or _beside_robot_file(robot, "mechanism"),
        "safety": _beside_robot_file(robot, "safety"),
    }


def _beside_robot_file(robot: str, stem: str) -> str:
    """The path of the file of that stem in a robot file's folder, or empty if there is none.

    For a symbolic link, that is its target's folder, or else its own.
    """
    given = Path(robot).expanduser().absolute()
    for folder in (given.resolve().parent, given.parent) if robot else ():
        for file in (folder / f"{stem}.yaml", folder / f"{stem}.yml"):
            if file.is_file() and file.resolve() != given.resolve():
                return str(file)
    return ""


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
    """A user's file, or a shipped mechanism or scene by its name, such as ``hand_guiding``."""
    path = Path(given).expanduser()
    if path.is_file():
        return path.resolve()
    names = (
        {file.stem: file for file in sorted(shipped(f"config/{what}s").glob("*.yaml"))}
        if what in ("mechanism", "scene")
        else {}
    )
    if given in names:
        return names[given]
    if path.exists():
        return path.resolve()
    raise InputError(
        f"{given}: no such {what} file" + (f". Shipped: {', '.join(names)}" if names else "")
    )
