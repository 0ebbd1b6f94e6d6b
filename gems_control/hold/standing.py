"""The hold of a standing robot, which keeps its balance."""

from typing import Any, NamedTuple

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.estimation.capture_point import FALLEN
from gems_control.estimation.feet import Feet
from gems_control.hold.brace import Brace
from gems_control.hold.joints import BRAKING_SHARE, Hold, JointGains
from gems_control.legs.lean import MechanismLean
from gems_control.legs.stance import Stance
from gems_description.feet import feet_of, leg_joints
from gems_description.model import Array

STRENGTH = 0.9
"""Share of its torque limit that the weight alone may take at a joint of a standing leg."""

_LOWERING_SPEED = 0.6  # m/s
_SETTING_DOWN_SPEED = 1.2  # m/s of a raised foot's goal; at half of it, GEMs topples first
_CENTRING = 20.0  # 1/s at which the goal heads for the soles' middle; a jump would rattle the gears
_SECURE = 0.03  # m inside the soles, under which the capture point matters more than a touch
_LEG_DAMPING = 0.1  # of a hanging leg's; the body's own dampers do the rest
_ELASTIC_BRACE = 0.15  # of the gains for rigid legs; more shakes the pelvis on its gears
_GRIP = (0.1, 0.6)  # shares of the weight on the feet, between which lowering gives way to damping
_QUIET_RIPPLE = 0.06  # rad/s for one encoder count, past which the dampers are turned down
_STABLE_SHARE = 0.7  # damping times mobility times lag, of the 1.57 at which it rings


class _Task(NamedTuple):
    """A spring and a damper on a coordinate. Gains are per kilogram of the robot."""

    coordinate: dict[str, str]
    stiffness: tuple[float, float, float]
    damping: tuple[float, float, float] | float


def _tasks(robot: Robot) -> dict[str, _Task]:
    def held(kind: str, frame: str) -> dict[str, str]:
        return {"type": kind, "frame": frame, "reference": "world", "goal": "start"}

    # Level and about the vertical, the legs are long levers on their gears: more damping would ring.
    tasks = {
        "centre": _Task({"type": "CenterOfMass", "goal": "start"}, (24, 24, 60), (8, 8, 12)),
        "root": _Task(held("FrameOrientation", robot.model.root), (8, 8, 2.5), (0.3, 0.3, 0.12)),
    }
    for index, foot in enumerate(feet_of(robot.model)):
        tasks[f"foot_{index}"] = _Task(held("FramePoint", foot.link), (15, 15, 15), 1)
        tasks[f"sole_{index}"] = _Task(held("FrameOrientation", foot.link), (0.5, 0.5, 0.5), 0.03)
    return tasks


