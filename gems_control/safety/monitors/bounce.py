"""Finds requests that go on dropping a stepping robot, or throwing it up.

A sound gait does either for some milliseconds around a landing, so they are followed meanwhile.
"""

from gems_control.dynamics.robot import GRAVITY
from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault

_BOUNCE = 1.5  # factor by which the ground's force may differ from the weight


class BounceMonitor(Monitor):
    name = "bounce"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        assert context.hazards.reaction
        self._acceleration = context.hazards.reaction.acceleration

    def judge(self) -> Fault | None:
        return None if 1 / _BOUNCE < 1 + self._acceleration[2] / GRAVITY < _BOUNCE else Fault.BOUNCE

    def describe(self) -> str:
        what = "throw the body up" if self._acceleration[2] > 0 else "drop the body"
        return f"stepping: the requests {what}"
