"""Brakes each pair of links, and each link before each zone.

Only the approach along the normal between two solids is braked, so they slide along each other.
A pair that starts within its margin may only move apart. On a surface, a link may land slowly.
"""

import math

from gems_control.dynamics.coupling import Indices
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, kernel
from gems_control.safety.check import Context, Limiter, Priority
from gems_control.safety.command import Constraints
from gems_control.safety.core.modes import Support
from gems_control.safety.hazards import barriers
from gems_control.safety.limiters.joint_limits import approach_speed

_RETREAT = 0.05  # m/s at most, with which a pair that is within its margin is moved apart
_ROOT_BODY = 1


@kernel
def _bound_approaches(
    bounds: Constraints,
    t: barriers.Tables,
    terms: Terms,
    sources: Indices,
    patches: Records,
    horizon: float,
    legs_too: float,
    stepping: float,
) -> int:
    """Bound each row, and return the pair that the command would bring in hardest, or -1."""
    v = terms.v
    worst = -1
    largest = 0.0
    # The predicted acceleration counts on a surface's lasting force, which a bounce has ended.
    lost = 0.0
    for patch in patches:
        lost += max(patch.lasting - patch.pressing, 0.0)
    for row in range(t.rows.size):
        barrier = t.rows[row]
        bounds.lower[row] = -math.inf
        if barrier.pair < 0 or (barrier.on_legs and not legs_too):
            continue
        # The ground keeps two standing legs apart. To brake their sway would only tip the feet.
        a, b = t.pairs[barrier.pair].body_a, t.pairs[barrier.pair].body_b
        if min(a, b) > _ROOT_BODY and terms.grounded[sources[a]] and terms.grounded[sources[b]]:
            continue
        closing = -barrier.carried
        acceleration = 0.0
        drift = barrier.drift
        for j in range(v.size):
            closing -= t.matrix[row, j] * v[j]
            acceleration += t.matrix[row, j] * t.acceleration[j]
            drift += t.matrix[row, j] * t.surplus[j]
        room = barrier.room - max(closing, 0.0) * horizon
        if barrier.on_legs and stepping:
            # Legs pass each other closely, at speed. To brake one that will miss would trip it.
            margin = t.pairs[barrier.pair].margin_now
            aside = barrier.sliding * horizon * (min(a, b) > _ROOT_BODY)
            if math.hypot(max(room + margin, 0.0), aside) > margin and barrier.room > 0.0:
                continue
        allowed = max(approach_speed(room, barrier.deceleration, horizon), -_RETREAT)
        if barrier.landing:
            allowed = max(allowed, 0.0) + barrier.landing
            drift -= lost * barrier.mobility
        needed = (closing - allowed) / horizon
        if barrier.on_legs:
            needed = min(needed, 2.0 * barrier.deceleration)
        bounds.lower[row] = needed - drift
        excess = (bounds.lower[row] - acceleration) / barrier.deceleration
        if excess > largest:
            worst = barrier.pair
            largest = excess
    return worst


class ClearanceLimiter(Limiter):
    """`braked` is the pair that was last braked, among those of the clearances."""

    name = "clearance"
    priority = Priority.SURROUNDINGS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._clearances = context.hazards.clearances
        tables = self._clearances.tables
        self.constraints = Constraints.unused(*tables.matrix.shape)._replace(rows=tables.matrix)
        estimate = context.estimate
        robot = (estimate.calm_terms, estimate.bodies.sources, estimate.forces.touches.patches)
        self._bound = bind(_bound_approaches, self.constraints, tables, *robot, floats=3)
        self.braked = 0

    def constrain(self, attempt: int) -> bool:
        if attempt:
            return False
        situation = self.context.situation
        stepping = situation.mode.support is Support.STEPPING
        # A standing robot's hold must be free to use its legs for balance.
        if (pair := self._bound(self._clearances.horizon, situation.following, stepping)) >= 0:
            self.braked = pair
        return bool(pair >= 0)

    def describe(self) -> str:
        return "{}: keeping {} from {}".format(*self._clearances.words(self.braked))
