"""Finds a force on any link, from how the residuals have changed."""

from gems_control.safety.check import Monitor
from gems_control.safety.core.faults import Fault


class LinkMonitor(Monitor):
    name = "links"

    def judge(self) -> Fault | None:
        return Fault.COLLISION if self.estimate.forces.links.share >= 1 else None

    def describe(self) -> str:
        return f"tripwire: {self.estimate.forces.links.locate()}"
