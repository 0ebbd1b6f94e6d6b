"""`gems identify`."""

import argparse
import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gems_control.cli.common import (
    add_client_options,
    add_robot_options,
    command,
    connect,
    load_robot,
    positive,
)
from gems_control.reporting.outputs import write_whole
from gems_control.reporting.progress import Progress
from gems_description.errors import GemsError, InputError

if TYPE_CHECKING:
    from gems_control.dynamics import Robot
    from gems_control.identification.samples import Samples
    from gems_description.model import Model

_OUTPUT = Path("identification.yaml")


def register(commands: Any) -> None:
    parser = command(
        commands, "identify", "fit masses, inertias and friction to the robot's own motion", run
    )
    add = parser.add_argument
    add(
        "log",
        nargs="?",
        type=Path,
        metavar="LOG",
        help="ROS 1 or ROS 2 bag, or CSV file; without one, the running robot is moved and recorded",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("-o", "--output", type=Path, metavar="FILE", help=f"(default {_OUTPUT})")
    form.add_argument("--payload", metavar="LINK", help="only weigh what this link carries")
    form.add_argument(
        "--spring", metavar="JOINT", help="only fit a spring and damper to this joint"
    )
    add("--force", action="store_true", help="replace the output file if it exists")
    add_robot_options(parser)
    add_client_options(parser)
    add = parser.add_argument_group("the motion, if there is no LOG").add_argument
    add("--seconds", type=positive("s"), metavar="S", help="(default 60, or 10 for a payload)")
    add(
        "--joints",
        nargs="+",
        metavar="NAME",
        help="names or patterns (default all, or a payload's limb)",
    )
    add("--reach", type=positive(""), metavar="SHARE", help="of each joint's range (default 0.7)")
    add("--speed", type=positive("m/s"), metavar="M/S", help="of the fastest link (default 0.6)")
    add("--seed", type=int, metavar="N", help="another number gives another motion (default 0)")
    add("--bag", type=Path, metavar="DIR", help="where to record (default: a new folder here)")
    add("--yes", action="store_true", default=None, help="do not ask before moving")


def run(options: argparse.Namespace) -> int:
    from gems_control.bags.logs import recorded_descriptions

    _check(options)
    log = options.log or _record(options)
    namespace = options.namespace if options.log else ""
    if not options.log:  # The recording holds the running robot's description, already adapted.
        options.robot = ""
    robot = load_robot(options, recorded_descriptions(log, namespace))
    if options.spring:  # It needs no model, so the joint may be any robot's.
        joint = robot.model.joints.get(options.spring)
        sliding = joint is not None and joint.kind == "prismatic"
        _spring(_read(log, namespace, robot.model, {options.spring: sliding}), sliding)
        return 0
    if options.payload:
        robot.frame_id(options.payload)
    robot, samples, notes = _as_logged(log, namespace, robot.model)
    if options.payload:
        _payload(robot, samples, options.payload, notes)
        return 0
    return _whole_robot(robot, samples, options.output or _OUTPUT, notes)


def _read(log: Path, namespace: str, model: "Model", joints: dict[str, bool]) -> "Samples":
    """Some joints' samples, with their efforts as torques."""
    from gems_control.bags.logs import read_samples
    from gems_control.identification.efforts import torque_per_effort

    factors = torque_per_effort(model, list(joints))
    samples = read_samples(log, joints, namespace, currents=model.plant.effort == "current")
    samples.tau *= factors
    return samples


def _as_logged(log: Path, namespace: str, model: "Model") -> tuple["Robot", "Samples", list[str]]:
    """The robot whose coordinates are the log's joints, its samples, and notes on what is missing."""
    from gems_control.bags.logged_robot import as_logged
    from gems_control.bags.logs import joints_of, open_log
    from gems_control.dynamics import Robot

    with open_log(log, namespace) as opened:
        names = [joint.name for joint in (*model.actuated, *model.passive)]
        logged, notes = as_logged(model, opened.logged(names))
    samples = _read(log, namespace, model, joints_of(logged))
    return Robot(logged), samples, notes


def _check(options: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after a long run."""
    of_motion = ("seconds", "joints", "reach", "speed", "seed", "bag")
    for name in of_motion if options.log else ("urdf", "body", "identification", "spring"):
        if getattr(options, name) not in (None, ""):
            raise InputError(f"--{name} applies only {'without' if options.log else 'with'} a LOG")
    if (options.reach or 0) > 1:
        raise InputError(f"--reach is a share of the range, at most 1, got {options.reach:g}")
    if options.bag and options.bag.exists():
        raise InputError(f"{options.bag}: it exists; choose another --bag")
    output = options.output or _OUTPUT
    if not (options.payload or options.spring):
        if not output.parent.is_dir():
            raise InputError(f"{output}: no such folder")
        if output.is_dir() or (options.log and output.resolve() == options.log.resolve()):
            raise InputError(f"{output}: that is a folder or the log; choose another output")
        for given in filter(None, (options.robot, options.urdf, options.body)):
            if output.resolve() == Path(given).expanduser().resolve():
                raise InputError(f"{output}: that describes the robot; choose another output")
        if output.is_file() and not options.force:
            raise InputError(f"{output}: it exists; choose another with -o, or add --force")


def _record(options: argparse.Namespace) -> Path:
    from gems_control.dynamics import Robot
    from gems_control.identification.efforts import torque_per_effort
    from gems_control.identification.excitation import Bounds, limb_of
    from gems_control.nodes.client.excitation import excite
    from gems_control.vmc.parameters import matching
    from gems_description.robot_file import RobotFile, adapted_urdf

    bag: Path = options.bag or Path(time.strftime("identify_%Y%m%dT%H%M%S"))
    seconds = options.seconds or (10.0 if options.payload else 60.0)
    with connect(options) as client:
        urdf = client.description()
        if options.robot:
            urdf = adapted_urdf(replace(RobotFile.read(options.robot), urdf=None), text=urdf)
        robot = Robot.from_urdf_text(urdf)
        torque_per_effort(robot.model, robot.joint_names)  # Raises now, if it would later.
        joints = limb_of(robot, options.payload) if options.payload else robot.joint_names
        if options.joints:
            joints = [n for pattern in options.joints for n in matching(pattern, robot.joint_names)]
        bounds = Bounds(joints, options.reach or Bounds.reach, options.speed or Bounds.speed)
        print(
            f"{len(set(joints))} joints will move for {seconds:g} s and then return. The motion keeps "
            "the robot clear of itself and the floor, but knows nothing else around it."
        )
        if not options.yes and not (sys.stdin.isatty() and _agreed()):
            raise InputError("nothing has moved; answer y, or add --yes")
        try:
            excite(client, bag, seconds, bounds, abs(options.seed or 0), urdf)
        except (GemsError, KeyboardInterrupt) as error:
            kept = f". What was recorded is in {bag}" if bag.exists() else ""
            cause = str(error) or "interrupted; the gate is stopped until `gems reset`"
            raise GemsError(f"{cause}{kept}") from None
    print(f"Recorded in {bag}.\n")
    return bag


def _agreed() -> bool:
    print("Is the space clear? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _whole_robot(robot: "Robot", samples: "Samples", output: Path, notes: list[str]) -> int:
    from gems_control.identification.fit import PASSES, fit_robot
    from gems_control.identification.report import report
    from gems_description.identification import identification_text

    with Progress("fitting", PASSES * len(samples.split()[0])) as progress:
        fit = fit_robot(robot, samples, progress.advance)
    lines = report(fit, samples, notes)
    if fit.doubts and output.exists():  # It may be a good one that a robot starts with.
        output = output.with_stem(output.stem + time.strftime("_doubtful_%Y%m%dT%H%M%S"))
    text = identification_text(fit.robot.model, fit.links, lines, fit.drives, fit.drive_keys)
    write_whole(output, text)
    use = "" if fit.doubts else f" Use it with: gems up --identification {output}"
    print(*lines, f"\nWrote {output}.{use}", sep="\n")
    return 1 if fit.doubts else 0


def _payload(robot: "Robot", samples: "Samples", link: str, notes: list[str]) -> None:
    from gems_control.identification.fit import PASSES
    from gems_control.identification.payload import fit_payload

    with Progress("fitting", PASSES * len(samples.q)) as progress:
        mass, doubt, centre = fit_payload(robot, samples, link, progress.advance)
    print(
        f"{link} carries {max(0.0, mass):.3f} kg, give or take {doubt:.3f} kg if the robot's own model is right."
    )
    if not math.isnan(centre[0]):
        offset = ", ".join(f"{x:.3f}" for x in centre)
        print(
            f"As a point of a safety file: {{frame: {link}, offset: [{offset}], payload: {mass:.3f} kg}}"
        )
    for note in notes:
        print(note)


def _spring(samples: "Samples", sliding: bool) -> None:
    from gems_control.identification.spring import fit_spring

    fit = fit_spring(samples)
    (effort, length, mass) = ("N", "m", "kg") if sliding else ("N*m", "rad", "kg*m^2")
    print(f"The effort of {samples.names[0]} {'works against' if fit.driven else 'acts as'}:")
    print(f"  stiffness: {fit.stiffness:.5g} {effort}/{length}")
    print(f"  damping: {fit.damping:.5g} {effort}*s/{length}")
    print(f"  at rest at: {fit.rest:.5g} {length}")
    if fit.inertia is not None:
        print(f"  inertia: {fit.inertia:.5g} {mass}")
    print(
        f"On motion not used for the fit, that leaves {fit.error:.3g} of {fit.spread:.3g} {effort} RMS."
    )
