"""A picture of what a black box recorded."""

from pathlib import Path
from typing import Any

import numpy as np

from gems_control.bags import writer
from gems_control.bags.reader import Bag
from gems_control.bags.replay import recorded_limits
from gems_control.dynamics import Robot
from gems_control.reporting.plots import new_figure, save
from gems_control.safety.checks import CHECK_VALUES
from gems_control.safety.droop import effective_floor
from gems_control.serialization.cdr import read_command
from gems_description.model import Array

_SHOWN_JOINTS = 4


def _liveliest(values: Array) -> list[int]:
    return [int(j) for j in np.argsort(-np.ptp(np.nan_to_num(values), axis=0))[:_SHOWN_JOINTS]]


def _with_limit(axes: Any, times: Array, values: Array, limit: float, label: str) -> None:
    axes.plot(times, values, color="0.2", linewidth=1)
    axes.axhline(limit, color="tab:red", linestyle="--", linewidth=0.8)
    axes.set_ylabel(label)


def report(bag: Bag, plot: Path) -> list[str]:
    """Plot a recording, and return its story in lines. Time is zero at the last stop."""
    for topic in (writer.STATES, writer.DESCRIPTION, writer.CHECKS, writer.LIMITS):
        bag.require(topic)
    robot = Robot.from_urdf_text(bag.texts(writer.DESCRIPTION)[-1][1])
    limits = recorded_limits(bag, robot)
    names = robot.joint_names
    assert limits
    times, speeds = bag.joint_table(writer.STATES, names, ("velocity",))
    asked_at, asked = bag.joint_table(writer.REQUESTS, names, ("effort",))
    checks = dict(
        zip(
            CHECK_VALUES,
            bag.joint_table(writer.CHECKS, CHECK_VALUES, ("effort",))[1][:, 0].T,
            strict=True,
        )
    )
    commands = np.array([read_command(data)[0] for _, _, data in bag.raw(writer.COMMANDS)])
    events = [(time * 1e-9, state) for time, state in bag.texts(writer.GATE_STATE)]
    zero, title = next(
        ((t, s) for t, s in reversed(events) if s.startswith("stopped")), (times[-1], "no stop")
    )
    times = times - zero

    figure, (motion, torque, force, peak, bus) = new_figure(5)
    for j in _liveliest(speeds[:, 0]):
        motion.plot(times, speeds[:, 0, j], label=names[j], linewidth=1)
    for j in _liveliest(commands / limits.peak_torque):
        (line,) = torque.plot(times, commands[:, j], label=names[j], linewidth=1)
        torque.plot(asked_at - zero, asked[:, 0, j], ":", color=line.get_color(), linewidth=1)
    for axes, label in (
        (motion, "speed [rad/s]"),
        (torque, "command, and request\n(dotted) [N m]"),
    ):
        axes.set_ylabel(label)
        axes.legend(loc="upper left", fontsize=8)
    _with_limit(force, times, checks["force"], limits["tripwire.collision_force"], "felt force [N]")
    _with_limit(
        peak, times, checks["predicted_peak"], limits.region.transient, "predicted impact [N]"
    )
    _with_limit(
        bus,
        times,
        checks["bus_voltage"],
        effective_floor(limits) if "droop.floor" in limits else np.nan,
        "bus [V]",
    )
    for axes in figure.axes:
        axes.axvline(0, color="tab:red", linewidth=0.8)
    bus.set_xlabel("time from the stop [s]")
    figure.suptitle(title.replace("$", r"\$"), fontsize=10, wrap=True)
    save(figure, plot, "gems report")
    return [
        f"{len(times)} states over {times[-1] - times[0]:.2f} s",
        *(f"{time - zero:8.3f} s  {state}" for time, state in events),
        f"Largest felt force {checks['force'].max():.1f} N; "
        f"largest predicted impact {checks['predicted_peak'].max():.0f} N.",
    ]
