"""Finds a fall that nothing can catch, so that the body is let down."""

from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_control.safety.core.modes import Authority
from gems_control.safety.monitors.fall import COLLAPSED, FallMonitor

_BEYOND_THE_ANKLES = 0.8  # half lengths of a sole, outside the soles
_BEYOND_A_STEP = 0.8  # heights of the centre of mass, outside the outline of both feet
_RECOVERED_AFTER = 0.05  # s in balance


class CollapseMonitor(Monitor):
    """A tighter ``fall.overshoot`` stops sooner, but lowers no sooner."""

    name = "collapse"
    slow = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        stature = context.profile.stature
        self._feet = context.feet
        self._lowest = COLLAPSED * stature.root_height
        self._lost_at = -max(context.limits["fall.overshoot"], _BEYOND_THE_ANKLES * stature.sole)
        self._max_lean: float = context.limits["fall.max_lean"]
        self._fall = FallMonitor(context)

    def judge(self) -> Fault | None:
        feet = self._feet
        if self.context.situation.mode.authority is Authority.LOWERING:
            lost = (
                feet.trend.balanced_for <= _RECOVERED_AFTER or feet.capture.lean >= self._max_lean
            )
        elif feet.stepping:
            beyond = -feet.stride.margin > _BEYOND_A_STEP * feet.stride.state["height"]
            lost = beyond or feet.root_height < self._lowest
        else:
            lost = feet.capture.margin < self._lost_at
        return Fault.FALLEN if lost else None

    def describe(self) -> str:
        return self._fall.describe()
