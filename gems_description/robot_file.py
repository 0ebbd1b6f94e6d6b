"""The robot file: all that is particular to a robot, laid over its unedited description."""

import dataclasses
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from pathlib import Path

from gems_description.adaptation import SECTIONS, adapt
from gems_description.body import load_body
from gems_description.errors import InputError
from gems_description.extension import add_extension
from gems_description.files.document import Section, read_document
from gems_description.packages import Packages, locate_meshes
from gems_description.plant import PlantSettings, read_plant
from gems_description.urdf_reader import parse_urdf, parse_xml
from gems_description.urdf_writer import to_element, to_text
from gems_description.xacro_reader import read_urdf_text


@dataclass(frozen=True)
class RobotFile:
    """A robot file, as far as it can be read without the description. The default is an empty one.

    Attributes:
        urdf: The URDF or xacro file, if it names one.
        xacro: Arguments for xacro.
        packages: Folders in which ``$(find)`` and ``package://`` look first.
        plant: Its ``plant`` section, with defaults for what is left out.
        document: The whole file.
    """

    urdf: Path | None = None
    xacro: dict[str, str] = field(default_factory=dict)
    packages: tuple[Path, ...] = ()
    plant: PlantSettings = field(default_factory=PlantSettings)
    document: Section = field(default_factory=lambda: Section({}))

    @classmethod
    def read(cls, path: str | Path) -> "RobotFile":
        """Read a robot file. Paths in it are relative to the file."""
        path = Path(path).expanduser()
        if path.suffix in (".urdf", ".xacro"):
            raise InputError(f"{path}: this is a description, not a robot file; give it as --urdf")
        return cls.from_document(read_document(path), path.parent)

    @classmethod
    def from_document(cls, document: Section, folder: Path) -> "RobotFile":
        """Read the contents of a robot file that lies in `folder`."""
        document.allow("urdf", "xacro", "packages", *SECTIONS)
        names = document.names("packages") if "packages" in document else []
        packages = tuple((folder / Path(name).expanduser()).resolve() for name in names)
        for package in packages:
            if not package.is_dir():
                raise document.error("packages", f"{package} is not a folder")
        arguments = document.section("xacro")
        for name, value in arguments.data.items():
            if isinstance(value, list | dict):
                raise arguments.error(name, "expected one value; put a list in quotes")
        return cls(
            urdf=_description_path(document, folder, packages) if "urdf" in document else None,
            xacro={name: str(value or "") for name, value in arguments.data.items()},
            packages=packages,
            plant=dataclasses.replace(PlantSettings(), **read_plant(document.section("plant"))),
            document=document,
        )


def adapted_urdf(
    robot: str | Path | RobotFile | None = None,
    *,
    urdf: str | Path | None = None,
    body: str | Path | None = None,
    text: str | None = None,
) -> str:
    """A description with a robot file laid over it, as a URDF text that needs nothing else.

    The description is the first there is of: `urdf`, `body`, the robot file's own ``urdf``, `text`,
    and GEMs. Its ``<ros2_control>`` blocks stay, and none is added. Adapting twice changes nothing.

    Args:
        robot: The robot file, if any.
        urdf: A URDF or xacro file.
        body: A body file.
        text: A URDF, as it comes from ``robot_description`` or a recording.

    Raises:
        InputError: If a file cannot be read, or the robot that results cannot be controlled.
    """
    if not isinstance(robot, RobotFile):
        robot = RobotFile.read(robot) if robot else RobotFile()
    path = Path(urdf).expanduser() if urdf else None if body else robot.urdf
    packages = Packages(robot.packages, path)
    if path:
        source = str(path)
        element = parse_xml(read_urdf_text(path, robot.xacro, packages), source)
    elif text and not body:
        source = "robot_description"
        element = parse_xml(text, source)
    else:
        source = str(body or "GEMs")
        element = _from_body(body)
    try:
        adapt(element, robot.document)
    except InputError as error:
        if path or body or text:
            raise
        raise InputError(f"{error} (with no 'urdf' key and no --urdf, the robot is GEMs)") from None
    locate_meshes(element, packages)
    adapted = to_text(element)
    parse_urdf(adapted, source)  # So that a fault is reported with the name of its file.
    return adapted


def _description_path(document: Section, folder: Path, folders: tuple[Path, ...]) -> Path:
    given = document.text("urdf")
    if not given.startswith("package://"):
        return folder / Path(given).expanduser()
    if path := Packages(folders).file_of(given):
        return path
    raise document.error(
        "urdf", f"{given} was not found; source its workspace, or add 'packages: [FOLDER]'"
    )


def _from_body(body: str | Path | None) -> ET.Element:
    model = load_body(body).model
    element = to_element(model)
    add_extension(element, model)
    return parse_xml(to_text(element))
