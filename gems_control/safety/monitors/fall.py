"""Finds the start of a fall, while the hold can still catch it."""

import math

from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault

_STRIDE_OVERSHOOT = 0.3  # heights of the centre of mass, outside the outline of both feet

COLLAPSED = 0.7
"""The share of its standing height under which a root is too low for another step."""


class FallMonitor(Monitor):
    name = "fall"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._feet = context.feet
        self._lowest = COLLAPSED * context.profile.stature.root_height
        self._overshoot: float = context.limits["fall.overshoot"]
        self._max_lean: float = context.limits["fall.max_lean"]

    def judge(self) -> Fault | None:
        collapsed = self._feet.stepping and self._feet.root_height < self._lowest
        return Fault.FALLING if collapsed or self.margin() < 0 else None

    def margin(self) -> float:
        if self._feet.stepping:
            stride = self._feet.stride
            return min(1 + stride.margin / (_STRIDE_OVERSHOOT * float(stride.state["height"])), 1)
        capture = self._feet.capture
        return min(1 + capture.margin / self._overshoot, 1 - capture.lean / self._max_lean)

    def describe(self) -> str:
        feet = self._feet
        capture = feet.capture
        if feet.stepping and feet.root_height < self._lowest:
            return "fall: the body has sunk too low to step"
        if feet.stepping:
            return f"fall: the capture point is {-100 * feet.stride.margin:.0f} cm beyond the feet"
        if capture.margin < 0:
            left = f"{capture.time_left:.2f} s left"
            return f"fall: the capture point is {-100 * capture.margin:.0f} cm outside the soles, {left}"
        return f"fall: the body leans by {math.degrees(capture.lean):.0f} degrees"

    def figures(self) -> dict[str, float]:
        if self._feet.stepping:
            return {"capture point inside the soles [m]": self._feet.stride.margin}
        capture = self._feet.capture
        return {
            "capture point inside the soles [m]": capture.margin,
            "time left [s]": capture.time_left,
        }
