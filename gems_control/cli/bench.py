"""`gems bench`."""

import argparse
from typing import Any

from gems_control.cli.common import command, positive
from gems_control.viewer.address import free_port


def register(commands: Any) -> None:
    kinds = command(
        commands, "bench", "measure speed and safety; exit 1 if a target is missed"
    ).add_subparsers(metavar="BENCHMARK", required=True)
    command(kinds, "law", "one step of the control law, beside virtualmodelcontrol", _law)
    loop = command(kinds, "loop", "state to command through both nodes, beside a bare relay", _loop)
    loop.add_argument(
        "--seconds", type=positive("s"), default=60.0, help="of real time (default 60)"
    )
    loop.add_argument(
        "--changes",
        type=positive("1/s"),
        default=0.0,
        metavar="HZ",
        help="parameter changes a second",
    )
    loop.add_argument(
        "--mechanism",
        metavar="FILE",
        default="",
        help="(default whole_body, or stand on the floor)",
    )
    loop.add_argument(
        "--mount", choices=("gantry", "floor"), default="gantry", help="(default gantry)"
    )
    loop.add_argument(
        "--walk",
        type=positive("m/s"),
        default=0.0,
        metavar="SPEED",
        help="walk at this speed meanwhile, on the floor",
    )
    loop.add_argument(
        "--view", action="store_true", help="with the viewer's process, and its page open"
    )
    loop.add_argument(
        "--priority",
        type=int,
        default=45,
        metavar="0..99",
        help="real-time priority, where permitted; 0 for none (default 45)",
    )
    safety = command(kinds, "safety", "collisions, judged by the simulator's ground truth", _safety)
    safety.add_argument("--seed", type=int, default=0, help="(default 0)")
    safety.add_argument(
        "--collisions",
        type=positive(""),
        default=1000,
        metavar="N",
        help="and as many requests aimed at the body or a zone (default 1000)",
    )
    safety.add_argument(
        "--minutes", type=positive(""), default=30.0, help="of simulated free motion (default 30)"
    )
    safety.add_argument(
        "--only",
        nargs="+",
        default=(),
        choices=("links", "hands", "clearance", "pushes", "motion", "faults"),
        help="parts to run (default all)",
    )
    balance = command(kinds, "balance", "standing, pushes and feats, likewise", _balance)
    balance.add_argument("--seed", type=int, default=0, help="(default 0)")
    _register_walk(kinds)
    faults = command(kinds, "faults", "single faults at random moments, likewise", _faults)
    faults.add_argument("--seed", type=int, default=0, help="(default 0)")
    faults.add_argument(
        "--count", type=positive(""), default=560, metavar="N", help="(default 560)"
    )
    identify = command(kinds, "identify", "time and memory to identify from a long log", _identify)
    identify.add_argument(
        "--minutes", type=positive(""), default=60.0, help="of 1 kHz data (default 60)"
    )
    identify.add_argument("--format", choices=("bag", "csv"), default="bag", help="(default bag)")
    command(kinds, "limits", "time and memory at each limit on size, and just past it", _limits)
    command(kinds, "learned", "forward dynamics from identified and learned models", _learned)


def _register_walk(kinds: Any) -> None:
    walk = command(kinds, "walk", "walking, pushes and stops in mid-stride, likewise", _walk)
    walk.add_argument("--seed", type=int, default=0, help="the first (default 0)")
    walk.add_argument("--seeds", type=positive(""), default=10, metavar="N", help="(default 10)")
    walk.add_argument(
        "--seconds", type=positive("s"), default=60.0, help="at 0.8 m/s, for each seed (default 60)"
    )
    walk.add_argument(
        "--minutes", type=positive(""), default=10.0, help="of random commands in all (default 10)"
    )
    walk.add_argument(
        "--only",
        nargs="+",
        default=(),
        choices=("speed", "directions", "pushes", "stops", "wandering", "beyond", "slabs"),
        help="parts to run (default all)",
    )


def _walk(options: argparse.Namespace) -> int:
    from gems_control.bench.walk import run

    seeds = range(abs(options.seed), abs(options.seed) + max(int(options.seeds), 1))
    return 0 if run(seeds, options.seconds, options.minutes, options.only) else 1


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


def _loop(options: argparse.Namespace) -> int:
    from gems_control.bench.loop import run
    from gems_control.bringup import Setup

    mount = "floor" if options.walk else options.mount
    usual = "walk" if options.walk else "stand" if mount == "floor" else "whole_body"
    setup = Setup(
        mount=mount,
        mechanism=options.mechanism or usual,
        priority=options.priority,
        strict_time=True,
        view_port=free_port(port=0) if options.view else 0,
    )
    return 0 if run(setup, options.seconds, options.changes, options.walk) else 1


def _safety(options: argparse.Namespace) -> int:
    from gems_control.bench.safety import run

    count = max(int(options.collisions), 1)
    return 0 if run(abs(options.seed), count, options.minutes, options.only) else 1
