"""The support of a standing robot: its feet, as far as they are on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.dynamics.snapshot import Snapshot, Terms
from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.estimation.capture_point import CapturePoint
from gems_control.estimation.contact_dynamics import ContactDynamics
from gems_control.estimation.memory import Memory
from gems_control.estimation.support import Support
from gems_description.model import Array, Vector

_STEP = 0.4  # s over which the velocity is averaged, which evens out most of a walk's sway


@dataclass(slots=True)
class Trend:
    """How a standing robot has lately moved.

    Attributes:
        balanced_for: For how long the capture point has been inside the soles, with no step [s].
        x: The mean velocity of a stepping robot's centre of mass along the world's x [m/s].
        y: And along its y.
    """

    balanced_for: float = 0.0
    x: float = 0.0
    y: float = 0.0

    @property
    def velocity(self) -> complex:
        return complex(self.x, self.y)


class Feet(Support):
    """Gives the terms of the floating robot under its contacts. Update the estimator first.

    Attributes:
        ground: The wrenches on the feet.
        capture: The capture point, and the outline of the soles.
        stepping: Whether the robot steps. Only a foot that bears load is then on the ground.
        stride: As `capture`, with a raised foot counted as if it were down. Kept while stepping.
        trend: How it has lately moved.
    """

    def __init__(
        self,
        robot: Robot,
        points: Sequence[tuple[str, Vector]],
        estimator: BaseEstimator,
        memory: Memory,
    ) -> None:
        self.estimator = estimator
        self.trend = memory.keep("trend", Trend)
        self._free = Snapshot(Robot(robot.model, floating=True), points)
        super().__init__(Terms.zeros(robot.nv, len(points)), self._free)
        self.rattle = estimator.rattle
        # A copy, so that it belongs to the same state as the terms.
        self._on_ground = np.ones_like(estimator.contacts.on_ground)
        self.ground = ContactDynamics(self._free, self._on_ground, self.terms, self.bodies)
        self.capture = CapturePoint(self._free, self._on_ground)
        self.stepping = False
        self.stride = CapturePoint(self._free, np.ones_like(self._on_ground))
        self._compute()

    @property
    def root_height(self) -> float:
        """Over the lowest sole [m]."""
        return float(self.estimator.q[2] - self.estimator.soles[:, 2].min())

    @property
    def place(self) -> complex:
        """Of the root, as x + iy in the world [m]."""
        return complex(*self.estimator.q[:2].tolist())

    def expect_steps(self, stepping: bool) -> None:
        """Say whether the robot is stepping."""
        self.stepping = stepping
        self.stride.update()
        self.estimator.expect_steps(stepping)

    def follow_trend(self, dt: float) -> None:
        """Count the present balance and velocity for `dt` seconds."""
        trend = self.trend
        if self.stepping:
            x, y, _ = self.capture.state["velocity"].tolist()
            trend.x += dt / _STEP * (x - trend.x)
            trend.y += dt / _STEP * (y - trend.y)
            trend.balanced_for = 0.0
        else:
            trend.x = trend.y = 0.0
            trend.balanced_for = trend.balanced_for + dt if self.capture.margin > 0 else 0.0

    def load(self, q: Array, v: Array) -> None:
        estimator = self.estimator
        super().load(estimator.q[7:], estimator.v[6:])
        self.terms.base_velocity[:] = self.felt_velocity[:] = estimator.v[:6]
        self.felt_velocity[:3] -= estimator.corrected
        self._free.terms.q[:] = estimator.q
        self._free.terms.v[:] = estimator.v
        contacts = estimator.contacts
        self._on_ground[:] = contacts.feet["trust"] > 0 if self.stepping else contacts.on_ground

    def _compute(self) -> None:
        self._free.compute()
        self.ground.update()
        self.capture.update()
        if self.stepping:
            self.stride.update()
