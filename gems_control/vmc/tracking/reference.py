"""The reference of some joints: one trajectory after another, with no jump at a seam.

A trajectory that starts about where the reference is starts at once, and the difference between
the two dies away. One that starts elsewhere or later is first travelled to. One that is too fast
is slowed, and one that is cancelled is braked, both along its path.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gems_control.actuation.formulas import smoothstep_window
from gems_control.dynamics.coupling import Indices
from gems_control.vmc.pace import Pace
from gems_control.vmc.tracking.spline import Spline, at_rest
from gems_control.vmc.tracking.trajectory import JointTrajectory
from gems_description.errors import InputError, unknown
from gems_description.model import Array, Joint

_SLACK = 1e-3  # rad or m by which a trajectory may pass a limit, for rounding
_ROUNDING = 1.01  # likewise, on a speed
_STILL = 1e-6
_LONGEST_WAIT = 60.0  # s


class SeamLimits(NamedTuple):
    speed: float  # at which a gap in position closes
    acceleration: float  # likewise, a gap in rate
    jerk: Array  # per joint: the permitted torque rate over its inertia
    shortest: float


class Order(NamedTuple):
    """A trajectory that has been checked, and when it starts."""

    path: Spline  # ends at rest
    columns: Indices
    delay: float


class _Halt(NamedTuple):
    """How a trajectory is braked. Both splines run on the time since that began."""

    clock: Spline  # the trajectory's own time
    shift: Spline  # from its path to where the robot is; it ends last


def _paced(state: Array, pace: float, change: float) -> Array:
    """A path's state, if its clock runs at `pace`, and that changes by `change` per second."""
    return np.asarray(np.array([[1, 0, 0], [0, pace, 0], [0, change, pace**2]]) @ state)


