"""`gems urdf`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from gems_control.cli.common import add_identification_option, command, positive, write_whole
from gems_description.errors import InputError


def register(commands: Any) -> None:
    parser = command(commands, "urdf", "generate the URDF from the body file, or audit it", run)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write here instead of to standard output"
    )
    parser.add_argument(
        "--check", action="store_true", help="print the audit; exit 1 if a figure is off"
    )
    parser.add_argument(
        "--mass", type=positive("kg"), metavar="KG", help="total mass in place of the declared one"
    )
    parser.add_argument("--body", metavar="FILE", help="body file in place of the shipped one")
    add_identification_option(parser)
    parser.add_argument(
        "--gazebo", action="store_true", help="fold rotors into links, and add the gantry"
    )


def run(options: argparse.Namespace) -> int:
    from gems_description.audit import audit
    from gems_description.body import load_body
    from gems_description.gazebo import for_gazebo
    from gems_description.generate import generate_urdf
    from gems_description.identification import identified

    urdf = identified(generate_urdf(options.body, options.mass), options.identification)
    urdf = for_gazebo(urdf) if options.gazebo else urdf
    if options.check:
        rows = audit(urdf, load_body(options.body, options.mass).expected)
        print(*rows, sep="\n")
        if off := [row.name for row in rows if not row.ok]:
            print(f"gems: the model is off in: {', '.join(off)}", file=sys.stderr)
            return 1
    if options.output:
        for kind in ("body", "identification"):
            if (given := getattr(options, kind)) and Path(options.output).resolve() == Path(
                given
            ).resolve():
                raise InputError(
                    f"{options.output}: that is the {kind} file; choose another output"
                )
        write_whole(options.output, urdf)
    elif not options.check:
        sys.stdout.write(urdf)
    return 0
