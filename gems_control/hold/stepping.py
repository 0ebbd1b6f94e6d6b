"""The hold of a robot that may step. It finishes a walk, and steps out of a push."""

import numpy as np

from gems_control.estimation.capture_point import FALLEN
from gems_control.estimation.feet import Feet
from gems_control.hold.standing import StandingHold
from gems_control.legs.walker import Walker
from gems_description.model import Array

_OVERSHOOT = 0.02  # m outside the soles, from which the capture point is still brought back
_LAG = 0.01  # s over which positions give a velocity
_DISAGREEMENT = 0.6  # share by which that may differ from the estimated one
_NEAR = 2.0  # heights of the root, within which a catch could reach a person
_WALKING = 0.15  # m/s over the last step, which a catch that has just begun does not have
_UPRIGHT = 0.9  # share of its standing height under which the root is too low to step from


class SteppingHold(StandingHold):
    """Runs the gait with no command until the robot stands still, and is a `StandingHold` from then."""

    def __init__(self, feet: Feet, strength_share: Array) -> None:
        super().__init__(feet, strength_share)
        self.walker = Walker(feet.robot, feet.estimator)
        self.walker.gait.state["may_step"] = True
        self.all_kinematics.append(self.walker.motion.kinematics)
        settings = self._controller.mechanism.settings
        self._task_switches = np.array(
            [
                settings[f"components.{name}_{part}.enabled"].start
                for name in self._tasks
                for part in ("spring", "damper")
            ]
        )
        self._commanding = True
        self._lagging_centre = 0j
        self._seen_velocity = 0j  # of the centre of mass, from its positions alone
        self._lowest = _UPRIGHT * self.walker.goals.root["standing_height"]

    @property
    def stepping(self) -> bool:
        return self.walker.stepping

    def engage(self, settle_time: float) -> None:
        super().engage(settle_time)
        self.walker.restart(stepping=self.feet.stepping)
        self.walker.gait.state["may_climb"] = abs(self.feet.trend.velocity) > _WALKING

    def back_off(self, excess: Array) -> None:
        super().back_off(excess)
        self.walker.struck = self.stepping and bool(excess[self._legs].max() >= 1)

    def step(self, q: Array, v: Array, dt: float, lowering: bool = False) -> Array:
        walker = self.walker
        if lowering:
            walker.restart()
        elif not walker.stepping and self._commanding and self._needs_a_step():
            walker.restart(stepping=True, from_standing=True)
        if not walker.stepping:
            return super().step(q, v, dt, lowering)
        self._release_the_brace()
        torque = walker.step(self._upper_body(dt), dt)
        if not walker.stepping:
            self._engaged = False
        return torque

    def _needs_a_step(self) -> bool:
        """A step on a false estimate is a fall, so a push must also be seen to move the body."""
        capture = self.feet.capture
        estimator = self.feet.estimator
        too_weak = self._too_weak_for_one_foot()
        if capture.margin > -_OVERSHOOT and not too_weak:
            return False
        if capture.lean > FALLEN or estimator.fault():
            return False
        velocity = complex(*capture.state["velocity"][:2])
        agrees = abs(self._seen_velocity - velocity) < _DISAGREEMENT * abs(velocity)
        upright = self.feet.root_height > self._lowest
        return bool((agrees or too_weak) and upright)

    def observe(self, dt: float, commanding: bool) -> None:
        super().observe(dt, commanding)
        self._commanding = commanding
        centre = complex(*self.feet.capture.state["centre"][:2].tolist())
        self._seen_velocity = (centre - self._lagging_centre) / (_LAG + dt)
        self._lagging_centre += dt * self._seen_velocity

    def keep_from(self, person: complex | None) -> None:
        way = 0j if person is None else self.feet.place - person
        near = 0 < abs(way) < _NEAR * self.walker.goals.root["standing_height"]
        self.walker.gait.state["away"] = way / abs(way) if near else 0j

    def _upper_body(self, dt: float) -> Array:
        """The hold's force, without its springs on the body and the feet."""
        self._controller.program.numbers[self._task_switches] = 0.0
        return self._force(dt, False)

    def _balance(self, dt: float, lowering: bool) -> Array:
        self._controller.program.numbers[self._task_switches] = 1.0
        return super()._balance(dt, lowering)
