"""The half of a session that reads the robot and lets time pass."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gems_control.runtime import progress
from gems_control.runtime.goals import transform
from gems_control.runtime.values import (
    ESTIMATED_WORLD,
    Quantity,
    frame_of,
    has_setpoint,
    quantity_of,
)
from gems_control.safety.gate import LIMITED, RUNNING, STOPPED
from gems_control.scripting.backend import Backend
from gems_control.scripting.errors import (
    BlockedError,
    CancelledError,
    RefusedError,
    StoppedError,
    TimedOutError,
)
from gems_control.scripting.poses import Pose, finite, positive
from gems_control.vmc.parts import Part
from gems_description.errors import InputError, unknown
from gems_description.model import Array

Result = TypeVar("Result")
TICK = 0.01
"""Seconds between two looks at a condition."""
ANSWER_TIME = 10.0  # s in which vmc must have taken a message
_ROUNDING = 1e-6  # s
_FAILURES = {
    progress.REFUSED: RefusedError,
    progress.BLOCKED: BlockedError,
    progress.CANCELLED: CancelledError,
}


class GateState(NamedTuple):
    """The gate's `mode`: ``waiting``, ``running``, ``limited`` or ``stopped``, and its `cause`."""

    mode: str
    cause: str

    @classmethod
    def of(cls, text: str) -> "GateState":
        mode, _, cause = text.partition(": ")
        return cls(mode, cause)

    @property
    def runs(self) -> bool:
        return self.mode in (RUNNING, LIMITED)


class Joint(NamedTuple):
    """As measured: [rad or m], per second, and [N m or N]. What the robot does not report is NaN."""

    position: float
    velocity: float
    effort: float


@contextlib.contextmanager
def refusals() -> Iterator[None]:
    """Give bad input its type for scripts."""
    try:
        yield
    except InputError as error:
        raise RefusedError(str(error)) from None


