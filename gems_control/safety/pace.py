"""How fast a controller should walk, so that no motor's heat, pack or person stops it."""

import math

from gems_control.safety.checks import Checks
from gems_control.safety.separation import Separation

_SLOW_FROM = 0.65  # share of its rated heat from which a motor slows the walk
_SLOW_WITHIN = 2.0  # V above where motion is scaled back, likewise
_RECOVERY = 0.1  # share of the speed that is given back in a second
_SPEED_STEP = 0.02  # m/s; the permitted speed is passed on in such steps


class Pace:
    def __init__(self) -> None:
        self._share = 1.0
        self._slowed_by = ""

    def speed(self, checks: Checks, elapsed: float) -> float | None:
        """At most [m/s], `elapsed` seconds after the last call. None if the robot must not step."""
        limits = checks.limits
        if not (checks.estimate.feet and limits["stepping.permitted"]):
            return None
        shares = {"heating": (1 - checks.hazards.heat.hottest) / (1 - _SLOW_FROM)}
        if supply := checks.hazards.supply:
            shares["droop"] = (
                supply.voltage - supply.floor - limits["droop.margin"]
            ) / _SLOW_WITHIN
        slowest = min(shares, key=shares.__getitem__)
        self._share = min(self._share + _RECOVERY * elapsed, 1.0)
        if shares[slowest] < self._share:
            self._share = max(float(shares[slowest]), 0.0)
            self._slowed_by = slowest
        speed: float = limits["stepping.speed"]
        separation = Separation.of(limits, checks.profile.stature)
        apart = separation.speed(checks.hazards.people, checks.estimate.feet.place)
        if apart < speed:
            apart = _SPEED_STEP * math.floor(apart / _SPEED_STEP)
        cut = _SPEED_STEP * math.floor((1 - self._share) * speed / _SPEED_STEP + 1e-9)
        return min(speed - cut, apart)

    def warning(self) -> str | None:
        if self._share > 0.95:
            return None
        return f"{self._slowed_by}: slowing the walk to {self._share:.0%} of stepping.speed"