class MovingReference:
    """`state` has rows of position, rate and acceleration. `follow` may be called from any thread.

    Args:
        joints: That it moves.
        limits: On its seams.
        leash: By how much more than usual a robot that the gate slows may fall behind [rad or m].

    Attributes:
        speeds: That the joints may have. A faster trajectory is slowed.
        limited: Whether the gate is changing the robot's torques.
    """

    def __init__(self, joints: Sequence[Joint], limits: SeamLimits, leash: float) -> None:
        self.speeds = np.array([joint.speed for joint in joints])
        self.limited = False
        self._leash = leash
        self._joints = joints
        self._limits = limits
        self._orders: deque[Order | None] = deque(maxlen=1)
        self.hold(np.zeros(len(joints)))

    def follow(self, trajectory: JointTrajectory | None, delay: float = 0.0) -> None:
        """Check a trajectory, and take it up at the next step. With None, come to rest."""
        self.take(self.prepare(trajectory, delay) if trajectory else None)

    def take(self, order: Order | None) -> None:
        """The quick half of `follow`."""
        self._orders.append(order)

    def prepare(self, trajectory: JointTrajectory, delay: float) -> Order:
        """The slow half of `follow`, which changes nothing.

        Raises:
            InputError: If the trajectory names other joints, or passes their limits.
        """
        names = [joint.name for joint in self._joints]
        for name in set(trajectory.names) - set(names):
            raise InputError(unknown("joint", name, names))
        if not -trajectory.duration <= delay <= _LONGEST_WAIT:
            when = (
                f"starts in {delay:.3g} s"
                if delay > 0
                else f"ended {-delay - trajectory.duration:.3g} s ago"
            )
            raise InputError(f"by its stamp it {when}; use vmc's clock, or a stamp of 0")
        columns = np.array([names.index(name) for name in trajectory.names])
        self._check_speed(trajectory, columns)
        path: Spline = trajectory
        extremes = np.array(path.extremes())
        if (factor := (abs(extremes[:, 1]) / self.speeds[columns]).max()) > 1.0:
            path = path.slowed(factor, since=max(path.times[0], -delay))
        window, end = self._braking(path.points[-1], columns)
        if window:
            braking = Spline([0, window], [path.points[-1], end])
            extremes = np.concatenate([extremes, braking.extremes()])
            times = np.append(path.times, path.duration + window)
            path = Spline(times, np.concatenate([path.points, [end]]))
        for column, positions in zip(columns, extremes[:, 0].T, strict=True):
            joint = self._joints[column]
            if positions.min() < joint.soft[0] - _SLACK or positions.max() > joint.soft[1] + _SLACK:
                raise InputError(
                    f"{joint.name} would go from {positions.min():.3f} to {positions.max():.3f} before it "
                    f"rests, outside its range of {joint.soft[0]:.3f} to {joint.soft[1]:.3f}"
                )
        return Order(path, columns, delay)

    def _check_speed(self, trajectory: JointTrajectory, columns: Indices) -> None:
        """Judge what the sender gave. What our interpolation adds to that is slowed instead."""
        for column, fastest in zip(columns, trajectory.given_speeds, strict=True):
            joint = self._joints[column]
            if fastest > _ROUNDING * joint.speed:
                raise InputError(
                    f"{joint.name} would move at {fastest:.3g}, over its limit of {joint.speed:g}"
                )

    def hold(self, positions: Array) -> None:
        """Be at rest at `positions`, at once."""
        self.state = at_rest(positions)
        self.status = "holding"
        self._time = 0.0  # since the last order, or since braking began
        self._clock = 0.0  # of the order, which may run slower
        self._pace = Pace()
        self._halt: _Halt | None = None
        self._unpaced = self.state  # as it would be if the clock ran at full pace
        self._rest = self.state
        self._stopping: Spline | None = None
        self._order: Order | None = None
        self._approach: Spline | None = None
        self._difference: Spline | None = None

    @property
    def busy(self) -> bool:
        """Whether a trajectory is being followed, or an order is waiting."""
        return bool(self._orders) or self.status == "following"

    def forget_orders(self) -> None:
        self._orders.clear()

    def give_up(self, cause: str, q: Array, v: Array) -> None:
        """If a trajectory is being followed, jump to the robot's `q` and `v` and come to rest."""
        if self.status == "following":
            self._brake(q, v, at_once=True)
            self.status = f"gave up: {cause}"

    def advance(self, dt: float, q: Array, v: Array) -> None:
        """Take a step, while the robot's joints are at `q` and move at `v`."""
        if self._orders:
            if order := self._orders.popleft():
                self._take_up(order)
            else:
                if self.status == "following":
                    self._brake(q, v, at_once=False)
                self.status = "holding"
        if not self._order:
            return
        self._time += dt
        if halt := self._halt:
            state = self._halting(halt, self._time)
            ended = self._time > halt.shift.duration
        else:
            pace = self._pace
            along = self._unpaced[1]
            lag = float((self.state[0] - q) @ along) / (math.hypot(*along) or 1.0)
            pace.update(lag / self._leash, self.limited, dt)
            self._clock += pace.value * dt
            self._unpaced = state = self._at(self._clock)
            if pace.value < 1.0:
                state = _paced(state, pace.value, pace.change)
            ended = self._clock > self._end
        self.state = state
        if ended:
            status = self.status
            self.hold(state[0])
            self.status = status if halt else self.status
        # A trajectory was checked, but a seam may swing out.
        if (outside := (state[0] < self._range[0]) | (state[0] > self._range[1])).any():
            state[0] = state[0].clip(*self._range)
            state[1:, outside] = 0.0

    def _at(self, clock: float) -> Array:
        """The state at a time of the present order."""
        assert self._order
        path, columns, delay = self._order
        state = self._stopping.at(clock) if self._stopping else self._rest.copy()
        early = self._approach and clock < self._approach.duration
        state[:, columns] = (
            self._approach.at(clock) if self._approach and early else path.at(clock - delay)
        )
        if self._difference and clock < self._difference.duration:
            state[:, columns] += self._difference.at(clock)
        return state

    def _halting(self, halt: _Halt, time: float) -> Array:
        clock, pace, change = halt.clock.at(time)[:, 0]
        return _paced(self._at(clock), pace, change) + halt.shift.at(time)

    def _brake(self, q: Array, v: Array, *, at_once: bool) -> None:
        """Slow the clock to a stand, and shift the path so that the robot only brakes."""
        assert self._order
        columns = np.arange(len(q))
        here, along, _ = self._unpaced
        pace = self._pace.value
        robots_pace = min(max(float(v @ along) / (float(along @ along) or 1.0), 0.0), pace)
        robots = self._slowing(robots_pace)
        clock = robots if at_once else self._slowing(pace)
        # The robot goes on by its braking distance, but not beyond where the path would stop.
        stop = self._at(robots.points[-1, 0, 0])[0]
        rest = (q + stop - here).clip(np.minimum(q, stop), np.maximum(q, stop))
        first, last = np.zeros((2, 3, len(q)))
        named = self._order.columns
        first[0, named] = at_once * (q - here)[named]
        last[0, named] = (rest - self._at(clock.points[-1, 0, 0])[0])[named]
        window = max(self._window(last - first, columns), clock.duration)
        self._halt = _Halt(clock, Spline([0, window], [first, last]))
        self._time = 0.0

    def _slowing(self, pace: float) -> Spline:
        """The order's clock, as it slows from `pace` to a stand."""
        speed = pace * abs(self._unpaced[1]).max()
        window = max(smoothstep_window(speed, self._limits.acceleration), self._limits.shortest)
        end = self._clock + pace * window / 2
        return Spline([0, window], np.array([[self._clock, pace, 0], [end, 0, 0]])[:, :, None])

    def _window(self, gap: Array, columns: Indices) -> float:
        """How long a difference of states takes to die away."""
        limits = self._limits
        return max(
            smoothstep_window(abs(gap[0]).max(), limits.speed),
            smoothstep_window(abs(gap[1]).max(), limits.acceleration),
            smoothstep_window(gap[2], limits.jerk[columns]).max(),
            limits.shortest,
        )

    def _braking(self, state: Array, columns: Indices, direction: int = 1) -> tuple[float, Array]:
        """The time to come to rest from a state, and where that is. Backwards, the run-up to it."""
        moving = abs(state[1:]).max() > _STILL
        window = self._window(state - at_rest(state[0]), columns) if moving else 0.0
        return window, at_rest(state[0] + direction * state[1] * window / 2)

    def _take_up(self, order: Order) -> None:
        state = self.state
        stopping = self._rest_of_order() if len(order.columns) < len(self._joints) else None
        self.hold(state[0])
        self._stopping = stopping
        soft = np.array([joint.soft for joint in self._joints]).T
        self._range = np.minimum(soft[0] - _SLACK, state[0]), np.maximum(soft[1] + _SLACK, state[0])
        self._order = order = self._join(state[:, order.columns], order)
        seam = self._difference.duration if self._difference else 0.0
        self._end = max(
            order.path.duration + order.delay, seam, stopping.duration if stopping else 0
        )
        self._unpaced = state
        self.status = "following"

    def _rest_of_order(self) -> Spline | None:
        """How the present order would brake along its path, for joints that the next does not name."""
        if not self._order:
            return None
        if not (halt := self._halt):
            clock = self._slowing(self._pace.value)
            halt = _Halt(clock, Spline(clock.times, np.zeros((2, *self.state.shape))))
            self._time = 0.0
        times = np.linspace(0.0, max(halt.shift.duration - self._time, self._limits.shortest), 5)
        later = [self._halting(halt, self._time + time) for time in times[1:]]
        return Spline(times, [self.state, *later])

    def _join(self, state: Array, order: Order) -> Order:
        """Lay the way from `state` onto a path. Returns the order, put off if that takes longer."""
        (path, columns, delay) = order
        limits = self._limits
        start = max(path.times[0], -delay)
        first = path.at(start)
        lead = start + delay
        if lead < limits.shortest:
            now = np.array([[1, -lead, lead**2 / 2], [0, 1, -lead], [0, 0, 1]]) @ first
            if abs(state[0] - now[0]).max() <= limits.speed * limits.shortest:
                self._approach = Spline([0, lead], [now, first]) if lead > _STILL else None
                gap = state - now
                self._difference = Spline([0, self._window(gap, columns)], [gap, 0 * gap])
                return order
        (stop, stopped) = self._braking(state, columns)
        (run_up, ready) = self._braking(first, columns, -1)
        # Time that the sender gave for this is kept to, as far as the joints' speed allows.
        speeds = np.array([self._joints[column].speed / 2 for column in columns])
        speeds = np.minimum(speeds, self.speeds[columns])
        speeds = speeds if lead >= limits.shortest else speeds.clip(max=limits.speed)
        time = max(
            lead,
            smoothstep_window(first[0] - state[0], speeds).max(),
            stop,
            run_up,
            limits.shortest,
        )
        knots = {0.0: state, time: first}
        if time > 2 * (
            stop + run_up
        ):  # One long quintic would carry a speed at either end too far.
            knots = {stop: stopped, time - run_up: ready} | knots
        self._approach = Spline(sorted(knots), [knots[moment] for moment in sorted(knots)])
        return order._replace(delay=time - start)