class StandingHold(Hold):
    """Keeps the centre of mass over the feet that are down. In a fall it sinks, then only damps."""

    def __init__(self, feet: Feet, strength_share: Array) -> None:
        robot = feet.robot
        self.feet = feet
        self._tasks = _tasks(robot)
        super().__init__(robot, strength_share)
        controller = self._controller
        self._legs = leg_joints(robot.model)
        self._floating_gains = JointGains(robot, self._strength)
        self._on_ground = feet.estimator.contacts.on_ground
        self._stance = Stance(controller, self._on_ground)
        self._lean = MechanismLean(controller)
        self._leans = False
        self._goal = self._goal_of("centre")
        self._foot_goals = [self._goal_of(f"foot_{i}") for i in range(len(self._on_ground))]
        self._setting_down = False
        self._brace = Brace(robot.model, self._strength)
        self._damping = np.zeros(len(self._legs))
        self._engaged = False
        self._was_lowering = False
        self._feet_down = 0
        self._middle = np.zeros(2)
        controller.step(robot.ready_pose, np.zeros(robot.nv), 1.0)
        inverse = np.linalg.inv(robot.mass_matrix(robot.ready_pose))
        jacobians = {name: controller.jacobian(name) for name in self._tasks}
        self._mobilities = {name: np.diag(j @ inverse @ j.T) for name, j in jacobians.items()}

    def _goal_of(self, coordinate: str) -> Array:
        """A view of a point's goal, through which it can be moved."""
        goal = self._controller.mechanism.settings[f"coordinates.{coordinate}.goal"]
        return self._controller.program.numbers[goal.start : goal.start + 3]

    def _mechanism(self, robot: Robot) -> dict[str, Any]:
        mechanism = super()._mechanism(robot)
        for name, task in self._tasks.items():
            mechanism["coordinates"][name] = task.coordinate
            mechanism["components"] |= {
                f"{name}_spring": {"type": "LinearSpring", "coordinate": name, "stiffness": 0},
                f"{name}_damper": {"type": "LinearDamper", "coordinate": name, "damping": 0},
            }
        return mechanism | {"stance": {}}

    def fit(self, lag: float, velocity_ripple: Array) -> None:
        fixed = self._joint_gains(lag, velocity_ripple)
        # No gantry holds the root: a waist's damper also turns the pelvis, which may be light.
        floating = self._floating_gains.at(lag, fixed[1])
        stiffness, self._damping = np.where(self._legs, fixed, floating)
        share = _ELASTIC_BRACE if self.feet.estimator.elastic else 1.0
        self._brace.fit(share * stiffness, share * self._damping)
        self._set("stay.stiffness", np.where(self._legs, 0.0, stiffness))
        self._set("brake.damping", np.where(self._legs, _LEG_DAMPING, 1.0) * self._damping)
        mass = self.feet.robot.mass
        quiet = _QUIET_RIPPLE / max(velocity_ripple[self._legs].max(), _QUIET_RIPPLE)
        for name, task in self._tasks.items():
            stable = _STABLE_SHARE / (self._mobilities[name] * lag)
            damping = np.minimum(np.multiply(task.damping, mass * quiet), stable)
            self._set(f"{name}_damper.damping", damping)
            stiffness = np.minimum(np.multiply(task.stiffness, mass), damping / (4 * lag))
            self._set(f"{name}_spring.stiffness", stiffness)

    def engage(self, settle_time: float) -> None:
        self._settling = settle_time
        self._engaged = False
        self._setting_down = False
        self._brace.active = False

    def observe(self, dt: float, commanding: bool) -> None:
        q = self.feet.estimator.q[-len(self._legs) :]
        self._brace.remember(q, self.feet.capture.state["centre"], dt)

    def back_off(self, excess: Array) -> None:
        if self._on_ground.all() and not self.stepping:
            self._brace.engage()

    def step(self, q: Array, v: Array, dt: float, lowering: bool = False) -> Array:
        if lowering or self._leans or self.feet.capture.margin < _SECURE:
            self._release_the_brace()
        if self._brace.active:
            links = self.feet.estimator
            return self._balance(dt, False) + self._brace.torque(links.q[7:], links.v[6:])
        if self._was_lowering and not lowering:
            self._engaged = False
        self._was_lowering = lowering
        if not lowering:
            self._relieve_a_weak_leg(dt)
            return self._balance(dt, False)
        # A foot that bears little slides, and its leg would be flung by what is meant for the body.
        grip = np.interp(self.feet.estimator.contacts.share_carried, _GRIP, (0.0, 1.0))
        most = BRAKING_SHARE * self._peak
        damped = -most * np.tanh(self._damping * v / most)
        if self.feet.capture.lean > FALLEN:
            return damped
        return grip * self._balance(dt, True) + (1 - grip) * damped

    def _release_the_brace(self) -> None:
        if self._brace.active:
            self._brace.active = False
            self._feet_down = 0  # So the centre of mass heads for the middle of the soles.

    def _too_weak_for_one_foot(self) -> bool:
        """Whether a foot is raised, and the weight takes nearly all of a standing joint's torque."""
        if self._on_ground.all():
            return False
        terms = self.feet.terms
        return bool((terms.grounded & (abs(terms.weight) > STRENGTH * self._peak)).any())

    def _relieve_a_weak_leg(self, dt: float) -> None:
        """Set the raised foot down, before the standing leg gives way."""
        if self._on_ground.all():
            self._setting_down = False
        elif self._setting_down or self._too_weak_for_one_foot():
            self._setting_down = True
            for goal, is_down in zip(self._foot_goals, self._on_ground, strict=True):
                if not is_down:
                    goal[2] -= _SETTING_DOWN_SPEED * dt

    def _balance(self, dt: float, lowering: bool) -> Array:
        tau = self._force(dt, lowering)
        offset = 0j if lowering else self.feet.lasting.offset
        self._leans = bool(self._lean.against(offset, tau, self.feet.estimator.soles, dt))
        return self._stance.joint_torques(tau)

    def _force(self, dt: float, lowering: bool) -> Array:
        """The mechanism's, on every degree of freedom."""
        controller = self._controller
        estimator = self.feet.estimator
        if not self._engaged or self._settling > 0:
            controller.load_state(estimator.q, estimator.v)
        if not self._engaged:
            self._engaged = True
            self._feet_down = 0
            controller.activate()
        # A foot that lifts for a moment is not given up, and one that lands is stood on.
        if (feet_down := int(np.count_nonzero(self._on_ground))) > self._feet_down:
            self._feet_down = feet_down
            self._middle = estimator.soles[self._on_ground, :2].mean(axis=0)
        self._goal[:2] += min(_CENTRING * dt, 1.0) * (self._middle - self._goal[:2])
        if self._brace.active:
            self._goal[:] = self._brace.centre
        if self._settling > 0:
            self._settling -= dt
            controller.anchor(controller.mechanism.coordinates["pose"])
        if lowering:
            self._goal[:2] = self.feet.capture.state["centre"][:2]
            self._goal[2] -= _LOWERING_SPEED * dt
        return controller.step(estimator.q, estimator.v, dt)