class Observer:
    """A `frame` is a link, ``odom`` on the floor, or empty for the one that a coordinate is seen from.

    Whatever lets time pass raises `StoppedError` once for each stop that the script did not ask for.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._started = backend.time()
        self._states_seen = len(backend.gate_states())

    @property
    def backend(self) -> Backend:
        """For the suite's own procedures. It is no part of the public interface."""
        return self._backend

    @property
    def time(self) -> float:
        """Seconds of the robot's time since the session began."""
        return self._backend.time() - self._started

    @property
    def gate(self) -> GateState:
        return GateState.of(self._backend.gate_states()[-1])

    def sleep(self, seconds: float) -> None:
        """Let `seconds` of the robot's time pass."""
        with refusals():
            self._sleep_until(self.time + float(finite("seconds", seconds)))

    def ticks(self, seconds: float, rate: float = 100.0) -> Iterator[float]:
        """Yield the time since the first, `rate` times a second. Ticks that were missed are skipped."""
        with refusals():
            period = 1 / positive("rate", rate)
            seconds = positive("seconds", seconds)
        start = self.time
        while (elapsed := self.time - start) < seconds - _ROUNDING:
            yield elapsed
            passed = (self.time - start + _ROUNDING) // period
            self._sleep_until(start + (passed + 1) * period)

    def wait_until(
        self, condition: Callable[[], Result], timeout: float, what: str = "the condition"
    ) -> Result:
        """Return the first true result of `condition`, or raise `TimedOutError` after `timeout` [s]."""
        for _ in self.ticks(timeout, 1 / TICK):
            if result := condition():
                return result
        raise TimedOutError(f"waited {timeout:g} s for {what}")

    def _sleep_until(self, end: float) -> None:
        while (left := end - self.time) > _ROUNDING:
            self._backend.advance(min(left, TICK))
            self._notice_stops()

    def _notice_stops(self) -> None:
        states = self._backend.gate_states()
        unseen = states[self._states_seen :]
        self._states_seen = len(states)
        for state in map(GateState.of, unseen):
            if state.mode == STOPPED:
                raise StoppedError(*state)

    def joints(self) -> dict[str, Joint]:
        """The actuated joints, by name."""
        actuated = self._backend.mechanism.robot.model.actuated
        states = self._backend.joint_state().T.tolist()
        return {
            joint.name: Joint(q, v, joint.drive.effort_sign * effort)
            for joint, (q, v, effort) in zip(actuated, states, strict=True)
        }

    def pose(self, name: str, frame: str = "") -> Pose:
        """Where a point or an orientation of the mechanism is, or else a link, seen from the root."""
        mechanism = self._backend.mechanism
        if name not in mechanism.coordinates and name in mechanism.robot.model.links:
            return Pose.of(self._transform(name, frame or mechanism.robot.model.root))
        part = self._coordinate(name, Quantity.POINT, Quantity.ORIENTATION)
        return self._seen_in(frame, part, self._backend.value(part))

    def position(self, name: str, frame: str = "") -> Array:
        """The position [m] of `pose`."""
        return self.pose(name, frame).position

    def value(self, coordinate: str) -> Array:
        """Any coordinate's numbers, without its goal taken off. An orientation is a quaternion."""
        part = self._coordinate(coordinate)
        return _own_numbers(part, self._backend.value(part))

    def setpoint(self, coordinate: str) -> Array:
        """Where a coordinate's goal is on its way, in the form of `value`."""
        part = self._coordinate(coordinate)
        if not has_setpoint(part):
            raise RefusedError(f"{coordinate} has no goal")
        return _own_numbers(part, self._backend.setpoint(part))

    def wrench(self, point: str, frame: str = "") -> Array:
        """The estimated force [N] on a watched point of the safety file, then the torque [N m].

        Both are along the axes of `frame`, by default the root's.
        """
        with refusals():
            wrench = self._backend.wrench(point)
        if frame:
            rotation = self._transform(self._backend.mechanism.robot.model.root, frame)[:3, :3]
            wrench = (wrench.reshape(2, 3) @ rotation.T).ravel()
        return wrench

    def force(self, point: str, frame: str = "") -> Array:
        """The force [N] of `wrench`."""
        return self.wrench(point, frame)[:3]

    def get(self, name: str, node: str = "vmc") -> Any:
        """A parameter of ``vmc`` or ``safety``, in SI."""
        with refusals():
            values = self._backend.parameters(node)
        if name not in values:
            raise RefusedError(unknown("parameter", name, values))
        return values[name]

    def _require_running(self) -> None:
        self._notice_stops()
        if not self.gate.runs:
            raise StoppedError(*self.gate)

    def _await(self, condition: Callable[[], bool], what: str) -> None:
        if not condition():
            self.wait_until(condition, ANSWER_TIME, what)

    def _raise_failure(self, name: str, number: int, status: progress.GoalStatus) -> None:
        if status.number != number:
            raise CancelledError(f"{name} was sent another goal")
        if status.cause == progress.GATE_STOPPED:
            self._await(lambda: not self.gate.runs, "the gate's cause")
            self._require_running()
        if status.state in _FAILURES:
            raise _FAILURES[status.state](status.cause)

    def _coordinate(self, name: str, *quantities: Quantity) -> Part:
        coordinates = self._backend.mechanism.coordinates
        if name not in coordinates:
            raise RefusedError(unknown("coordinate", name, coordinates))
        quantity = quantity_of(coordinates[name])
        if quantities and quantity not in quantities:
            wanted = " or ".join(each.value for each in quantities)
            raise RefusedError(f"{name} is a coordinate of {quantity.value}, not of {wanted}")
        return coordinates[name]

    def _transform(self, source: str, target: str) -> Array:
        """The pose of one frame in another."""
        robot = self._backend.mechanism.robot
        q = robot.ready_pose
        q[-len(robot.joint_names) :] = self._backend.joint_state()[0]
        if robot.floating and ESTIMATED_WORLD in (source, target):
            q[:7] = self._backend.root_pose()
        with refusals():
            return transform(robot, q, source, target)

    def _seen_in(self, frame: str, part: Part, numbers: Array) -> Pose:
        pose = Pose(numbers[:3], numbers[3:])
        own = frame_of(part, self._backend.mechanism)
        return pose if frame in ("", own) else Pose.of(self._transform(own, frame) @ pose.matrix)


def _own_numbers(part: Part, numbers: Array) -> Array:
    halves = {Quantity.POINT: slice(3), Quantity.ORIENTATION: slice(3, 7)}
    return np.array(numbers[halves.get(quantity_of(part), slice(None))])
