"""Slotine and Li's adaptive law, for one unknown rigid body in a link.

With e the tracking error and s = e' + slope e, the torque is Y p and the estimate follows
p' = -G Y^T s. Y is the body's regressor at the reference rate v - s, so no acceleration is measured.
"""

from typing import Any

import numpy as np
import pinocchio as pin

from gems_control.dynamics.robot import GRAVITY, Robot
from gems_description.model import Array

_SIZE = 0.1  # m; of a typical payload, which sets its moments' gains and bounds beside its mass's
_LENGTHS = _SIZE ** np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])
_SIGNED = np.array([0, 1, 1, 1, 0, 1, 0, 1, 1, 0])


def _basis() -> Array:
    """The spatial inertia per unit of each of Pinocchio's ten parameters."""

    def matrix(parameters: Array) -> Array:
        return pin.Inertia.FromDynamicParameters(parameters).matrix()

    unit = np.eye(10)
    return np.array([matrix(unit[0] + row) - matrix(unit[0]) for row in unit])


class PayloadEstimator:
    """`estimate` is the mass, its first moment, and its inertia about the link's origin."""

    def __init__(self, robot: Robot, link: str, data: Any = None) -> None:
        """`data` is Pinocchio's, if several estimators are to share one."""
        self._robot = robot
        self._frame = robot.frame_id(link)
        self._data = robot.tree.createData() if data is None else data
        self._spread = robot.coupling_matrix
        self._basis = _basis()
        self.estimate = np.zeros(10)

    def regressor(self, q_full: Array, v: Array, v_reference: Array, a_reference: Array) -> Array:
        """Y: torque per unit of each parameter."""
        tree = self._robot.tree
        data = self._data
        spread = self._spread
        pin.computeJointJacobiansTimeVariation(tree, data, q_full, spread @ v)
        jacobian, change = (
            get(tree, data, self._frame, pin.LOCAL).reshape(6, -1) @ spread
            for get in (pin.getFrameJacobian, pin.getFrameJacobianTimeVariation)
        )
        acceleration = jacobian @ a_reference + change @ v_reference
        acceleration[:3] += GRAVITY * data.oMf[self._frame].rotation[2]
        turning = pin.Motion(jacobian @ v_reference).dualAction
        wrenches = self._basis @ acceleration + self._basis @ (jacobian @ v) @ turning.T
        return np.asarray(jacobian.T @ wrenches.T)

    def adapt(self, regressor: Array, sliding: Array, gain: float, most: float, dt: float) -> None:
        """Take a step, and keep within what a body of at most `most` kg can be."""
        self.estimate -= dt * gain * _LENGTHS**2 * (sliding @ regressor)
        bounds = 2 * most * _LENGTHS
        bounds[0] = most
        self.estimate.clip(-_SIGNED * bounds, bounds, out=self.estimate)
