"""Joint states together with the gate's commands, which tell what an effort state may not."""

from functools import cached_property

import numpy as np
from scipy.signal import butter, sosfiltfilt

from gems_control.dynamics.robot import Robot
from gems_control.identification.cleaning import in_order, unwrapped
from gems_control.identification.samples import Samples, smoothed
from gems_control.identification.tap import Tap
from gems_description.errors import GemsError
from gems_description.model import Array

_WEIGHED_EVERY = 0.02  # s; the weight is interpolated in between
_FEWEST_ROWS = 40
_LEAST_HEARD = 0.8  # share of the states, and of the commands, that must have arrived


class Record:
    """A tap's messages from state number `first` on, on an even grid. Columns are the joints.

    Attributes:
        period: Between two rows [s].
        effort: In the robot's own unit, with the declared sign applied. NaN where there is none.

    Raises:
        GemsError: If too few messages came.
    """

    def __init__(self, robot: Robot, tap: Tap, first: int = 0) -> None:
        self.robot = robot
        joints = robot.model.actuated
        states = tap.states[first:]
        origin = states[0][0] if states else 0
        commands = [command for command in tap.commands if command[0] >= origin]
        if min(len(states), len(commands)) < _FEWEST_ROWS:
            raise GemsError("too few joint states or commands of the gate have arrived")
        logged = 1e-9 * np.array([stamp - origin for stamp, _ in states])
        log = in_order([(logged, np.array([rows for _, rows in states]))])
        logged, rows = next(unwrapped(log, [joint.kind != "prismatic" for joint in joints]))
        self.period = float(np.median(np.diff(logged)))
        self.times = np.arange(round(logged[-1] / self.period) + 1) * self.period
        if min(len(logged), len(commands)) < _LEAST_HEARD * len(self.times):
            raise GemsError(
                f"of {len(self.times)} periods, {len(logged)} joint states and {len(commands)} "
                "commands have arrived; run this on the gate's host, with less else running"
            )
        self.q, self.v, effort = (resampled(self.times, logged, rows[:, i]) for i in range(3))
        if not robot.model.plant.velocity or np.isnan(self.v).any():
            self.v = np.gradient(self.q, self.period, axis=0)
        self.effort = effort * [joint.drive.effort_sign for joint in joints]
        self.effort[:, ~effort.any(axis=0) | (robot.model.plant.effort == "none")] = np.nan
        sent = 1e-9 * np.array([stamp - origin for stamp, _ in commands])
        latest = sent.searchsorted(self.times + self.period / 2).clip(min=1) - 1
        self._command = np.array([torque for _, torque in commands])[latest]

    @property
    def seconds(self) -> float:
        return float(self.times[-1])

    @cached_property
    def weight(self) -> Array:
        """The declared robot's gravity torque [N m]."""
        some = slice(None, None, max(round(_WEIGHED_EVERY / self.period), 1))
        weights = np.array([self.robot.gravity_torque(q) for q in self.q[some]])
        return resampled(self.times, self.times[some], weights)

    def asked(self, lag: float = 0.0) -> Array:
        """The torque [N m] that the motors were asked for `lag` [s] before, with the firmware's."""
        command = resampled(self.times - lag, self.times, self._command) if lag else self._command
        return command + self.weight if self.robot.model.plant.adds_gravity else command

    def filtered(self, signal: Array, highest: float, lowest: float = 0.0) -> Array:
        """What a signal has between two frequencies [Hz], with no lag."""
        highest = min(highest, 0.4 / self.period)
        band, kind = ([lowest, highest], "bandpass") if lowest else (highest, "lowpass")
        sections = butter(3, band, kind, fs=1 / self.period, output="sos")
        return np.asarray(sosfiltfilt(sections, signal, axis=0, padtype="even"))

    def rate(self, signal: Array) -> Array:
        return np.asarray(np.gradient(signal, self.period, axis=0))

    def samples(self, torque: Array) -> Samples:
        """The motion as the fits take it, with `torque` for its efforts."""
        rows = np.stack([self.q, self.v, torque], axis=1)
        parts = 1 + len(rows) // 5000
        stretches = zip(np.array_split(self.times, parts), np.array_split(rows, parts), strict=True)
        return smoothed(stretches, self.robot.joint_names)


def resampled(times: Array, known_times: Array, columns: Array) -> Array:
    """Each column at other `times`, by linear interpolation."""
    return np.column_stack([np.interp(times, known_times, column) for column in columns.T])
