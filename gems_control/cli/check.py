"""`gems check`."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from gems_control.cli.common import add_robot_options, command, load_robot
from gems_description.errors import InputError
from gems_description.files.quantities import in_unit

if TYPE_CHECKING:
    from gems_control.dynamics import Robot
    from gems_control.vmc.mechanism import Mechanism

_MOST_BOUNDS = 60  # Each takes some thirty trials, and nobody reads a thousand.


def register(commands: Any) -> None:
    parser = command(
        commands, "check", "check a mechanism or safety file before it meets a robot", run
    )
    parser.add_argument(
        "mechanism", nargs="?", metavar="FILE", help="mechanism file, or the name of a shipped one"
    )
    parser.add_argument("--safety", metavar="FILE", help="safety file: print what it permits")
    parser.add_argument(
        "--mount",
        choices=("gantry", "floor"),
        help="(default: floor for a file with a stance or a gait, else gantry)",
    )
    add_robot_options(parser)


def run(options: argparse.Namespace) -> int:
    if not (options.mechanism or options.safety):
        _take_files_beside(options)
    robot = load_robot(options)
    problems = []
    if options.mechanism:
        problems += _mechanism(robot, options.mechanism, options.mount)
    if options.safety:
        problems += _safety(robot, options.safety, options.mount == "floor")
    sys.stdout.flush()
    for problem in problems:
        print(f"gems: {problem}", file=sys.stderr)
    return 1 if problems else 0


def _take_files_beside(options: argparse.Namespace) -> None:
    """Check what `gems up` would run with this robot file."""
    from gems_control.bringup.setups import Setup, files_beside, mount_of_mechanism

    options.mount = options.mount or mount_of_mechanism(Setup(robot=options.robot))
    files = files_beside(options.robot, options.mount)
    if not any(files.values()):
        raise InputError("give a mechanism FILE, --safety FILE, or a --robot with those beside it")
    options.mechanism = files["mechanism"]
    options.safety = files["safety"]
    print(f"Checking {' and '.join(filter(None, files.values()))}.")


def _mechanism(robot: "Robot", given: str, mount: str | None) -> list[str]:
    from gems_control.bringup import find_file
    from gems_control.dynamics import Robot
    from gems_control.vmc import GravityCompensation
    from gems_control.vmc.mechanism import Mechanism
    from gems_description.files.document import read_document

    document = read_document(find_file(given, "mechanism"))
    for key, flag in (
        ("tripwire", "--safety"),
        ("contact", "--safety"),
        ("urdf", "--robot"),
        ("plant", "--robot"),
        ("links", "--identification"),
    ):
        if key in document:
            raise InputError(f"{given}: this is no mechanism; give it as {flag} {given}")
    standing = mount == "floor" if mount else "stance" in document or "gait" in document
    if standing:
        from gems_control.legs.stance import with_balance

        robot = Robot(robot.model, floating=True)
        document = with_balance(document)
    mechanism = Mechanism(robot, document)

    from gems_control.vmc.stability import Stability  # Only now, so that a bad file fails fast.

    stability = Stability(mechanism)
    print(f"{len(mechanism.components)} components on {len(mechanism.coordinates)} coordinates.")
    if not any(part.type is GravityCompensation for part in mechanism.components.values()):
        print("There is no GravityCompensation, so the springs must carry the robot's weight.")
    for bound in stability.bounds(most=_MOST_BOUNDS):
        print(f"  {bound.path:<40}{f'{bound.value:g}{in_unit(bound.unit)}':>18}   stable: {bound}")
    problems = [
        f"{given}: coordinates.{name}.goal: no component acts on this coordinate, so it moves nothing"
        for name in _idle_goals(mechanism)
    ]
    try:
        stability.check()
    except InputError as error:
        return [*problems, f"{given}: {error}"]
    print(f"Stable at {stability.conditions}.")
    return problems


def _idle_goals(mechanism: "Mechanism") -> list[str]:
    """Coordinates with a goal that no component depends on. Without a goal, one is there to be read."""
    used = [*mechanism.components.values(), *mechanism.state_starts.values()]
    for part in used:
        used += [source for source in dict.fromkeys(part.sources) if source not in used]
    return [
        name
        for name, part in mechanism.coordinates.items()
        if "goal" in part.settings and part not in used
    ]


def _safety(robot: "Robot", path: str, standing: bool) -> list[str]:
    from gems_control.safety import Limits
    from gems_control.safety.budget import budget, whole_body
    from gems_control.safety.keep_away import keep_away_lines

    limits = Limits.from_file(robot, path)
    result = budget(limits, standing)
    print(*limits.describe(), "", *result.lines, "", *whole_body(limits, standing), sep="\n")
    for line in keep_away_lines(limits):
        print(line)
    return [f"{path}: {problem}" for problem in result.problems]
