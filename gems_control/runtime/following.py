"""One goal of a ``FollowJointTrajectory`` action, from its acceptance to its result, without ROS."""

import enum
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gems_control.runtime.control import ControlCycle
from gems_control.runtime.goals import send_trajectory
from gems_control.runtime.progress import BLOCKED, CANCELLED, GATE_STOPPED, Progress
from gems_control.vmc import JointTrajectory
from gems_description.errors import InputError, unknown
from gems_description.model import Array

_GOAL_TIME = 1.0  # s that the joints get to settle, unless the goal says otherwise


class Code(enum.IntEnum):
    """The action's standard result codes."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    INVALID_JOINTS = -2
    OLD_HEADER_TIMESTAMP = -3
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class Result(NamedTuple):
    code: Code
    cause: str = ""


class Feedback(NamedTuple):
    """Rows of position and velocity, for the trajectory's joints in its own order."""

    stamp: int
    desired: Array
    actual: Array


Tolerances = Mapping[str, tuple[float, float]]
"""Of position and velocity, by joint. As in the action, 0 is the default, and below 0 is none."""


class Following:
    """Starts a trajectory. Call `update` now and then, beside the cycle, until there is a `result`.

    Args:
        cycle: That runs the mechanism.
        progress: Of that cycle's goals.
        coordinate: A `TrajectoryError`.
        trajectory: What to follow.
        delay: From now until its start [s].
        path_tolerance: On the way. By default only the coordinate's own ``tolerance`` holds.
        goal_tolerance: At the end. By default that of the mechanism's ``tuning``, on position.
        goal_time: After the end, in which to come within that [s]; 0 for the default.

    Attributes:
        result: None while it is under way. A goal that cannot be followed has one at once.
    """

    def __init__(
        self,
        cycle: ControlCycle,
        progress: Progress,
        coordinate: str,
        trajectory: JointTrajectory,
        delay: float = 0.0,
        path_tolerance: Tolerances | None = None,
        goal_tolerance: Tolerances | None = None,
        goal_time: float = 0.0,
    ) -> None:
        self.names = trajectory.names
        self.result: Result | None = None
        self._cycle = cycle
        self._progress = progress
        self._coordinate = coordinate
        self._live = live = cycle.live
        self._stops = cycle.stops
        self._goal_time = goal_time if goal_time > 0 else _GOAL_TIME
        self._ended: float | None = None
        part = live.mechanism.coordinates[coordinate]
        known = part.signal.axes.names
        code = Code.INVALID_JOINTS
        try:
            with progress.receiving(coordinate) as moved:
                for name in (*self.names, *(path_tolerance or ()), *(goal_tolerance or ())):
                    if name not in known:
                        raise InputError(unknown("joint", name, known))
                old = delay < -trajectory.duration
                code = Code.OLD_HEADER_TIMESTAMP if old else Code.INVALID_GOAL
                moved += send_trajectory(cycle, coordinate, trajectory, delay)
        except InputError as error:
            self.result = Result(code, str(error))
            return
        self._number = progress.statuses[coordinate].number
        self._columns = [known.index(name) for name in self.names]
        self._rows = [part.inputs[column] for column in self._columns]
        settled = live.mechanism.tolerance(part.signal.axes.unit)
        self._path_tolerance = self._table(path_tolerance or {}, np.inf)
        self._goal_tolerance = self._table(goal_tolerance or {}, settled)

    def _table(self, given: Tolerances, position: float) -> Array:
        table = np.array([given.get(name, (0.0, 0.0)) for name in self.names], dtype=float).T
        return np.where(table > 0, table, np.where(table < 0, np.inf, [[position], [np.inf]]))

    def _look(self) -> tuple[Feedback, bool, str]:
        controller = self._live.controller
        reference = controller.trackers[self._coordinate].reference
        actual = controller.program.tables.table[:2, self._rows]
        feedback = Feedback(self._cycle.stamp, reference.state[:2, self._columns], actual)
        return feedback, reference.busy, reference.status

    def update(self) -> Feedback:
        """Judge the present state, and return it."""
        cycle = self._cycle
        feedback, busy, status = cycle.commands.call(self._look)
        if self.result:
            return feedback
        errors = abs(feedback.actual - feedback.desired)
        if self._superseded:
            self.result = Result(Code.INVALID_GOAL, "another trajectory took its place")
        elif cycle.live is not self._live:
            self.result = Result(Code.INVALID_GOAL, "the mechanism was replaced")
        elif cycle.stops != self._stops:
            self.result = Result(Code.PATH_TOLERANCE_VIOLATED, GATE_STOPPED)
        elif busy:
            if cause := self._violation(errors, self._path_tolerance):
                self._brake(BLOCKED, cause)
                self.result = Result(Code.PATH_TOLERANCE_VIOLATED, cause)
        elif status != "holding":
            self.result = Result(Code.PATH_TOLERANCE_VIOLATED, status)
        else:
            self._settle(errors, 1e-9 * feedback.stamp)
        return feedback

    def _settle(self, errors: Array, now: float) -> None:
        if self._ended is None:
            self._ended = now
        if not (cause := self._violation(errors, self._goal_tolerance)):
            self.result = Result(Code.SUCCESSFUL)
        elif now - self._ended > self._goal_time:
            self.result = Result(Code.GOAL_TOLERANCE_VIOLATED, cause)

    def cancel(self) -> None:
        """Brake to rest, unless another trajectory has taken over."""
        if self.result is None:
            self.result = Result(Code.SUCCESSFUL, CANCELLED)
            if not self._superseded and self._cycle.live is self._live:
                self._brake(CANCELLED, "asked for")

    def abandon(self) -> None:
        """The controller is ending, and the gate's hold will bring the robot to rest."""
        self.result = self.result or Result(Code.PATH_TOLERANCE_VIOLATED, "vmc is shutting down")

    @property
    def _superseded(self) -> bool:
        return self._progress.taken[self._coordinate] != self._number

    def _brake(self, state: str, cause: str) -> None:
        send_trajectory(self._cycle, self._coordinate, None)
        self._progress.conclude(self._coordinate, state, cause)

    def _violation(self, errors: Array, tolerance: Array) -> str:
        row, column = np.unravel_index((errors / tolerance).argmax(), errors.shape)
        if errors[row, column] <= tolerance[row, column]:
            return ""
        return (
            f"the {('position', 'velocity')[row]} of {self.names[column]} is off by "
            f"{errors[row, column]:.3g}, more than {tolerance[row, column]:g}"
        )
