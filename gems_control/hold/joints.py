"""The safe state, as a mechanism: weight, damping, and bounded springs to where the robot stopped."""

from typing import Any

import numpy as np

from gems_control.dynamics.elasticity import compliances, felt_inertia
from gems_control.dynamics.robot import Robot
from gems_control.vmc import Controller
from gems_control.vmc.stability import sample_poses
from gems_description.model import Array

BRAKING_SHARE = 0.5  # of peak torque, for the dampers
_GIVE = 0.05  # rad of deflection at which a spring nears its bound
_CHATTER = 0.02  # share of peak torque that one encoder count may cause in a damper


def _lightest(inertias: Array, size: int) -> Array:
    """Inertias of the last `size` joints, that together lie under each of the mass matrices."""
    inverses = np.linalg.inv(inertias)[:, -size:, -size:]
    own = 1 / np.diagonal(inverses, axis1=1, axis2=2).max(axis=0)
    return np.asarray(own / np.linalg.eigvalsh(np.sqrt(np.outer(own, own)) * inverses).max())


class JointGains:
    """Stiffness and damping per joint that are stable with a given lag, for any robot.

    Damping is critical for the joint's whole inertia, as far as the lightest mode allows.

    Args:
        robot: Whose joints to hold.
        strength: The torque [N m] that each spring should near at 0.05 rad.
    """

    def __init__(self, robot: Robot, strength: Array) -> None:
        size = len(robot.joint_names)
        inertias = np.array([robot.mass_matrix(q) for q in sample_poses(robot, 24)])
        whole = np.median(np.diagonal(inertias, axis1=1, axis2=2), axis=0)[-size:]
        self._lightest = _lightest(inertias, size)
        self._elastic = (robot, inertias) if compliances(robot).any() else None
        self._stiffness = strength / _GIVE
        self._critical = 2 * np.sqrt(self._stiffness * whole)

    def at(self, lag: float, most_damping: Array | float = np.inf) -> tuple[Array, Array]:
        """Stiffness [N m/rad] and damping [N m s/rad] for `lag` [s] from a reading to its torque."""
        lightest = self._lightest
        if self._elastic:
            lightest = _lightest(felt_inertia(*self._elastic, lag), len(lightest))
        # A third of the damping at which the delay makes the fastest mode ring.
        damping = np.minimum(np.minimum(self._critical, 0.5 * lightest / lag), most_damping)
        return np.minimum(self._stiffness, damping / (8 * lag)), damping


def joint_gains(robot: Robot, strength: Array, lag: float) -> tuple[Array, Array]:
    """`JointGains` for one lag."""
    return JointGains(robot, strength).at(lag)


class Hold:
    """Runs the hold. While it settles, the anchor follows the robot, so that a pressed limb backs off.

    Args:
        robot: With its payloads.
        strength_share: Per joint, the share of peak torque past which it yields.
    """

    def __init__(self, robot: Robot, strength_share: Array) -> None:
        self._peak = np.array([joint.effort for joint in robot.model.actuated])
        self._strength = strength_share * self._peak
        self._gains = JointGains(Robot(robot.model), self._strength)
        self._controller = Controller.from_dict(robot, self._mechanism(robot))
        self.all_kinematics = [self._controller.program.kinematics]
        self._settling = 0.0

    @property
    def stepping(self) -> bool:
        """Whether it is taking steps, or has yet to stand still after them."""
        return False

    def observe(self, dt: float, commanding: bool) -> None:
        """Called for each state, `dt` seconds after the last, also while the hold is not in force.

        The gate is `commanding` unless something else drives the robot.
        """

    def keep_from(self, person: complex | None) -> None:
        """Where the nearest person is, as x + iy in the world, for a hold that may step."""

    def _mechanism(self, robot: Robot) -> dict[str, Any]:
        """The contents of a mechanism file. `fit` gives it its gains."""
        stay = {"type": "TanhSpring", "stiffness": 0, "max_force": self._strength}
        brake = {"type": "TanhDamper", "damping": 0, "max_force": BRAKING_SHARE * self._peak}
        return {
            "coordinates": {"pose": {"type": "Joints", "goal": "start"}},
            "components": {
                "weight": {"type": "GravityCompensation"},
                "stay": stay | {"coordinate": "pose"},
                "brake": brake | {"coordinate": "pose"},
            },
        }

    def fit(self, lag: float, velocity_ripple: Array) -> None:
        """Choose gains for `lag` [s], and for what one count adds to each velocity [rad/s]."""
        stiffness, damping = self._joint_gains(lag, velocity_ripple)
        self._set("stay.stiffness", stiffness)
        self._set("brake.damping", damping)

    def _joint_gains(self, lag: float, velocity_ripple: Array) -> tuple[Array, Array]:
        return self._gains.at(lag, _CHATTER * self._peak / np.maximum(velocity_ripple, 1e-12))

    def _set(self, gain: str, value: Array) -> None:
        setting = self._controller.mechanism.settings[f"components.{gain}"]
        numbers = self._controller.program.numbers
        numbers[setting.start : setting.start + setting.size] = setting.numbers(
            value.tolist()
        ).ravel()

    def engage(self, settle_time: float) -> None:
        """Anchor at the next state, and go on doing so for `settle_time` [s]."""
        self._settling = settle_time
        self._controller.reset()

    def back_off(self, excess: Array) -> None:
        """After `engage`: the stop came from a touch, which each joint felt with that `excess`.

        A limb that hangs yields to it anyway.
        """

    def step(self, q: Array, v: Array, dt: float, lowering: bool = False) -> Array:
        """The torque for a state. Only a standing robot can be `lowering`."""
        if self._settling > 0:
            self._settling -= dt
            self._controller.reset()
        return self._controller.step(q, v, dt)
