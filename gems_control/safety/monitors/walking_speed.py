"""Finds a walk that is faster than the safety file permits."""

from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_control.safety.profile import tolerated_speed


class WalkingSpeedMonitor(Monitor):
    name = "stepping"
    slow = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._trend = context.feet.trend
        self._most: float = context.limits["stepping.speed"]
        self._too_fast = tolerated_speed(self._most)

    @classmethod
    def applies(cls, context: Context) -> bool:
        return bool(context.limits["stepping.permitted"])

    def judge(self) -> Fault | None:
        return None if abs(self._trend.velocity) < self._too_fast else Fault.OVERSPEED

    def describe(self) -> str:
        speed = abs(self._trend.velocity)
        return f"stepping: the robot walks at {speed:.2f} m/s, over {self._most:g} m/s"

    def figures(self) -> dict[str, float]:
        stepping = float(self.context.feet.stepping)
        return {"stepping": stepping, "speed [m/s]": abs(self._trend.velocity)}
