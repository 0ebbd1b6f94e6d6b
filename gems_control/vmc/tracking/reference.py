"""The reference of some joints: one trajectory after another, with no jump at a seam.

A trajectory that starts about where the reference is starts at once, and the difference between
the two dies away. One that starts elsewhere or later is first travelled to.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gems_control.actuation.formulas import smoothstep_window
from gems_control.dynamics.coupling import Indices
from gems_control.vmc.tracking.spline import Spline, at_rest
from gems_control.vmc.tracking.trajectory import JointTrajectory
from gems_description.errors import InputError, unknown
from gems_description.model import Array, Joint

_SLACK = 1e-3  # rad or m by which a trajectory may pass a limit, for rounding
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


class MovingReference:
    """`state` has rows of position, rate and acceleration. `follow` may be called from any thread."""

    def __init__(self, joints: Sequence[Joint], limits: SeamLimits) -> None:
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
        path: Spline = trajectory
        window, end = self._braking(path.points[-1], columns)
        if window:
            times = np.append(path.times, path.duration + window)
            path = Spline(times, np.concatenate([path.points, [end]]))
        for column, (positions, rates, _) in zip(
            columns, np.transpose(path.extremes()), strict=True
        ):
            joint = self._joints[column]
            if positions.min() < joint.soft[0] - _SLACK or positions.max() > joint.soft[1] + _SLACK:
                raise InputError(
                    f"{joint.name} would go from {positions.min():.3f} to {positions.max():.3f} before it "
                    f"rests, outside its range of {joint.soft[0]:.3f} to {joint.soft[1]:.3f}"
                )
            if (fastest := abs(rates).max()) > joint.speed + _SLACK:
                raise InputError(
                    f"{joint.name} would move at {fastest:.3g}, over its limit of {joint.speed:g}"
                )
        return Order(path, columns, delay)

    def hold(self, positions: Array) -> None:
        """Be at rest at `positions`, at once."""
        self.state = at_rest(positions)
        self.status = "holding"
        self._clock = 0.0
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

    def give_up(self, cause: str) -> None:
        """Come to rest, if a trajectory is being followed."""
        if self.status == "following":
            self._take_up(None)
            self.status = f"gave up: {cause}"

    def advance(self, dt: float) -> None:
        if self._orders:
            self._take_up(self._orders.popleft())
        self._clock = now = self._clock + dt
        if not (self._order or self._stopping):
            return
        braking = self._stopping and now < self._stopping.duration
        self.state = state = self._stopping.at(now) if self._stopping else self._rest.copy()
        if self._order:
            path, columns, delay = self._order
            early = self._approach and now < self._approach.duration
            state[:, columns] = (
                self._approach.at(now) if self._approach and early else path.at(now - delay)
            )
            if self._difference and now < self._difference.duration:
                state[:, columns] += self._difference.at(now)
            elif now > path.duration + delay and not braking:
                self.hold(state[0])
        elif not braking:
            self._stopping = None
        # A trajectory was checked, but a seam may swing out.
        if (outside := (state[0] < self._range[0]) | (state[0] > self._range[1])).any():
            state[0] = state[0].clip(*self._range)
            state[1:, outside] = 0.0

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

    def _take_up(self, order: Order | None) -> None:
        state = self.state
        self.hold(state[0])
        soft = np.array([joint.soft for joint in self._joints]).T
        self._range = np.minimum(soft[0] - _SLACK, state[0]), np.maximum(soft[1] + _SLACK, state[0])
        window, end = self._braking(state, np.arange(len(self._joints)))
        self._stopping = Spline([0, window], [state, end]) if window else None
        if order:
            self._order = self._join(state[:, order.columns], order)
            self.status = "following"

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
