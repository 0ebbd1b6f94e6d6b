"""Finds a motor that overheats although it was derated."""

from gems_control.safety.check import Monitor
from gems_control.safety.core.faults import Fault

_STOP_AT = 1.1  # times the rated heat


class HeatingMonitor(Monitor):
    name = "heating"
    slow = True

    def judge(self) -> Fault | None:
        return None if self.context.hazards.heat.hottest < _STOP_AT else Fault.HEAT

    def describe(self) -> str:
        heat = self.context.hazards.heat
        return f"heating: {heat.hottest_joint()} is at {heat.hottest:.0%} of its rated heat"

    def margin(self) -> float:
        return 1 - self.context.hazards.heat.hottest / _STOP_AT

    def figures(self) -> dict[str, float]:
        return {"heat": self.context.hazards.heat.hottest}
