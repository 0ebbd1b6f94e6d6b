"""The gate on a standing robot: the base's motion, the fall check, and a hold that balances."""

import math
from typing import Any

import numpy as np
import pinocchio as pin

from gems_control.actuation import formulas
from gems_control.dynamics.base_estimate import BaseEstimator
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.dynamics.snapshot import Terms
from gems_control.safety.hold import Hold, hold_mechanism
from gems_control.vmc import Controller
from gems_control.vmc.stance import Stance
from gems_description.feet import feet_of, leg_joints
from gems_description.model import Array

_DIRECTIONS = np.array([(math.cos(a), math.sin(a)) for a in np.arange(16) * math.pi / 8]).T
_ON_GROUND = 0.01  # m above where it last stood
_FALLEN = 0.5  # rad of lean that counts as the end of a fall
_LOWERING_SPEED = 0.6  # m/s


class Balance:
    """Puts the base's motion into the checks' terms, which otherwise take the root as fixed."""

    def __init__(
        self, robot: Robot, estimator: BaseEstimator, terms: Terms, base_torque: Array
    ) -> None:
        self.robot, self.estimator = Robot(robot.model, floating=True), estimator
        self.legs, self._terms, self._base_torque = leg_joints(robot.model), terms, base_torque
        self._tree, self._data = self.robot.tree, self.robot.tree.createData()
        self._spread = self.robot.coupling_matrix
        self._to_joints = np.ascontiguousarray(self._spread[:, 6:].T)
        self._feet = [
            (self.robot.frame_id(f.link), np.c_[f.corners(), np.ones(4)].T)
            for f in feet_of(robot.model)
        ]
        self._acceleration, self._twist = np.zeros(self._tree.nv), estimator.v[:6].copy()
        self._ground = np.zeros(len(self._feet))
        self.down = np.ones(len(self._feet), dtype=bool)
        """Which feet are on the ground."""
        self.margin, self.lean, self.time_left = math.inf, 0.0, math.inf
        """How far [m] the capture point is inside the soles; the body's lean [rad]; seconds to a fall."""

    def take_over(self, old: "Balance") -> None:
        self._ground, self.down, self._twist = old._ground, old.down, old._twist

    def observe(self, q: Array, v: Array, dt: float) -> None:
        estimator, tree, data = self.estimator, self._tree, self._data
        estimator.update(q, v, dt)
        positions, rates = self.robot.full_positions(estimator.q), self._spread @ estimator.v
        self._acceleration[:6] = (estimator.v[:6] - self._twist) / dt if dt else 0.0
        self._twist[:] = estimator.v[:6]
        self._terms.weight[:] = self._to_joints @ pin.computeGeneralizedGravity(
            tree, data, positions
        )
        self._terms.bias[:] = self._to_joints @ pin.nonLinearEffects(tree, data, positions, rates)
        self._base_torque[:] = (
            self._to_joints @ pin.rnea(tree, data, positions, rates, self._acceleration)
            - self._terms.bias
        )
        centre = pin.centerOfMass(tree, data, positions, rates)
        heights = estimator.soles[:, 2]
        np.copyto(self._ground, heights, where=estimator.readings.loads > estimator.planted_load)
        down = heights < self._ground + _ON_GROUND
        self.down = down if down.any() else self.down
        corners = [
            pin.updateFramePlacement(tree, data, frame).homogeneous @ points
            for (frame, points), on in zip(self._feet, self.down, strict=True)
            if on
        ]
        self._judge(centre, data.vcom[0], np.hstack(corners)[:3].T)

    def _judge(self, centre: Array, velocity: Array, corners: Array) -> None:
        x, y, z = (centre - corners.mean(axis=0)).tolist()
        height = max(z, 0.05)
        time_constant = formulas.pendulum_time_constant(height, GRAVITY)
        capture = centre[:2] + time_constant * velocity[:2]
        self.margin = float(((corners[:, :2] - capture) @ _DIRECTIONS).max(axis=0).min())
        self.lean, self.time_left = math.atan2(math.hypot(x, y), z), math.inf
        if self.margin < 0:
            # Outside the soles, the capture point runs away as from a pendulum at rest there.
            self.time_left = max(
                formulas.pendulum_fall_time(time_constant, -self.margin / height, _FALLEN), 0.0
            )

    def fall(self, overshoot: float, max_lean: float) -> str | None:
        """The cause for a stop, if a fall can no longer be avoided."""
        if self.margin < -overshoot:
            left = f"{self.time_left:.2f} s left"
            return (
                f"fall: the capture point is {-100 * self.margin:.0f} cm outside the soles, {left}"
            )
        return (
            f"fall: the body leans by {math.degrees(self.lean):.0f} degrees"
            if self.lean > max_lean
            else None
        )


