"""`gems commission`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gems_control.cli.common import add_client_options, add_robot_options, command, positive
from gems_control.reporting.outputs import check_output
from gems_description.errors import InputError

if TYPE_CHECKING:
    from gems_control.scripting import Session

_FILES = ("robot", "urdf", "body", "identification", "safety")


def register(commands: Any) -> None:
    parser = command(
        commands, "commission", "check a new robot's wiring, and measure its drives and masses", run
    )
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("identification.yaml"),
        metavar="FILE",
        help="(default identification.yaml); the report goes beside it, as .html",
    )
    add("--force", action="store_true", help="replace the output files if they exist")
    add("--yes", action="store_true", help="do not ask before each stage moves")
    add(
        "--standing",
        action="store_true",
        help="the robot stands on a level floor: add its encoders' and IMU's offsets to the file",
    )
    add_client_options(parser)
    add("--scene", metavar="FILE", help="run on the simulator, with this scene or shipped scene")
    add_robot_options(parser)
    add("--safety", metavar="FILE", default="", help="safety file of the simulated robot")
    add = parser.add_argument_group("the last stage's motion").add_argument
    add("--seconds", type=positive("s"), metavar="S", help="(default 60)")
    add("--reach", type=positive(""), metavar="SHARE", help="of each joint's range (default 0.5)")
    add("--speed", type=positive("m/s"), metavar="M/S", help="of the fastest link (default 0.25)")
    add("--seed", type=int, default=0, metavar="N", help="another number gives another motion")


def run(options: argparse.Namespace) -> int:
    from gems_control.procedures.commission import Plan, commission
    from gems_control.procedures.files import write_files
    from gems_control.procedures.report import report

    if options.standing:
        return _run_standing(options)
    _check(options)
    usual = Plan.bounds
    bounds = replace(usual, reach=options.reach or usual.reach, speed=options.speed or usual.speed)
    plan = Plan(options.seconds or Plan.seconds, bounds, abs(options.seed))

    def agree(stage: str) -> bool:
        print(stage, flush=True)
        return bool(options.scene or options.yes) or _agreed()

    with _session(options) as session:
        findings = commission(session, plan, agree)
    lines = report(findings)
    print("", *lines, sep="\n")
    written = write_files(findings, lines, options.output)
    print(f"\nWrote {' and '.join(map(str, written))}.")
    if not options.scene:
        print("The gate is left stopped.")
    if findings.doubts:
        return 1
    print(f"Use it with: gems up --identification {options.output}")
    return 0


def _run_standing(options: argparse.Namespace) -> int:
    from gems_control.procedures.floor import commission_standing

    output: Path = options.output
    if options.identification or options.seconds or options.reach or options.speed:
        raise InputError("with --standing nothing moves, and -o names the identification file")
    _check_simulation_options(options)
    if not output.is_file():
        raise InputError(f"{output}: no such file; first commission the robot on its gantry")
    options.identification = str(output)
    with _session(options) as session:
        print(*commission_standing(session, output), sep="\n")
    print(f"Added the offsets to {output}. Start the robot anew, so that it uses them.")
    return 0


def _check_simulation_options(options: argparse.Namespace) -> None:
    for name in (name for name in _FILES if getattr(options, name) and not options.scene):
        raise InputError(f"--{name} applies only with --scene; a running robot has its files")
    if options.scene and options.namespace:
        raise InputError("--namespace applies only to a running robot, so not with --scene")


def _check(options: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after a long run."""
    from gems_control.procedures.commission import SHORTEST_MOTION
    from gems_control.procedures.files import COMMAND, report_beside

    output: Path = options.output
    given = {name: getattr(options, name) for name in _FILES if getattr(options, name)}
    _check_simulation_options(options)
    if not (options.scene or options.yes or sys.stdin.isatty()):
        raise InputError("nothing has moved, as nobody can be asked; use a terminal, or --yes")
    if (options.reach or 0) > 1:
        raise InputError(f"--reach is a share of the range, at most 1, got {options.reach:g}")
    if (options.seconds or SHORTEST_MOTION) < SHORTEST_MOTION:
        raise InputError(f"--seconds must be at least {SHORTEST_MOTION:g}, got {options.seconds:g}")
    if not output.parent.is_dir():
        raise InputError(f"{output}: no such folder")
    if output.is_dir() or output == report_beside(output):
        raise InputError(f"{output}: that is a folder, or the report's name; choose another output")
    for file in filter(None, (*given.values(), options.scene)):
        if output.resolve() == Path(file).expanduser().resolve():
            raise InputError(f"{output}: that is an input; choose another output")
    if output.is_file() and not options.force:
        raise InputError(f"{output}: it exists; choose another with -o, or add --force")
    check_output(report_beside(output), COMMAND, force=options.force)


def _session(options: argparse.Namespace) -> "Session":
    from gems_control.bringup.setups import Setup
    from gems_control.scripting import connect
    from gems_control.scripting.simulated import rig_of, waiting_session
    from gems_control.simulation.scene import load_scene

    if not options.scene:
        return connect(options.namespace, timeout=options.timeout)
    setup = Setup(
        mount="floor" if options.standing else "gantry",
        **{name: getattr(options, name) for name in _FILES},
    )
    return waiting_session(rig_of(setup, load_scene(options.scene), auto_start=False))


def _agreed() -> bool:
    print("It knows of nothing around the robot. Is the space clear? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
