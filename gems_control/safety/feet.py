"""The support of a standing robot: its feet, as far as they are on the ground."""

from collections.abc import Sequence

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.dynamics.snapshot import Snapshot, Terms
from gems_control.legs.base_estimate import BaseEstimator
from gems_control.legs.capture_point import CapturePoint
from gems_control.legs.contact_dynamics import ContactDynamics
from gems_control.safety.support import Support
from gems_description.model import Array, Vector


class Feet(Support):
    """Gives the terms of the floating robot under its contacts. Update the estimator first.

    Attributes:
        ground: The wrenches on the feet.
        capture: The capture point, and the outline of the soles.
        stepping: Set it while the robot steps. Only a foot that bears load is then on the ground.
        stride: As `capture`, with a raised foot counted as if it were down. Kept while stepping.
    """

    def __init__(
        self, robot: Robot, points: Sequence[tuple[str, Vector]], estimator: BaseEstimator
    ) -> None:
        self.estimator = estimator
        self._free = Snapshot(Robot(robot.model, floating=True), points)
        super().__init__(Terms.zeros(robot.nv, len(points)), self._free)
        # A copy, so that it belongs to the same state as the terms.
        self._on_ground = np.ones_like(estimator.contacts.on_ground)
        self.ground = ContactDynamics(self._free, self._on_ground, self.terms, self.bodies)
        self.capture = CapturePoint(self._free, self._on_ground)
        self.stepping = False
        self.stride = CapturePoint(self._free, np.ones_like(self._on_ground))
        self._compute()

    def _load(self, q: Array, v: Array) -> None:
        super()._load(q, v)
        estimator = self.estimator
        self.terms.base_velocity[:] = estimator.v[:6]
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
