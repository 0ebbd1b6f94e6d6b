"""What holds the robot up. A support is the only writer of the dynamics that the checks read."""

from collections.abc import Sequence

import numpy as np

from gems_control.dynamics.bodies import Bodies, update_bodies
from gems_control.dynamics.robot import Robot
from gems_control.dynamics.snapshot import Snapshot, Terms
from gems_control.kernels.compiled import bind
from gems_description.model import Array, Vector


class Support:
    """The terms lag the state by one step, so that they can be computed while nobody waits.

    Attributes:
        robot: With a floating base, if it stands.
        terms: The dynamics, for the joints that take a command.
        free_terms: Those of `robot` while it touches nothing.
        bodies: How each rigid body moves in the world, which is the root's frame on a gantry.
        felt_velocity: The root's twist, as far as it has been felt to change.
        rattle: As in `LinkSide`.
        kinematics: Each `Kinematics` that it computes with.
        behind: Whether the terms are of an earlier state than the last.
    """

    def __init__(self, terms: Terms, snapshot: Snapshot) -> None:
        self.robot = snapshot.kinematics.robot
        self.terms = terms
        self.felt_velocity = np.zeros(6)
        self.rattle = np.zeros(1)
        self.free_terms = snapshot.terms
        self.bodies = Bodies.of(snapshot)
        self.kinematics = [snapshot.kinematics]
        self._update_bodies = bind(
            update_bodies, self.bodies, terms.inverse, terms.v, terms.base_velocity
        )
        self.behind = False

    def load(self, q: Array, v: Array) -> None:
        """Take a state, but leave the other terms at the one before."""
        self.terms.q[:] = q
        self.terms.v[:] = v
        self.behind = True

    def catch_up(self) -> None:
        """Compute the terms for the last state."""
        self.behind = False
        self._compute()
        self._update_bodies()

    def _compute(self) -> None:
        raise NotImplementedError


class Gantry(Support):
    """The root is held still: hanging on a gantry, or bolted to a table."""

    def __init__(self, robot: Robot, points: Sequence[tuple[str, Vector]]) -> None:
        self._snapshot = Snapshot(robot, points)
        super().__init__(self._snapshot.terms, self._snapshot)

    def _compute(self) -> None:
        self._snapshot.compute()
