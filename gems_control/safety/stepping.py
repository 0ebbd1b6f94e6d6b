"""The stepping check: whether the robot may step, whether it is stepping, and how fast it may walk.

A controller says in each request whether it is stepping, and the hold says so of itself. Meanwhile
the legs may be faster, and no contact force is limited.
"""

import math
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gems_control.legs.build import build_of
from gems_control.safety.check import Check, Context
from gems_control.safety.feet import Feet
from gems_control.safety.parameters import LOWER, Limit, limit
from gems_description.feet import leg_joints

if TYPE_CHECKING:
    from gems_control.safety.checks import Checks

_SPEED_MEMORY = 0.5  # s; a step, over which the speed is averaged
_OVERSPEED = (1.15, 0.15)  # the factor and the m/s by which that may pass the limit
_LONGEST_PAUSE = 3.0  # s without a step, for which a controller may say that it steps
_SLOW_FROM = 0.65  # share of its rated heat from which a motor slows the walk
_SLOW_WITHIN = 2.0  # V above where motion is scaled back, likewise
_RECOVERY = 0.1  # share of the speed that is given back in a second
_SPEED_STEP = 0.02  # m/s; the permitted speed is passed on in such steps


def tolerated_speed(limit: float) -> float:
    """The speed [m/s] at which the gate stops a walk, for a ``stepping.speed`` of `limit`."""
    return _OVERSPEED[0] * limit + _OVERSPEED[1]


class SteppingCheck(Check):
    """Sets ``step.stepping``. Stops a controller that steps unpermitted, too fast or not at all."""

    name = "stepping"
    limits: ClassVar[dict[str, Limit]] = {
        "stepping.permitted": limit(
            "Whether the robot may step; no contact force is limited while it does",
            False,
            "",
            LOWER,
        ),
        "stepping.speed": limit("Fastest walk", 0.8, "m/s", LOWER, upper=1.5, or_zero=True),
        "stepping.joint_speed": limit(
            "Share of the URDF's speed limit, for stepping legs", 0.95, "", LOWER, upper=1
        ),
        "stepping.torque_rate": limit(
            "Fastest change of a stepping leg's command, or the hold's", 12000.0, "N*m/s", LOWER
        ),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        assert isinstance(context.support, Feet)
        self._limits = limits = context.limits
        self._feet = context.support
        self.permitted: bool = limits["stepping.permitted"]
        if self.permitted:
            build_of(limits.robot.model)
        self._legs = leg_joints(limits.robot.model)
        self._slow_residual = context.observer.residuals.slow
        self._rate = context.command.rate
        self._standing_rate = self._rate.copy()
        self._stepping_rate = np.maximum(self._rate, self._legs * limits["stepping.torque_rate"])
        # The hold's upper body must keep up with its legs, or a hard shove backward is a fall.
        self._hold_rate = np.maximum(self._rate, limits["stepping.torque_rate"])
        self._too_fast = tolerated_speed(limits["stepping.speed"])
        self._planted = b""
        self._stepless_for = 0.0
        self._velocity = 0j
        self._pace = 1.0
        self._slowed_by = ""

    @classmethod
    def applies(cls, context: Context) -> bool:
        return isinstance(context.support, Feet)

    def follow(self, stepping: bool) -> None:
        """Switch the limits that depend on whether the robot is stepping."""
        self.step.stepping = stepping
        self._feet.stepping = stepping
        self._feet.stride.update()
        self._feet.estimator.expect_steps(stepping)
        self._rate[:] = self._stepping_rate if stepping else self._standing_rate
        self._velocity *= stepping

    def take_request(self, stepping: bool) -> str | None:
        """Take what a running controller says of itself, and give the cause for a stop."""
        if stepping and not self.permitted:
            return "stepping: the controller steps, and stepping.permitted is false"
        if self.step.stepping and not stepping:
            contacts = self._feet.estimator.contacts
            if self._feet.capture.margin < 0 or not contacts.on_ground.all():
                return "stepping: the controller left off in mid-stride"
        self.follow(stepping)
        return None

    def monitor(self) -> str | None:
        step = self.step
        if not step.stepping:
            self._stepless_for = max(self._stepless_for - step.dt, 0.0)
            return None
        # The limiters take it for the model's error. On a leg that has just lifted, it is the ground's.
        self._slow_residual[self._legs] = 0.0
        if not step.running:
            self._rate[:] = self._hold_rate
            return "stepping: the hold has yet to bring the robot to a stand"
        planted = self._feet.estimator.contacts.feet["planted"].tobytes()
        self._stepless_for = self._stepless_for + step.dt if planted == self._planted else 0.0
        self._planted = planted
        if self._stepless_for > _LONGEST_PAUSE:
            return f"stepping: the controller has taken no step for {_LONGEST_PAUSE:g} s"
        x, y, _ = self._feet.capture.state["velocity"].tolist()
        self._velocity += step.dt / _SPEED_MEMORY * (complex(x, y) - self._velocity)
        if abs(self._velocity) < self._too_fast:
            return None
        most = self._limits["stepping.speed"]
        return f"stepping: the robot walks at {abs(self._velocity):.2f} m/s, over {most:g} m/s"

    def walking_speed(self, checks: "Checks", elapsed: float) -> float | None:
        """How fast a controller should walk at most [m/s], or None if it must not step.

        Call it now and then, `elapsed` seconds after the last time.
        """
        if not self.permitted:
            return None
        paces = {"heating": (1 - checks.heating.hottest) / (1 - _SLOW_FROM)}
        if droop := checks.droop:
            room = droop.voltage - droop.floor - self._limits["droop.margin"]
            paces["droop"] = room / _SLOW_WITHIN
        slowest = min(paces, key=paces.__getitem__)
        self._pace = min(self._pace + _RECOVERY * elapsed, 1.0)
        if paces[slowest] < self._pace:
            self._pace = max(float(paces[slowest]), 0.0)
            self._slowed_by = slowest
        speed: float = self._limits["stepping.speed"]
        return speed - _SPEED_STEP * math.floor((1 - self._pace) * speed / _SPEED_STEP + 1e-9)

    def warning(self) -> str | None:
        if self._pace > 0.95 or not self.step.stepping:
            return None
        return f"{self._slowed_by}: slowing the walk to {self._pace:.0%} of stepping.speed"

    def figures(self) -> dict[str, float]:
        if not self.permitted:
            return {}
        return {"stepping": float(self.step.stepping), "speed [m/s]": abs(self._velocity)}

    def take_over(self, old: "SteppingCheck") -> None:
        self._velocity = old._velocity
        self._planted = old._planted
        self._stepless_for = old._stepless_for
        self._pace = old._pace
        self._slowed_by = old._slowed_by
        self.follow(self.step.stepping)
