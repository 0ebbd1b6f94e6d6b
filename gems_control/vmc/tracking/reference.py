"""The reference of some joints: one trajectory after another, with no jump at a seam.

At a seam the new trajectory starts at once. What the old reference differed by, in position,
rate and acceleration, is added to it and dies away along a quintic.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gems_control.actuation.formulas import smoothstep_window
from gems_control.dynamics.coupling import Indices
from gems_control.vmc.tracking.trajectory import JointTrajectory, quintic, state_of
from gems_description.errors import InputError, unknown
from gems_description.model import Array, Joint

_SLACK = 1e-3  # rad or m by which a trajectory may pass a limit, for rounding


class SeamLimits(NamedTuple):
    speed: float  # at which a gap in position closes
    acceleration: float  # likewise, a gap in rate
    jerk: Array  # per joint: the permitted torque rate over its inertia
    shortest: float


class _Order(NamedTuple):
    trajectory: JointTrajectory | None
    columns: Indices
    delay: float


class MovingReference:
    """`state` has rows of position, rate and acceleration. `follow` may be called from any thread."""

    def __init__(self, joints: Sequence[Joint], limits: SeamLimits) -> None:
        self._joints, self._limits = {joint.name: joint for joint in joints}, limits
        self._orders: deque[_Order] = deque(maxlen=1)
        self._stop = _Order(None, np.zeros(0, dtype=np.int64), 0.0)
        self.hold(np.zeros(len(joints)))

    def follow(self, trajectory: JointTrajectory | None, delay: float = 0.0) -> None:
        """Check a trajectory, and take it up at the next step. With None, come to rest."""
        if trajectory is None:
            self._orders.append(self._stop)
            return
        states, names = trajectory.samples(), list(self._joints)
        for name, (positions, rates, _) in zip(trajectory.names, states.T, strict=True):
            if name not in names:
                raise InputError(unknown("joint", name, names))
            (lower, upper), speed = self._joints[name].soft, self._joints[name].speed
            if positions.min() < lower - _SLACK or positions.max() > upper + _SLACK:
                raise InputError(
                    f"{name} would go from {positions.min():.3f} to {positions.max():.3f}, "
                    f"outside its range of {lower:.3f} to {upper:.3f}"
                )
            if abs(rates).max() > speed + _SLACK:
                raise InputError(
                    f"{name} would move at {abs(rates).max():.3g}, over its limit of {speed:g}"
                )
        if trajectory.duration + delay < 0:
            raise InputError(f"by its stamp it ended {-trajectory.duration - delay:.3g} s ago")
        columns = np.array([names.index(name) for name in trajectory.names])
        self._orders.append(_Order(trajectory, columns, delay))

    def hold(self, positions: Array) -> None:
        """Be at rest at `positions`, at once."""
        self._rest = np.vstack([positions, np.zeros((2, len(positions)))])
        self.state: Array = self._rest.copy()
        self._order, self._clock, self._window, self._gap = self._stop, 0.0, 0.0, self._rest
        self.status = "holding"

    def forget_orders(self) -> None:
        self._orders.clear()

    def give_up(self, cause: str) -> None:
        """Come to rest, if a trajectory is being followed."""
        if self._order.trajectory:
            self._take_up(self._stop)
            self.status = f"gave up: {cause}"

    def advance(self, dt: float) -> None:
        trajectory, _, delay = self._order
        if self._orders:
            self._take_up(self._orders.popleft())
        elif trajectory and self._clock + dt > trajectory.duration + delay:
            self._finish(trajectory.points[-1])
        self._clock += dt
        self.state = self._planned()
        if self._clock < self._window:
            self.state += state_of(self._gap, self._clock)

    def _finish(self, last: Array) -> None:
        """Go on to rest at the last point, or as far beyond as braking from its rate takes."""
        columns = self._order.columns
        self._order, self._clock, self.status = self._stop, 0.0, "holding"
        self._rest[0, columns] = last[0]
        self._window = self._window_for(self.state - self._rest)
        self._rest[0, columns] += last[1] * self._window / 2
        self._gap = quintic(self.state - self._rest, 0 * self._rest, self._window)

    def _window_for(self, gap: Array) -> float:
        limits = self._limits
        return max(
            smoothstep_window(abs(gap[0]).max(), limits.speed),
            smoothstep_window(abs(gap[1]).max(), limits.acceleration),
            smoothstep_window(gap[2], limits.jerk).max(),
            limits.shortest,
        )

    def _planned(self) -> Array:
        trajectory, columns, delay = self._order
        state = self._rest.copy()
        if trajectory:
            state[:, columns] = trajectory.at(self._clock - delay)
        return state

    def _take_up(self, order: _Order) -> None:
        self._order, self._clock = order, 0.0
        self.status = "following" if order.trajectory else "holding"
        self._rest[0] = self.state[0]
        self._window = self._window_for(self.state - self._planned())
        if (
            order.trajectory
        ):  # The way to a first point that lies ahead takes all the time there is.
            self._window = max(self._window, order.trajectory.times[0] + order.delay)
        # Joints with nothing to follow stop where braking takes them, rather than swing back.
        self._rest[0] += self.state[1] * self._window / 2
        self._gap = quintic(self.state - self._planned(), 0 * self._rest, self._window)
