"""How fast a controller should walk, so that no motor's heat, pack or person stops it."""

import math

from gems_control.estimation.floor import EDGE
from gems_control.estimation.foot_contacts import NEAR_GROUND
from gems_control.safety.checks import Checks
from gems_control.safety.separation import Separation

_SLOW_FROM = 0.65  # share of its rated heat from which a motor slows the walk
_SLOW_WITHIN = 2.0  # V above where motion is scaled back, likewise
_RECOVERY = 0.1  # share of the speed that is given back in a second
_SETTLED = 0.1  # s in balance
_SPEED_STEP = 0.02  # m/s; the permitted speed is passed on in such steps


class Pace:
    def __init__(self) -> None:
        self._share = 1.0
        self._slowed_by = ""
        self._has_stepped = False
        self._mismatch = 0.0

    def speed(self, checks: Checks, elapsed: float) -> float | None:
        """At most [m/s], `elapsed` seconds after the last call. None if the robot must not step."""
        limits = checks.limits
        if not (checks.estimate.feet and limits["stepping.permitted"]):
            return None
        feet = checks.estimate.feet
        self._has_stepped |= feet.stepping
        if feet.stepping:
            self._mismatch = 0.0
        elif feet.estimator.contacts.all_firm and feet.trend.balanced_for > _SETTLED:
            self._mismatch = feet.estimator.mismatch()
        if self._uneven:
            return 0.0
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
        apart = separation.speed(checks.hazards.people, feet.place)
        if apart < speed:
            apart = _SPEED_STEP * math.floor(apart / _SPEED_STEP)
        cut = _SPEED_STEP * math.floor((1 - self._share) * speed / _SPEED_STEP + 1e-9)
        return min(speed - cut, apart)

    @property
    def _uneven(self) -> bool:
        """At first it may be offsets, with which no gait can tell a raised foot from a planted one."""
        return self._mismatch > (EDGE if self._has_stepped else NEAR_GROUND)

    def warning(self, stepping: bool) -> str | None:
        if self._uneven:
            calibrate = "" if self._has_stepped else ", and run gems commission --standing"
            return (
                f"no walk is permitted: the soles seem {1e3 * self._mismatch:.0f} mm from one plane; "
                f"start on a flat floor{calibrate}"
            )
        if self._share > 0.95 or not stepping:
            return None
        return f"{self._slowed_by}: slowing the walk to {self._share:.0%} of stepping.speed"
