"""The support of a standing robot: its feet, as far as they are on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.dynamics.snapshot import Snapshot, Terms
from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.estimation.capture_point import CapturePoint
from gems_control.estimation.contact_dynamics import ContactDynamics
from gems_control.estimation.lasting_force import LastingForce
from gems_control.estimation.memory import Memory
from gems_control.estimation.support import Support
from gems_control.kernels.compiled import bind, kernel
from gems_control.kernels.small_matrices import ZERO, add, cross, rotate, triple
from gems_description.feet import half_sole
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


@kernel
def _find_pressure(
    wrenches: Array,
    response: Array,
    terms: Terms,
    sent: Array,
    poses: Array,
    soles: Array,
    room: Array,
) -> tuple[float, float]:
    """Where on the floor the `sent` torque presses."""
    total = moment = ZERO
    for foot in range(len(soles)):
        for row in range(6):
            room[row] = wrenches[6 * foot + row]
            for j in range(sent.size):
                room[row] += response[6 * foot + row, j] * (sent[j] - terms.equilibrium[j])
        force = rotate(poses[foot], triple(room, 0))
        lever = (soles[foot, 0], soles[foot, 1], 0.0)
        moment = add(moment, add(rotate(poses[foot], triple(room, 3)), cross(lever, force)))
        total = add(total, force)
    return -moment[1] / max(total[2], 1.0), moment[0] / max(total[2], 1.0)


class Feet(Support):
    """Gives the terms of the floating robot under its contacts. Update the estimator first.

    Attributes:
        ground: The wrenches on the feet.
        capture: The capture point, and the outline of the soles.
        stepping: Whether the robot steps. Only a foot that bears load is then on the ground.
        stride: As `capture`, with a raised foot counted as if it were down. Kept while stepping.
        trend: How it has lately moved.
        lasting: The outside force under which it stands on all feet.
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
        lasting = memory.keep("lasting force", LastingForce.new_state)
        self.lasting = LastingForce(half_sole(robot.model), lasting)
        self._sent = np.zeros(len(robot.joint_names))
        arrays = (self.terms, self._sent, self.capture.poses, estimator.soles, np.zeros(6))
        self._find_pressure = bind(
            _find_pressure, self.ground.wrenches, self.ground.response, *arrays
        )
        self._compute()

    @property
    def root_height(self) -> float:
        """Over the lowest sole [m]."""
        return float(self.estimator.q[2] - min(self.estimator.soles[:, 2].tolist()))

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

    def feel_lasting_force(self, sent: Array, dt: float) -> None:
        """Take the torque [N m] of the last `dt` seconds. A `dt` of 0 starts anew."""
        point = complex(*self.capture.state["point"][:2].tolist())
        if dt and not self.stepping and all(self._on_ground.tolist()):
            self._sent[:] = sent
            frequency = 1 / float(self.capture.state["time_constant"])
            self.lasting.update(point, complex(*self._find_pressure()), frequency, dt)
        else:
            self.lasting.forget(point)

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
