"""`gems bench`."""

import argparse
from pathlib import Path
from typing import Any

from gems_control.cli.common import command, positive
from gems_control.viewer.address import free_port


def register(commands: Any) -> None:
    kinds = command(
        commands, "bench", "measure speed and safety; exit 1 if a target is missed"
    ).add_subparsers(metavar="BENCHMARK", required=True)
    command(kinds, "law", "one step of the control law, beside virtualmodelcontrol", _law)
    _add_seed(command(kinds, "solve", "the gate's solve on a Panda, beside cbfpy", _solve))
    command(kinds, "step", "each cycle's phases in one process, beside Pinocchio's calls", _step)
    _register_loop(kinds)
    endurance = command(kinds, "endurance", "walking and reaching by turns, at length", _endurance)
    _add_number(endurance, "--minutes", 60.0, "of real time")
    _register_safety(kinds)
    _add_seed(command(kinds, "balance", "standing, pushes and feats, likewise", _balance))
    _register_walk(kinds)
    _register_drives(kinds)
    _register_blunders(kinds)
    _register_tuning(kinds)
    faults = command(kinds, "faults", "single faults at random moments, likewise", _faults)
    _add_seed(faults)
    _add_number(faults, "--count", 1000, "faults")
    identify = command(kinds, "identify", "time and memory to identify from a long log", _identify)
    _add_number(identify, "--minutes", 60.0, "of 1 kHz data")
    identify.add_argument("--format", choices=("bag", "csv"), default="bag", help="(default bag)")
    _register_commission(kinds)
    command(kinds, "limits", "time and memory at each limit on size, and just past it", _limits)
    command(kinds, "learned", "forward dynamics from identified and learned models", _learned)


def _add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="(default 0)")


def _add_number(
    parser: argparse.ArgumentParser, flag: str, default: float, meaning: str, unit: str = ""
) -> None:
    text = f"{meaning} (default {default:g})" if default else meaning
    parser.add_argument(flag, type=positive(unit), default=default, metavar="N", help=text)


def _add_parts(parser: argparse.ArgumentParser, *parts: str) -> None:
    text = "parts to run (default all)"
    parser.add_argument("--only", nargs="+", default=(), choices=parts, help=text)


def _add_kept(parser: argparse.ArgumentParser) -> None:
    text = "keep each robot's identification file here, and use those that are there"
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help=text)


def _kept(options: argparse.Namespace) -> Path | None:
    folder: Path | None = options.keep
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _register_loop(kinds: Any) -> None:
    loop = command(kinds, "loop", "state to command through both nodes, beside a bare relay", _loop)
    _add_number(loop, "--seconds", 60.0, "of real time", "s")
    _add_number(loop, "--changes", 0.0, "parameter changes a second", "1/s")
    _add_number(loop, "--walk", 0.0, "walk at so many m/s meanwhile, on the floor", "m/s")
    add = loop.add_argument
    add("--mechanism", metavar="FILE", default="", help="(default reach, or stand on the floor)")
    add("--mount", choices=("gantry", "floor"), default="gantry", help="(default gantry)")
    add("--view", action="store_true", help="with the viewer's process, and its page open")
    add("--busy", action="store_true", help="beside a process that never sleeps")
    add(
        "--priority",
        type=int,
        default=45,
        metavar="0..99",
        help="real-time priority, where permitted; 0 for none (default 45)",
    )


def _register_safety(kinds: Any) -> None:
    safety = command(kinds, "safety", "collisions, judged by the simulator's ground truth", _safety)
    _add_seed(safety)
    _add_number(safety, "--collisions", 1000, "and as many requests aimed at the body or a zone")
    _add_number(safety, "--minutes", 30.0, "of simulated free motion")
    _add_parts(safety, "links", "hands", "clearance", "pushes", "motion", "faults")


def _register_walk(kinds: Any) -> None:
    walk = command(kinds, "walk", "walking, pushes and stops in mid-stride, likewise", _walk)
    _add_seed(walk)
    _add_number(walk, "--seeds", 10, "seeds from that one on")
    _add_number(walk, "--seconds", 60.0, "at 0.8 m/s, for each seed", "s")
    _add_number(walk, "--minutes", 10.0, "of random commands in all")
    parts = "speed", "directions", "pushes", "stops", "wandering", "beyond", "shoves", "slopes"
    _add_parts(walk, *parts, "slabs", "leans", "encounters", "catches")
    walk.add_argument("--ideal", action="store_true", help="on ideal drives, as the control")
    _add_kept(walk)


