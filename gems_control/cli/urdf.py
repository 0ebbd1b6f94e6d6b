"""`gems urdf`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from gems_control.cli.common import add_force_option, add_robot_options, command, positive
from gems_control.reporting.outputs import check_output, write_output
from gems_description.errors import InputError


def register(commands: Any) -> None:
    parser = command(
        commands, "urdf", "print the URDF of a body or robot file, or audit a body's", run
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write here instead of to standard output"
    )
    add_force_option(parser)
    parser.add_argument(
        "--check", action="store_true", help="print the audit; exit 1 if a figure is off"
    )
    parser.add_argument(
        "--mass", type=positive("kg"), metavar="KG", help="total mass in place of the declared one"
    )
    add_robot_options(parser)
    parser.add_argument(
        "--gazebo", action="store_true", help="fold rotors into links, and add the gantry"
    )


def run(options: argparse.Namespace) -> int:
    from gems_description.audit import audit
    from gems_description.body import load_body
    from gems_description.gazebo import for_gazebo
    from gems_description.generate import generate_urdf
    from gems_description.identification import identified
    from gems_description.robot_file import RobotFile, adapted_urdf

    robot = RobotFile.read(options.robot) if options.robot else RobotFile()
    description = options.urdf or (None if options.body else robot.urdf)
    if description and (options.check or options.mass):
        raise InputError(f"--check and --mass are for a body file, and {description} is none")
    if description:
        urdf = adapted_urdf(robot, urdf=description)
    else:
        urdf = generate_urdf(options.body, options.mass)
        urdf = adapted_urdf(replace(robot, urdf=None), text=urdf) if options.robot else urdf
    urdf = identified(urdf, options.identification)
    urdf = for_gazebo(urdf) if options.gazebo else urdf
    if options.check:
        rows = audit(urdf, load_body(options.body, options.mass).expected)
        print(*rows, sep="\n")
        if off := [row.name for row in rows if not row.ok]:
            print(f"gems: the model is off in: {', '.join(off)}", file=sys.stderr)
            return 1
    if options.output:
        inputs = {
            "body file": options.body,
            "identification file": options.identification,
            "robot file": options.robot,
            "description": description,
        }
        for kind, given in inputs.items():
            if given and Path(options.output).resolve() == Path(given).expanduser().resolve():
                raise InputError(f"{options.output}: that is the {kind}; choose another output")
        check_output(Path(options.output), "gems urdf", force=options.force)
        write_output(Path(options.output), urdf, "gems urdf")
    elif not options.check:
        sys.stdout.write(urdf)
    return 0
