"""The tripwire of a robot that steps. Each landing shakes every link, so a force must last."""

from dataclasses import dataclass

from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_control.safety.monitors.tripwire import Tripwire

_LANDING = 0.04  # s for which a foot's impact may be felt anywhere


@dataclass(slots=True)
class _State:
    felt_for: float = 0.0  # s, times the force's share of its level


class StrikeMonitor(Monitor):
    name = "strike"
    heading = "tripwire"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._state = context.memory.keep(self.name, _State)
        self._quasi_static = context.limits.region.quasi_static
        self._tripwire = Tripwire(context)

    def judge(self) -> Fault | None:
        forces = self.estimate.forces
        state = self._state
        share = max(forces.point_share, forces.joint_share, forces.largest / self._quasi_static)
        change = self.estimate.dt * (share if share >= 1.0 else -1.0)  # A hard blow counts sooner.
        state.felt_for = min(max(state.felt_for + change, 0.0), _LANDING)
        return None if state.felt_for < _LANDING else Fault.COLLISION

    def describe(self) -> str:
        return self._tripwire.describe()

    def margin(self) -> float | None:
        return 1 - self._state.felt_for / _LANDING if self.context.feet.stepping else None