def _balance_mechanism(robot: Robot, strength: Array, lag: float) -> dict[str, Any]:
    """The hold for the joints above the legs, with gains for the body that follow from its mass."""
    mechanism, legs, mass = (
        hold_mechanism(Robot(robot.model), strength, lag),
        leg_joints(robot.model),
        robot.mass,
    )
    components = mechanism["components"]
    components["stay"]["stiffness"] = components["stay"]["stiffness"] * np.where(legs, 0.0, 1.0)
    components["brake"]["damping"] = components["brake"]["damping"] * np.where(legs, 0.1, 1.0)
    world = {"reference": "world", "goal": "start"}
    parts = {
        "centre": (
            {"type": "CenterOfMass", "goal": "start"},
            [30 * mass, 30 * mass, 60 * mass],
            12 * mass,
        ),
        "root": (
            {"type": "FrameOrientation", "frame": robot.model.root, **world},
            8 * mass,
            0.6 * mass,
        ),
    }
    for index, foot in enumerate(feet_of(robot.model)):
        parts[f"foot_{index}"] = (
            {"type": "FramePoint", "frame": foot.link, **world},
            15 * mass,
            mass,
        )
        parts[f"sole_{index}"] = (
            {"type": "FrameOrientation", "frame": foot.link, **world},
            0.5 * mass,
            0.03 * mass,
        )
    for name, (coordinate, stiffness, damping) in parts.items():
        mechanism["coordinates"][name] = coordinate
        components[f"{name}_spring"] = {
            "type": "LinearSpring",
            "coordinate": name,
            "stiffness": stiffness,
        }
        components[f"{name}_damper"] = {
            "type": "LinearDamper",
            "coordinate": name,
            "damping": damping,
        }
    return mechanism | {"stance": {}}


class StandingHold(Hold):
    """Keeps the centre of mass over the feet that are down. In a fall it sinks, then only damps."""

    def __init__(self, balance: Balance, strength: Array, lag: float) -> None:
        self.balance, self._settling, self._engaged = balance, 0.0, False
        self._controller = Controller.from_dict(
            balance.robot, _balance_mechanism(balance.robot, strength, lag)
        )
        self._stance = Stance(self._controller)
        goal = self._controller.mechanism.settings["coordinates.centre.goal"]
        self._goal = self._controller.program.numbers[goal.start : goal.start + 3]
        brake = hold_mechanism(Robot(balance.robot.model), strength, lag)["components"]["brake"]
        self._damping, self._most = brake["damping"], brake["max_force"]

    def engage(self, settle_time: float) -> None:
        self._settling, self._engaged = settle_time, False

    def step(self, q: Array, v: Array, dt: float) -> Array:
        controller, balance, estimator = self._controller, self.balance, self.balance.estimator
        if self.falling and (
            balance.lean > _FALLEN or estimator.readings.loads.max() < estimator.planted_load
        ):
            return -self._most * np.tanh(self._damping * v / self._most)
        controller.load_state(estimator.q, estimator.v)
        if not self._engaged:
            self._engaged, self._stance.loads[:] = True, balance.down
            controller.activate()
            self._goal[:2] = estimator.soles[balance.down, :2].mean(axis=0)
        if self._settling > 0:
            self._settling -= dt
            controller.anchor(controller.mechanism.coordinates["pose"])
        if self.falling:
            self._goal[:2] = controller.program.kinematics.data.com[0][:2]
            self._goal[2] -= _LOWERING_SPEED * dt
        return self._stance.joint_torques(controller.step(estimator.q, estimator.v, dt))
