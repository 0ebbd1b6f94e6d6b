"""The hold of a standing robot, which keeps its balance."""

from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.legs.stance import Stance
from gems_control.safety.balance import FALLEN, Balance
from gems_control.safety.hold import Hold, hold_mechanism
from gems_control.vmc import Controller
from gems_description.feet import feet_of, leg_joints
from gems_description.model import Array

_LOWERING_SPEED = 0.6  # m/s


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
            balance.lean > FALLEN or estimator.readings.loads.max() < estimator.planted_load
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
