"""A picture of what `gems record` wrote: each coordinate beside its goal, and the contact forces."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gems_control.bags import writer
from gems_control.bags.reader import Bag
from gems_control.reporting.plots import new_figure, save
from gems_control.serialization import cdr
from gems_description.model import Array

VALUES = "/vmc/value/"
_SETPOINTS = "/vmc/setpoint/"
_CONTACTS = "/safety/contact/"
_MOST_PANELS = 6  # of coordinates
_MOST_LINES = 4  # in one panel


class _Series(NamedTuple):
    times: Array
    rows: Array
    labels: list[str]


class _Panel(NamedTuple):
    title: str
    value: _Series
    goal: _Series | None

    @property
    def rank(self) -> tuple[float, float]:
        """Goals that moved come first, then values that did."""
        moved = np.ptp(self.goal.rows, axis=0).max() if self.goal else 0.0
        return round(float(moved), 3), float(np.ptp(self.value.rows, axis=0).max())


class _Recording:
    """Times are the robot's own, from the first joint state, however fast they passed."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        pairs = [(time, cdr.stamp_of(data) or time) for _, time, data in bag.raw(writer.STATES)]
        self._first = pairs[0][0]
        self._recorded, self.times = 1e-9 * (np.array(pairs) - pairs[0]).T

    def time(self, recorded: Any) -> Any:
        return np.interp(1e-9 * (np.asarray(recorded) - self._first), self._recorded, self.times)

    def series(self, topic: str) -> _Series | None:
        messages = list(self._bag.raw(topic))
        if not messages:
            return None
        kind = self._bag.kind(topic).rpartition("/")[2]
        if kind == "JointState":
            tables = [cdr.read_positions(data) for _, _, data in messages]
            labels = list(tables[-1])
            rows: Any = [list(table.values()) for table in tables]
        elif kind == "Float64MultiArray":
            rows = [cdr.read_command(data)[0] for _, _, data in messages]
            labels = [str(axis) for axis in range(len(rows[-1]))]
        else:
            rows = [
                cdr.read_doubles(data, 7 if kind == "PoseStamped" else 3) for *_, data in messages
            ]
            labels = list("xyz")
        # Another mechanism may have given the name another size.
        kept = [index for index, row in enumerate(rows) if len(row) == len(rows[-1])]
        times = self.time([messages[index][1] for index in kept])
        return _Series(times, np.array([rows[index] for index in kept]), labels)


def _panel(recording: _Recording, name: str, is_pose: bool) -> _Panel:
    value = recording.series(VALUES + name)
    goal = recording.series(_SETPOINTS + name)
    assert value
    if not is_pose:
        return _Panel(name, value, goal)
    # An orientation has no goal for its position, so its setpoint repeats the value there.
    turns = goal and np.isin(goal.rows[:, :3], value.rows[:, :3]).mean() > 0.5
    start = Rotation.from_quat(value.rows[0, 3:]).inv()

    def half(series: _Series) -> _Series:
        if turns:
            return series._replace(
                rows=(Rotation.from_quat(series.rows[:, 3:]) * start).as_rotvec()
            )
        return series._replace(rows=series.rows[:, :3])

    return _Panel(f"{name} [{'rad' if turns else 'm'}]", half(value), goal and half(goal))


def _plot(axes: Any, panel: _Panel) -> None:
    shown = np.argsort(-np.ptp(panel.value.rows, axis=0))[:_MOST_LINES]
    for axis in sorted(shown):
        label = panel.value.labels[axis]
        (line,) = axes.plot(panel.value.times, panel.value.rows[:, axis], label=label, linewidth=1)
        if panel.goal:
            axes.plot(panel.goal.times, panel.goal.rows[:, axis], ":", color=line.get_color())
    axes.set_ylabel(panel.title)
    axes.legend(loc="upper left", fontsize=8)


def work_report(bag: Bag, plot: Path) -> list[str]:
    """Plot a recording, and return its story in lines."""
    bag.require(writer.STATES)
    recording = _Recording(bag)
    panels = [
        _panel(recording, name, bag.kind(VALUES + name).endswith("PoseStamped"))
        for name in bag.names_under(VALUES)
    ]
    panels = sorted(panels, key=lambda panel: panel.rank, reverse=True)[:_MOST_PANELS]
    figure, stack = new_figure(len(panels) + 1)
    for axes, panel in zip(stack, panels, strict=False):
        _plot(axes, panel)
    events = [(recording.time(time), state) for time, state in bag.texts(writer.GATE_STATE)]
    lines = [f"{len(recording.times)} states over {recording.times[-1]:.2f} s"]
    lines += [f"{time:8.3f} s  {state}" for time, state in events]
    for point in bag.names_under(_CONTACTS):
        series = recording.series(_CONTACTS + point)
        assert series
        force = np.linalg.norm(series.rows, axis=1)
        stack[-1].plot(series.times, force, label=point, linewidth=1)
        stack[-1].legend(loc="upper left", fontsize=8)
        lines.append(f"Largest force on {point}: {force.max():.1f} N")
    for time in (time for time, state in events if state.startswith("stopped")):
        for axes in stack:
            axes.axvline(time, color="tab:red", linewidth=0.8)
    stack[-1].set_ylabel("contact force [N]")
    stack[-1].set_xlabel("time [s]")
    figure.suptitle("Values, and their goals (dotted)", fontsize=10)
    save(figure, plot, "gems report")
    return [*lines, f"Plotted: {'; '.join(panel.title for panel in panels)}"]
