"""`gems response` and `gems tune`."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gems_control.cli.common import (
    add_client_options,
    add_force_option,
    add_robot_options,
    command,
    positive,
)
from gems_description.errors import InputError
from gems_description.files.quantities import to_si

if TYPE_CHECKING:
    from gems_control.scripting import Session
    from gems_control.tuner import Response, Sweep
    from gems_description.model import Array

_FILES = ("safety", "robot", "urdf", "body", "identification", "mount")
_FIGURES = ("error", "overshoot", "settling")
_SWEPT = (0.25, 0.5, 1.0, 1.4, 2.0, 2.8, 4.0)  # Hz
_HAND = 5.0  # N with which a simulation's stiffness is felt


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--coordinate", metavar="NAME", required=True, help="a point with a goal")
    add("--safety", metavar="FILE", default="", help="as for gems up")
    add("--scene", metavar="FILE", default="", help="a scene file, or a shipped scene's name")
    add("--mount", choices=("gantry",), default="gantry", help="the root must be fixed")
    add_robot_options(parser)
    add_client_options(parser)
    add_force_option(parser)


def register(commands: Any) -> None:
    parser = command(commands, "response", "make a small move, and plot how it went", _respond)
    _add_shared_options(parser)
    add = parser.add_argument
    add(
        "--mechanism",
        metavar="FILE",
        action="append",
        help="give it twice to compare two tunings (default: the usual or the running one)",
    )
    add("--by", nargs=3, metavar="M", default=["0", "0", "3cm"], help="the move (default 0 0 3cm)")
    add("--sweep", action="store_true", help="swing the goal by that much, at 0.25 to 4 Hz")
    add("--seconds", type=positive("s"), default=3.0, help="to watch it for (default 3)")
    add("--live", action="store_true", help="move the running robot, and not a simulated one")
    add("-o", "--output", metavar="FILE", default="response.png", help="(default response.png)")

    parser = command(commands, "tune", "search for gains that meet a specification", _tune)
    _add_shared_options(parser)
    add = parser.add_argument
    add("--mechanism", metavar="FILE", default="", help="the one to start from")
    add("--error", type=positive("m"), default=math.inf, help="the most that may be left")
    add("--overshoot", type=positive("m"), default=math.inf, help="the most, along the move")
    add("--settling", type=positive("s"), default=2.0, help="from the command on (default 2 s)")
    add("--stiffness", nargs="+", metavar="AXIS=N/m", default=[], help="the most, as in z=300")
    add("--peak-force", type=positive("N"), default=math.inf, help="the most that drives a move")
    add("--step", type=positive("m"), default=0.12, help="length of a move (default 12 cm)")
    add("--around", nargs=3, metavar="M", default=[], help="where to move (default: at the start)")
    add("--gains", nargs="+", metavar="PATH", default=[], help="more parameters to search")
    add("--cost", metavar="FILE", default="", help="a script whose cost(robot) is added")
    add("--simulations", type=int, default=96, metavar="N", help="for the search (default 96)")
    add("--seed", type=int, default=0, help="(default 0)")
    add("--apply", action="store_true", help="if they meet it, give the gains to the running robot")
    add("-o", "--output", metavar="FILE", required=True, help="the tuned mechanism")


def _files(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _FILES}


def _respond(options: argparse.Namespace) -> int:
    import numpy as np

    from gems_control.reporting import plots
    from gems_control.reporting.outputs import check_output
    from gems_control.scripting import connect, simulate

    output = Path(options.output)
    plots.check_destination(output)
    check_output(output, "gems response", force=options.force)
    way = np.array([to_si(text, "m") for text in options.by])
    if not way.any():
        raise InputError("--by: the move must not be zero")
    name = options.coordinate
    responses: dict[str, Any] = {}
    for mechanism in options.mechanism or [""]:
        with (
            connect(options.namespace, timeout=options.timeout)
            if options.live
            else simulate(mechanism, scene=options.scene, **_files(options))
        ) as robot:
            if options.live and mechanism:
                robot.load(mechanism)
            label = mechanism or name
            responses[label], figures = (
                _sweep(robot, name, way)
                if options.sweep
                else _step(robot, name, way, options.seconds)
            )
        print(f"{label}: {figures}")
    plots.save((_plot_sweeps if options.sweep else _plot)(responses), output, "gems response")
    print(f"Wrote {output}.")
    return 0


def _step(robot: "Session", name: str, way: "Array", seconds: float) -> tuple["Response", str]:
    from gems_control.scripting import SimulatedSession
    from gems_control.tuner.response import felt_stiffness, step_response
    from gems_control.tuner.specification import shown

    home = robot.setpoint(name)
    response = step_response(robot, name, home + way, seconds)
    figures = [f"{each} {shown(each, getattr(response, each))}" for each in _FIGURES]
    if isinstance(robot, SimulatedSession):
        felt = felt_stiffness(robot, name, _HAND * way / math.hypot(*way))
        figures.append(f"stiffness felt by {_HAND:g} N {felt:.0f} N/m")
    step_response(robot, name, home, seconds)
    return response, ", ".join(figures)


def _sweep(robot: "Session", name: str, way: "Array") -> tuple["Sweep", str]:
    from gems_control.tuner.response import sweep_response

    sweep = sweep_response(robot, name, way, _SWEPT)
    return sweep, f"follows up to {sweep.bandwidth:g} Hz, greatest gain {sweep.peak:.2f}"


def _plot_sweeps(sweeps: dict[str, "Sweep"]) -> Any:
    import numpy as np

    from gems_control.reporting import plots

    figure, (gain, phase) = plots.new_figure(2)
    for label, sweep in sweeps.items():
        gain.semilogx(sweep.frequencies, abs(sweep.gains), "o-", label=label)
        phase.semilogx(sweep.frequencies, np.degrees(np.unwrap(np.angle(sweep.gains))), "o-")
    gain.set_ylabel("the point's swing over its goal's")
    gain.legend()
    phase.set(ylabel="phase [deg]", xlabel="frequency [Hz]")
    return figure


def _plot(responses: dict[str, "Response"]) -> Any:
    from gems_control.reporting import plots

    figure, (along, off) = plots.new_figure(2)
    for label, response in responses.items():
        along.plot(response.times, 1e3 * response.beyond, label=label)
        off.semilogy(response.times, 1e3 * response.distances)
    along.axhline(0, color="grey", linewidth=0.5)
    along.set_ylabel("past the goal [mm]")
    along.legend()
    off.set(ylabel="from the goal [mm]", xlabel="time [s]")
    return figure


def _stiffness(words: list[str]) -> tuple[float, float, float]:
    most = dict.fromkeys("xyz", math.inf)
    for word in words:
        axis, _, text = word.partition("=")
        if axis not in most or not text or to_si(text, "N/m") <= 0:
            raise InputError(
                f"--stiffness: expected x, y or z and a number, as in z=300; got {word}"
            )
        most[axis] = to_si(text, "N/m")
    return most["x"], most["y"], most["z"]


def _tune(options: argparse.Namespace) -> int:
    from gems_control.reporting.outputs import check_output, write_output
    from gems_control.scripting import connect
    from gems_control.simulation.scene import Scene, load_scene
    from gems_control.tuner import Specification, Task, tune
    from gems_control.tuner.specification import shown

    output = Path(options.output)
    check_output(output, "gems tune", force=options.force)
    for path in (output.parent, Path(options.cost or ".")):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    if options.seed < 0:
        raise InputError(f"--seed must be at least 0, got {options.seed}")
    wanted = Specification(
        options.error,
        options.overshoot,
        options.settling,
        _stiffness(options.stiffness),
        options.peak_force,
    )
    if not options.scene:
        print("Without --scene the drives are ideal, and a real robot will do worse.")
    task = Task(
        options.coordinate,
        _files(options) | {"mechanism": options.mechanism},
        load_scene(options.scene) if options.scene else Scene(),
        options.step,
        tuple(to_si(text, "m") for text in options.around),
        options.settling + 1.0,
        options.cost,
    )
    result = tune(
        task, wanted, more_gains=options.gains, simulations=options.simulations, seed=options.seed
    )
    write_output(output, result.mechanism, "gems tune")
    print(*(f"{path}: {value}" for path, value in result.gains.items()), sep="\n")
    print("The worst, on robots and moves that the search did not see:")
    for name, value in result.after.figures.items():
        before = shown(name, result.before.figures[name]) if result.before.figures else "a stop"
        line = f"  {name}: {shown(name, value)}, against {before} before"
        if name in result.missed:
            line += f"; MISSES {shown(name, wanted.limits[name])}"
        if name in result.blamed:
            flaw, left = result.blamed[name]
            line += f". Without the scene's {flaw} that move has {shown(name, left)}"
        print(line)
    print(f"Wrote {output}.")
    if options.apply and not result.missed:
        with connect(options.namespace, timeout=options.timeout) as robot:
            robot.set(result.gains)
        print("The running robot has these gains now.")
    return int(bool(result.missed))
