"""The safe state, as a mechanism: weight, damping, and bounded springs to where the robot stopped."""

from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.vmc import Controller
from gems_control.vmc.stability import sample_poses
from gems_description.model import Array

_GIVE = 0.05  # rad of deflection at which a spring nears its bound
_BRAKING_SHARE = 0.5  # of peak torque, for the dampers


def joint_gains(robot: Robot, strength: Array, lag: float) -> tuple[Array, Array]:
    """Stiffness and damping per joint that are stable with `lag` [s], for any robot.

    Damping is critical for the joint's whole inertia, as far as the lightest mode allows.
    """
    n = len(robot.joint_names)
    inertias = np.array([robot.mass_matrix(q) for q in sample_poses(robot, 24)])
    whole = np.median(np.diagonal(inertias, axis1=1, axis2=2), axis=0)[-n:]
    inverses = np.linalg.inv(inertias)[:, -n:, -n:]
    own = 1 / np.diagonal(inverses, axis1=1, axis2=2).max(axis=0)
    coupling = np.linalg.eigvalsh(np.sqrt(np.outer(own, own)) * inverses).max()
    stiffness = strength / _GIVE
    # A third of the damping at which the delay makes the fastest mode ring.
    damping = np.minimum(2 * np.sqrt(stiffness * whole), 0.5 * own / (coupling * lag))
    return np.minimum(stiffness, damping / (8 * lag)), damping


def hold_mechanism(robot: Robot, strength_share: Array, lag: float) -> dict[str, Any]:
    """The hold, as the contents of a mechanism file."""
    peak = np.array([joint.effort for joint in robot.model.actuated])
    stiffness, damping = joint_gains(robot, strength_share * peak, lag)
    return {
        "coordinates": {"pose": {"type": "Joints", "goal": "start"}},
        "components": {
            "weight": {"type": "GravityCompensation"},
            "stay": {
                "type": "TanhSpring",
                "coordinate": "pose",
                "stiffness": stiffness,
                "max_force": strength_share * peak,
            },
            "brake": {
                "type": "TanhDamper",
                "coordinate": "pose",
                "damping": damping,
                "max_force": _BRAKING_SHARE * peak,
            },
        },
    }


class Hold:
    """Runs the hold. While it settles, the anchor follows the robot, so that a pressed limb backs off."""

    falling = False
    """Set when a standing robot cannot be kept up."""

    def __init__(self, robot: Robot, strength_share: Array, lag: float) -> None:
        self._controller = Controller.from_dict(robot, hold_mechanism(robot, strength_share, lag))
        self._settling = 0.0

    def engage(self, settle_time: float) -> None:
        self._settling = settle_time
        self._controller.reset()

    def step(self, q: Array, v: Array, dt: float) -> Array:
        if self._settling > 0:
            self._settling -= dt
            self._controller.reset()
        return self._controller.step(q, v, dt)
