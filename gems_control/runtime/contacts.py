"""The wrench on each watched point, worked out beside the gate's cycle from a copy of one state."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.safety import Gate, Limits
from gems_control.safety.bluntness import in_residual, known_friction
from gems_control.vmc.stability import sample_poses
from gems_description.errors import InputError, unknown
from gems_description.model import Array

# Sizes that are expected of a force [N] and a torque [N m]. They decide only what the joints
# cannot tell apart, as near a singular pose or on a limb of fewer than six joints.
_PRIOR = np.diag(1 / np.repeat([200.0, 3.0], 3) ** 2)
_CLEARLY = 1.0  # In squares of a joint's uncertainty.


class Touch(NamedTuple):
    """A copy of the gate's estimate of the external torque [N m] at each joint."""

    stamp: int
    q: Array
    torque: Array
    grounded: NDArray[np.bool_]

    @classmethod
    def of(cls, gate: Gate) -> "Touch | None":
        """In the cycle's thread. None while there is no usable joint state."""
        if not gate.started or "state" in gate.supervisor.findings:
            return None
        terms = gate.checks.estimate.terms
        torque = gate.checks.estimate.residuals.smooth
        return cls(gate.states.stamp or 0, terms.q.copy(), torque.copy(), terms.grounded.copy())


class ContactWrenches:
    """Fits to each point the wrench that explains the torques of its own limb.

    A limb's contact goes to its outermost point, unless another one explains it clearly better.
    """

    def __init__(self, limits: Limits) -> None:
        self._robot = robot = limits.robot.with_model(limits.robot.model)
        self.points = {point.name: point for point in limits.points}
        self.frame = robot.model.root
        friction = known_friction(limits)
        unknown_friction = in_residual(limits, "friction_uncertainty")
        weights = (2 * friction + unknown_friction + 0.005 * limits.peak_torque) ** -2
        pose = sample_poses(robot, 2)[1]
        chains = {p.name: robot.frame_jacobian(pose, p.frame).any(axis=0) for p in limits.points}
        self._weights = {}
        self._rivals = {}  # The points of the same limb, with the handicap of each.
        for name, own in chains.items():
            # A joint that also carries another limb, as a trunk does, feels that one's contacts too.
            limb = {n: c for n, c in chains.items() if (c <= own).all() or (own <= c).all()}
            others = [chain for n, chain in chains.items() if n not in limb]
            longest = max(chain.sum() for chain in limb.values())
            self._rivals[name] = {n: _CLEARLY * (c.sum() < longest) for n, c in limb.items()}
            alone = own & ~np.any(others, axis=0)
            self._weights[name] = weights * (alone if alone.sum() >= 3 else own)

    def at(self, point: str, touch: Touch) -> Array:
        """The force [N] on a point, then the torque [N m] about it, along the root's axes.

        Raises:
            InputError: If the safety file watches no such point.
        """
        if point not in self.points:
            raise InputError(unknown("watched point", point, self.points))
        rivals = self._rivals[point]
        fits = {name: self._fit(name, touch) for name in rivals}
        best = max(rivals, key=lambda name: fits[name][1] - rivals[name])
        return fits[point][0] if rivals[best] == rivals[point] else np.zeros(6)

    def _fit(self, point: str, touch: Touch) -> tuple[Array, float]:
        """By weighted least squares. Also gives how much of the squared torque that explains."""
        watched = self.points[point]
        jacobian = self._robot.frame_jacobian(touch.q, watched.frame, watched.offset)
        weighted = jacobian * (self._weights[point] * ~touch.grounded)
        evidence = weighted @ touch.torque
        wrench = np.linalg.solve(weighted @ jacobian.T + _PRIOR, evidence)
        return wrench, float(wrench @ evidence)