def _register_drives(kinds: Any) -> None:
    drives = command(
        kinds, "drives", "starting, reaching, wiping and walking on realistic drives", _drives
    )
    _add_seed(drives)
    _add_number(drives, "--seeds", 10, "seeds from that one on")
    _add_number(drives, "--seconds", 60.0, "of moving and holding, for each seed", "s")
    parts = "start", "reach", "wipe", "blows", "measured-blows", "walk"
    _add_parts(drives, *parts, "franka", "ur", "gems", "g1")
    _add_kept(drives)


def _drives(options: argparse.Namespace) -> int:
    from gems_control.bench.drives import run

    seeds = range(abs(options.seed), abs(options.seed) + max(int(options.seeds), 1))
    return 0 if run(seeds, options.seconds, options.only, _kept(options)) else 1


def _register_blunders(kinds: Any) -> None:
    parser = command(kinds, "blunders", "a Panda's random actions over a table", _blunders)
    _add_seed(parser)
    _add_number(parser, "--seeds", 4, "seeds from that one on")
    _add_number(parser, "--minutes", 60.0, "of actions in all")
    _add_kept(parser)


def _blunders(options: argparse.Namespace) -> int:
    from gems_control.bench.blunders import run

    seeds = range(abs(options.seed), abs(options.seed) + max(int(options.seeds), 1))
    return 0 if run(seeds, options.minutes, _kept(options)) else 1


def _register_tuning(kinds: Any) -> None:
    parser = command(kinds, "tuning", "gems tune, beside virtualmodelcontrol's search", _tuning)
    _add_seed(parser)
    _add_number(parser, "--simulations", 96, "for each search")
    _add_parts(parser, "Panda", "UR5", "GEMs", "peer")
    _add_kept(parser)


def _tuning(options: argparse.Namespace) -> int:
    from gems_control.bench.tuning import run

    simulations = int(options.simulations)
    return 0 if run(abs(options.seed), simulations, options.only, _kept(options)) else 1


def _register_commission(kinds: Any) -> None:
    parser = command(kinds, "commission", "gems commission on the shipped scenes", _commission)
    _add_seed(parser)
    _add_number(parser, "--seeds", 10, "seeds from that one on")
    _add_number(parser, "--seconds", 60.0, "of the last stage's motion", "s")
    _add_parts(parser, "Panda", "UR5", "GEMs", "faults")


def _commission(options: argparse.Namespace) -> int:
    from gems_control.bench.commissioning import run

    seeds = range(abs(options.seed), abs(options.seed) + max(int(options.seeds), 1))
    return 0 if run(seeds, options.seconds, options.only) else 1


def _solve(options: argparse.Namespace) -> int:
    from gems_control.bench.solve import run

    return 0 if run(abs(options.seed)) else 1


def _endurance(options: argparse.Namespace) -> int:
    from gems_control.bench.endurance import run

    return 0 if run(options.minutes) else 1


def _walk(options: argparse.Namespace) -> int:
    from gems_control.bench.walk import run

    seeds = range(abs(options.seed), abs(options.seed) + max(int(options.seeds), 1))
    sizes = options.seconds, options.minutes
    return 0 if run(seeds, *sizes, options.only, options.ideal, _kept(options)) else 1


def _identify(options: argparse.Namespace) -> int:
    from gems_control.bench.identify import run

    return 0 if run(options.minutes, options.format) else 1


def _limits(_: argparse.Namespace) -> int:
    from gems_control.bench.limits import run

    return 0 if run() else 1


def _learned(_: argparse.Namespace) -> int:
    from gems_control.bench.learned import run

    return 0 if run() else 1


def _balance(options: argparse.Namespace) -> int:
    from gems_control.bench.balance import run

    return 0 if run(abs(options.seed)) else 1


def _faults(options: argparse.Namespace) -> int:
    from gems_control.bench.single_faults import run

    return 0 if run(abs(options.seed), max(int(options.count), 1)) else 1


def _law(_: argparse.Namespace) -> int:
    from gems_control.bench.law import run

    return 0 if run() else 1


def _step(_: argparse.Namespace) -> int:
    from gems_control.bench.step import run

    return 0 if run() else 1


def _loop(options: argparse.Namespace) -> int:
    from gems_control.bench.loop import run
    from gems_control.bringup import Setup

    mount = "floor" if options.walk else options.mount
    usual = "walk" if options.walk else "stand" if mount == "floor" else "reach"
    setup = Setup(
        mount=mount,
        mechanism=options.mechanism or usual,
        priority=options.priority,
        strict_time=True,
        view_port=free_port(port=0) if options.view else 0,
    )
    return 0 if run(setup, options.seconds, options.changes, options.walk, options.busy) else 1


def _safety(options: argparse.Namespace) -> int:
    from gems_control.bench.safety import run

    count = max(int(options.collisions), 1)
    return 0 if run(abs(options.seed), count, options.minutes, options.only) else 1
