"""Keeps the force of a `GoalFeedforward`, so that a soft spring need not accelerate the robot."""

import math
from collections.abc import Sequence

import numpy as np

from gems_control.vmc.controller import Controller
from gems_control.vmc.parts import Part
from gems_description.model import Array

_WEIGHED_EVERY = 0.02  # s
_LEAST_MOBILITY = 1e-4  # of the greatest; a stretched arm cannot move along itself


class Feedforward:
    """For one component.

    Args:
        controller: That runs it.
        component: The `GoalFeedforward`.
        pulled: The coordinates that springs keep at their goals. Those on the same link stay put
            while the point accelerates, which makes it heavier.
    """

    def __init__(self, controller: Controller, component: Part, pulled: Sequence[Part]) -> None:
        self._program = controller.program
        self._settings = component.settings
        (point,) = component.sources
        self.goal = point.settings["goal"]
        links = controller.mechanism.structure
        link = links[f"coordinates.{point.name}.frame"]
        held = [
            p for p in pulled if p is not point and links.get(f"coordinates.{p.name}.frame") == link
        ]
        self._rows = [row for part in (point, *held) for row in part.signal.rows]
        self._force = self._program.numbers[component.settings["correction"].span]
        self._inertia = np.zeros((3, 3))
        self._age = math.inf

    @property
    def acceleration(self) -> float:
        """The peak [m/s^2] of a move that has no time of its own."""
        return float(self._program.numbers[self._settings["acceleration"].start])

    def supply(self, acceleration: Array | None, dt: float) -> None:
        """Take the goal's `acceleration`, or None if it follows no path."""
        self._age += dt
        if acceleration is None:
            self._force[:] = 0.0
            self._age = math.inf
            return
        if self._age > _WEIGHED_EVERY:
            self._weigh()
        force = self._inertia @ acceleration
        bound = self._program.numbers[self._settings["max_force"].start]
        self._force[:] = force * bound / max(math.hypot(*force), bound)

    def _weigh(self) -> None:
        robot = self._program.own_robot
        jacobian = self._program.jacobian()[self._rows, : robot.nv]
        masses = robot.mass_matrix(self._program.kinematics.q)
        mobility = jacobian @ np.linalg.solve(masses, jacobian.T)
        self._inertia = np.linalg.pinv(mobility, _LEAST_MOBILITY, hermitian=True)[:3, :3]
        self._age = 0.0
