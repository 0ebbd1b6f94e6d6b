"""The look ahead of a walking robot, which cannot be braked before a zone as an arm can."""

from gems_control.geometry.pairs import Gaps
from gems_control.safety.check import Check, Context
from gems_control.safety.feet import Feet

_PERIOD = 0.04  # s between two looks
_VELOCITY_MEMORY = 0.4  # s, which evens out most of the sway
_LOOK_AHEAD = 1.5  # s; times the speed, more than the way to a stand
_SHARES = (0.5, 1.0)  # of that way at which it looks, so that it sees a thin zone too


class ZonesAhead(Check):
    """Stops a walk while the hold can still bring the robot to a stand before a zone."""

    name = "zones_ahead"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        assert isinstance(context.support, Feet)
        self._feet = context.support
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
        self._velocity = 0j
        self._since_look = 0.0

    @classmethod
    def applies(cls, context: Context) -> bool:
        limits = context.limits
        guards = any(zone.links for zone in limits.zones)
        return isinstance(context.support, Feet) and limits["stepping.permitted"] and guards

    def review(self, elapsed: float) -> str | None:
        if not (self.step.stepping and self.step.running and self._names):
            self._velocity = 0j
            return None
        x, y, _ = self._feet.capture.state["velocity"].tolist()
        self._velocity += elapsed / _VELOCITY_MEMORY * (complex(x, y) - self._velocity)
        self._since_look += elapsed
        if self._since_look < _PERIOD:
            return None
        self._since_look = 0.0
        for share in _SHARES:
            way = share * _LOOK_AHEAD * self._velocity
            q = self._feet.estimator.q.copy()
            q[:2] += (way.real, way.imag)
            gaps = self._gaps.at(q, reach=0.01)
            if gaps.min() <= 0:
                link, zone = self._names[int(gaps.argmin())]
                edge = "the edge of stay_in" if zone == "stay_in" else zone
                return f"workspace: walking on, {link} would reach {edge}"
        return None

    def take_over(self, old: "ZonesAhead") -> None:
        self._velocity = old._velocity
