"""Finds a link that has reached another one, or a zone, although it was braked."""

import math

from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault


class ClearanceMonitor(Monitor):
    name = "clearance"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._clearances = context.hazards.clearances

    def judge(self) -> Fault | None:
        return Fault.TOUCH if self._clearances.slack == -math.inf else None

    def describe(self) -> str:
        return "{}: {} has reached {}".format(*self._clearances.words(self._clearances.tightest))

    def margin(self) -> float:
        if self._clearances.tightest < 0:
            return 1.0
        pair = self._clearances.pairs[self._clearances.tightest]
        return min(float(pair["gap"] / pair["margin"]), 1.0)

    def figures(self) -> dict[str, float]:
        pair = self._clearances.tightest
        return {"nearest pair [m]": float(self._clearances.pairs[pair]["gap"])} if pair >= 0 else {}
