"""`gems record`, `gems report` and `gems replay`."""

import argparse
import contextlib
import datetime
import functools
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gems_control.cli.common import (
    add_client_options,
    add_force_option,
    add_robot_options,
    command,
    connect,
    load_robot,
    positive,
)
from gems_control.reporting.outputs import check_output
from gems_control.reporting.progress import Progress


def register(commands: Any) -> None:
    record = command(commands, "record", "write a bag of the running robot, until Ctrl-C", _record)
    record.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="a new folder (default: named by the time)"
    )
    record.add_argument(
        "--seconds",
        type=positive("s"),
        default=math.inf,
        metavar="S",
        help="end after so much of the robot's time",
    )
    add_client_options(record)
    report = command(commands, "report", "plot a black box, or what gems record wrote", _report)
    report.add_argument(
        "bag", type=Path, metavar="BAG", help="from gems record, or in ~/.ros/gems_black_box"
    )
    report.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="(default: the bag's name, with .png)"
    )
    add_force_option(report)
    replay = command(
        commands,
        "replay",
        "run the checks over a log of joint states; exit 1 if any would stop",
        _replay,
    )
    replay.add_argument("bag", type=Path, metavar="LOG", help="ROS 1 or ROS 2 bag, or CSV file")
    replay.add_argument(
        "--safety",
        metavar="FILE",
        help="(default: a black box's own limits, else the file beside --robot, else the shipped one)",
    )
    add_robot_options(replay)
    replay.add_argument(
        "--namespace", default="", help="whose topics to read, if the bag has several robots"
    )


def _record(options: argparse.Namespace) -> int:
    from gems_control.nodes.client.recorder import Recorder

    path = options.output or Path(f"recording_{datetime.datetime.now():%Y%m%dT%H%M%S}")
    with connect(options) as client:
        recorder = Recorder(client)
        print(f"gems: recording to {path}", file=sys.stderr)
        with contextlib.suppress(KeyboardInterrupt):
            recorder.record(path, options.seconds)
    print(f"{path}: {recorder.states} states over {recorder.seconds:.2f} s")
    return 0


def _report(options: argparse.Namespace) -> int:
    from gems_control.bags.reader import open_bag
    from gems_control.bags.report import report
    from gems_control.bags.work_report import VALUES, work_report
    from gems_control.reporting.plots import check_destination

    plot = options.output or Path(f"{options.bag.resolve().stem}.png")
    check_destination(plot)
    check_output(plot, "gems report", force=options.force)
    with open_bag(options.bag) as bag:
        lines = (work_report if bag.names_under(VALUES) else report)(bag, plot)
        print(*lines, f"Plot: {plot}", sep="\n")
    return 0


def _tell_causes(run: Callable[..., Iterator[tuple[float, str]]], size: int) -> int:
    found = 0
    with Progress("replaying", size) as progress:
        for time, cause in run(progress.advance):
            progress.say(f"{time:8.3f} s  {cause}")
            found += 1
    return found


def _summarise(states: int, causes: int, notes: list[str], margins: dict[str, float]) -> None:
    print(f"{states} states, {causes} cause(s) for a stop.", *notes, sep="\n")
    if margins:
        print("Least margins:", ", ".join(f"{name} {least:.0%}" for name, least in margins.items()))


def _replay(options: argparse.Namespace) -> int:
    from gems_control.bags import writer
    from gems_control.bags.logged_robot import as_replayed
    from gems_control.bags.logs import open_log, recorded_descriptions
    from gems_control.bags.reader import Bag
    from gems_control.bags.replay import Replay, recorded_limits
    from gems_control.bags.rerun import Rerun
    from gems_control.bringup.setups import Setup, chosen_files
    from gems_control.dynamics import Robot
    from gems_control.safety import Limits

    model = load_robot(options, recorded_descriptions(options.bag, options.namespace)).model
    reading = functools.partial(
        open_log, options.bag, options.namespace, currents=model.plant.effort == "current"
    )
    with reading() as log:
        if isinstance(log, Bag) and log.count(writer.BEGINNING):
            robot = Robot(model)
            rerun = Rerun(log, robot, options.safety and Limits.from_file(robot, options.safety))
            found = _tell_causes(rerun.run, log.size)
            _summarise(rerun.count, found, [], rerun.least_margins)
            return 1 if found else 0
        logged, notes = as_replayed(model, log)
        robot = Robot(logged)
        own_limits = isinstance(log, Bag) and not options.safety and recorded_limits(log, robot)
    safety = options.safety or chosen_files(Setup(robot=options.robot), model)["safety"]
    limits = own_limits or Limits.from_file(robot, safety)
    with reading() as log:
        replay = Replay(limits, log)
        found = _tell_causes(replay.run, log.size)
    _summarise(replay.count, found, [*notes, *replay.notes], replay.judge.least_margins)
    if replay.judge.without_effort:
        print(
            f"{replay.judge.without_effort} states have no effort, so the tripwire could not judge them."
        )
    return 1 if found else 0
