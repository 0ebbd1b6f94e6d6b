"""The look ahead of a walking robot, which cannot be braked before a zone as an arm can."""

from dataclasses import dataclass

from gems_control.geometry.pairs import Gaps
from gems_control.safety.check import Context, Monitor, Stage
from gems_control.safety.core.faults import Fault
from gems_control.safety.profile import STOPPING_WAY

_PERIOD = 0.04  # s between two looks
_SHARES = (0.5, 1.0)  # of the way to a stand at which it looks, so that it sees a thin zone too


@dataclass(slots=True)
class _State:
    since_look: float = 0.0  # s


class ZonesAhead(Monitor):
    """Stops a walk while the hold can still bring the robot to a stand before a zone."""

    name = "zones"
    stage = Stage.COMMAND

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._feet = context.feet
        solids = context.limits.geometry.solids
        zones = context.limits.zones
        obstacles = [(zone, obstacle) for zone in zones for obstacle in zone.obstacles]
        pairs = []
        self._names = []
        for number, (zone, _) in enumerate(obstacles):
            for index, solid in enumerate(solids):
                if solid.link in zone.links:
                    pairs.append((index, len(solids) + number))
                    self._names.append((solid.link, zone.name))
        self._gaps = Gaps(self._feet.robot, solids, pairs, [shape for _, shape in obstacles])
        self._seconds = STOPPING_WAY * context.profile.stature.time_constant
        self._state = context.memory.keep(self.name, _State)
        self._nearest = 0

    @classmethod
    def applies(cls, context: Context) -> bool:
        limits = context.limits
        solid = {solid.link for solid in limits.geometry.solids}
        return limits["stepping.permitted"] and any(zone.links & solid for zone in limits.zones)

    def judge(self) -> Fault | None:
        self._state.since_look += self.estimate.dt
        if self._state.since_look < _PERIOD:
            return None
        self._state.since_look = 0.0
        for share in _SHARES:
            way = share * self._seconds * self._feet.trend.velocity
            q = self._feet.estimator.q.copy()
            q[:2] += (way.real, way.imag)
            gaps = self._gaps.at(q, reach=0.01)
            if gaps.min() <= 0:
                self._nearest = int(gaps.argmin())
                return Fault.ZONE_AHEAD
        return None

    def describe(self) -> str:
        link, zone = self._names[self._nearest]
        edge = "the edge of stay_in" if zone == "stay_in" else zone
        return f"workspace: walking on, {link} would reach {edge}"
