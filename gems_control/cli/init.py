"""`gems init`."""

import argparse
import dataclasses
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gems_control.cli.common import command
from gems_control.reporting.outputs import write_whole
from gems_description.errors import InputError

if TYPE_CHECKING:
    from gems_control.starter.files import Starter
    from gems_description.robot_file import RobotFile


def register(commands: Any) -> None:
    parser = command(
        commands, "init", "write a robot, a mechanism and a safety file for a description", run
    )
    parser.add_argument("urdf", nargs="?", metavar="URDF", help="URDF or xacro file")
    parser.add_argument("xacro", nargs="*", metavar="NAME:=VALUE", help="xacro arguments")
    parser.add_argument(
        "-o", "--output", metavar="DIR", default=".", help="folder to write to (default: here)"
    )
    parser.add_argument(
        "--robot", metavar="FILE", help="robot file whose sections are kept, and not guessed"
    )
    parser.add_argument(
        "--identification", metavar="FILE", default="", help="measured values to choose gains for"
    )
    parser.add_argument(
        "--unmeasured",
        action="store_true",
        help="allow for unknown friction, to commission it; the force limits then may not hold",
    )
    parser.add_argument(
        "--packages",
        metavar="DIR",
        action="append",
        default=[],
        help="where $(find) and package:// look first; may be repeated",
    )
    parser.add_argument("--force", action="store_true", help="replace files that are there")


def run(options: argparse.Namespace) -> int:
    from gems_control.starter.files import ROBOT, starter_files

    folder = Path(options.output).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    # The user's own robot file is never rewritten, so it is taken as it is.
    own = options.robot and Path(options.robot).expanduser().resolve() == (folder / ROBOT).resolve()
    if own and (options.urdf or options.xacro or options.packages or options.unmeasured):
        raise InputError(f"{options.robot} would have to change; edit it, or choose another -o")
    starter = starter_files(
        _given(options),
        folder,
        complete=not own,
        identification=options.identification,
        unmeasured=options.unmeasured,
    )
    existing = [name for name in starter.files if (folder / name).exists()]
    if existing and not options.force:
        raise InputError(
            f"{folder} already has {', '.join(existing)}; choose another -o, or add --force"
        )
    for name, text in starter.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, text)
    _report(starter, folder, options.identification)
    return 0


def _given(options: argparse.Namespace) -> "RobotFile":
    """The robot file, if there is one, under what the command line says."""
    from gems_description.robot_file import RobotFile

    given = RobotFile.read(options.robot) if options.robot else RobotFile()
    words = [word for word in (options.urdf, *options.xacro) if word]
    paths = [word for word in words if ":=" not in word]
    if len(paths) > 1:
        raise InputError(f"'{paths[1]}': expected one description, then NAME:=VALUE for xacro")
    if paths and Path(paths[0]).suffix in (".yaml", ".yml"):
        raise InputError(f"{paths[0]}: this is no description; give a robot file as --robot")
    packages = tuple(Path(name).expanduser().resolve() for name in options.packages)
    for package in packages:
        if not package.is_dir():
            raise InputError(f"--packages: {package} is not a folder")
    urdf = Path(paths[0]).expanduser() if paths else given.urdf
    if urdf is None:
        raise InputError("give a URDF or xacro file, or a robot file that names one")
    arguments = dict(word.split(":=", 1) for word in words if ":=" in word)
    return dataclasses.replace(
        given, urdf=urdf, xacro=given.xacro | arguments, packages=packages + given.packages
    )


def _report(starter: "Starter", folder: Path, identification: str) -> None:
    from gems_control.starter.files import HANGING, ROBOT, WALKING
    from gems_control.starter.page import GUESS

    robot = starter.robot
    print(f"Wrote {', '.join(starter.files)} in {folder}.")
    print(f"{robot.model.name} weighs {robot.mass:.1f} kg, and {robot.nv} joints are driven.")
    print(*starter.notes, f"Check each {GUESS} in the files before a real robot moves.", sep="\n")
    up = ["gems", "up", "--robot", str(folder / ROBOT)]
    up += ["--identification", identification] if identification else []
    up += ["--mount", "floor"] if starter.stands else []
    print(f"\nTo simulate it:\n  {shlex.join(up)}")
    for limb in starter.tools[:1]:
        start = robot.frame_position(robot.ready_pose, limb.frame, limb.offset)
        place = " ".join(f"{round(x, 2) + 0.0:g}" for x in start)
        print(f"  gems goal {limb.name} X Y Z    # in a second terminal; it starts at {place}")
    if WALKING in starter.files:
        print(f"To have it follow cmd_vel, add --mechanism {folder / WALKING}.")
    if starter.stands:
        print(f"On a gantry, give --mechanism {folder / HANGING} in place of --mount floor.")
