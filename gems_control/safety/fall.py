"""The fall check: whether a standing robot can still be kept up."""

import math
from typing import ClassVar

from gems_control.safety.check import Check, Context
from gems_control.safety.feet import Feet
from gems_control.safety.parameters import LOWER, Limit, limit
from gems_description.feet import standing_height

_STOP_AFTER = 0.01  # s for which the evidence must last
_LOWER_AFTER = 0.05  # s, likewise
_RECOVERED_AFTER = 0.05  # s
_BEYOND_RECOVERY = 0.1  # m outside the soles. A tighter limit stops sooner, but lowers no sooner.
# While it steps, in heights of the centre of mass outside the outline of both feet:
_STRIDE_OVERSHOOT = 0.3  # the hold can still catch it
_BEYOND_A_STEP = 0.8  # no step can
_COLLAPSED = 0.7  # share of its standing height under which a root is too low for another step


class FallCheck(Check):
    """Stops when the capture point or the lean is past its limit, and lowers if that lasts.

    Attributes:
        balanced_for: For how long the capture point has been inside the soles, with no step [s].
    """

    name = "fall"
    limits: ClassVar[dict[str, Limit]] = {
        "fall.overshoot": limit("How far the capture point may leave the soles", 0.1, "m", LOWER),
        "fall.max_lean": limit(
            "Lean of the body over its soles that counts as a fall", math.radians(15), "rad", LOWER
        ),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        assert isinstance(context.support, Feet)
        self._capture = context.support.capture
        self._stride = context.support.stride
        self._estimator = context.support.estimator
        self._lowest = _COLLAPSED * standing_height(context.limits.robot.model)
        self._overshoot: float = context.limits["fall.overshoot"]
        self._max_lean: float = context.limits["fall.max_lean"]
        self._lost_at = -max(self._overshoot, _BEYOND_RECOVERY)
        self._past_limit_for = 0.0
        self._lost_for = 0.0
        self.balanced_for = 0.0

    @classmethod
    def applies(cls, context: Context) -> bool:
        return isinstance(context.support, Feet)

    def monitor(self) -> str | None:
        step = self.step
        if step.stepping:
            return self._monitor_steps()
        margin = self._capture.margin
        lean = self._capture.lean
        past_limit = margin < -self._overshoot or lean > self._max_lean
        self._past_limit_for = self._past_limit_for + step.dt if past_limit else 0.0
        self._lost_for = self._lost_for + step.dt if margin < self._lost_at else 0.0
        self.balanced_for = self.balanced_for + step.dt if margin > 0 else 0.0
        if self._lost_for > _LOWER_AFTER:
            step.lowering = True
        elif self.balanced_for > _RECOVERED_AFTER and lean < self._max_lean:
            step.lowering = False
        if self._past_limit_for <= _STOP_AFTER and not step.lowering:
            return None
        if margin < 0:
            left = f"{self._capture.time_left:.2f} s left"
            return f"fall: the capture point is {-100 * margin:.0f} cm outside the soles, {left}"
        return f"fall: the body leans by {math.degrees(lean):.0f} degrees"

    def _monitor_steps(self) -> str | None:
        """A fall is what no step can catch. The gate stops well before, so that its hold may try."""
        step = self.step
        outside = -self._stride.margin / self._stride.state["height"]
        collapsed = self._estimator.q[2] - self._estimator.soles[:, 2].min() < self._lowest
        past_limit = outside > _STRIDE_OVERSHOOT or collapsed
        lost = outside > _BEYOND_A_STEP or collapsed
        self._past_limit_for = self._past_limit_for + step.dt if past_limit else 0.0
        self._lost_for = self._lost_for + step.dt if lost else 0.0
        self.balanced_for = 0.0
        step.lowering |= self._lost_for > _LOWER_AFTER
        if self._past_limit_for <= _STOP_AFTER:
            return None
        if collapsed:
            return "fall: the body has sunk too low to step"
        return f"fall: the capture point is {-100 * self._stride.margin:.0f} cm beyond the feet"

    def figures(self) -> dict[str, float]:
        if self.step.stepping:
            stride = self._stride
            return {
                "margin": min(1 + stride.margin / (_STRIDE_OVERSHOOT * stride.state["height"]), 1),
                "capture point inside the soles [m]": stride.margin,
            }
        capture = self._capture
        return {
            "margin": min(1 + capture.margin / self._overshoot, 1 - capture.lean / self._max_lean),
            "capture point inside the soles [m]": capture.margin,
            "time left [s]": capture.time_left,
        }

    def take_over(self, old: "FallCheck") -> None:
        self._past_limit_for = old._past_limit_for
        self._lost_for = old._lost_for
        self.balanced_for = old.balanced_for
