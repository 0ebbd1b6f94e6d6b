"""The balance check: keeps a request from toppling a standing robot, while the hold can still act.

It predicts the ground's wrenches under the requested torque. A request is unfit if a foot would
tip or slip, if the body would drop or jump, or if it drives the capture point to the edge of the
soles while it could be holding it back.
"""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import GRAVITY
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel
from gems_control.kernels.small_matrices import ZERO, add, dot, rotate, scale, subtract, triple
from gems_control.safety.check import Check, Context
from gems_control.safety.feet import Feet
from gems_description.feet import feet_of
from gems_description.model import Array

_FIT, _TIPS, _DROPS, _JUMPS, _TOPPLES = range(5)
_CAUSES = {
    _TIPS: "balance: the request would make a foot tip or slip",
    _DROPS: "balance: the request would drop the body",
    _JUMPS: "balance: the request would throw the body up",
    _TOPPLES: "balance: the request drives the capture point out of the soles",
}

_TIPPING = 0.03  # m; times the weight, the moment that a foot may be asked for beyond its sole's
_SLIP_LEVER = 0.1  # m that turn a force past the friction cone into such a moment
_LOOK_AHEAD = 0.15  # s; about what a stop needs to move the centre of pressure across the soles
_RESERVE = 0.015  # m of margin that the capture point must keep
_AT_EDGE = 0.03  # m from the edge, within which the centre of pressure is doing what it can
_VERTICAL_SPEED = 0.6  # m/s
_SINKING = 0.02  # m/s
_LOAD_LAG = 0.1  # s over which a joint's load gives its rate
_LOAD_LOOK_AHEAD = 0.4  # s; a joint at its limit can no longer stop the body from sinking
STRENGTH = 0.9
"""Share of its torque limit that the weight alone may take at a joint of a standing leg."""


class _Tables(NamedTuple):
    request: Array
    peak: Array
    half_sizes: Array  # of each sole
    poses: Array  # of each foot
    reference: Array  # the ground's wrenches, at the torque of equilibrium
    response: Array
    wrenches: Array


@helper
def _tipping_moment(wrench: Array, half_sizes: Array) -> float:
    """By how much [N m] a wrench on a sole is more than the ground can give."""
    normal = wrench[2]
    return max(
        abs(wrench[3]) - half_sizes[1] * normal,
        abs(wrench[4]) - half_sizes[0] * normal,
        abs(wrench[5]) - half_sizes[0] * normal,
        _SLIP_LEVER * (math.hypot(wrench[0], wrench[1]) - normal),
    )


@kernel
def _screen(t: _Tables, terms: Terms, capture: Record, edges: Records, mass: float) -> int:
    for row in range(t.wrenches.size):
        t.wrenches[row] = t.reference[row]
        for j in range(t.request.size):
            torque = min(max(t.request[j], -t.peak[j]), t.peak[j])
            t.wrenches[row] += t.response[row, j] * (torque - terms.equilibrium[j])
    force = ZERO
    tipping = 0.0
    for foot in range(t.half_sizes.shape[0]):
        wrench = t.wrenches[6 * foot : 6 * foot + 6]
        force = add(force, rotate(t.poses[foot], triple(wrench, 0)))
        tipping = max(tipping, _tipping_moment(wrench, t.half_sizes[foot]))
    acceleration = subtract(scale(1.0 / mass, force), (0.0, 0.0, GRAVITY))
    rising = capture.velocity[2] + _LOOK_AHEAD * acceleration[2]
    if abs(rising) > _VERTICAL_SPEED and rising * acceleration[2] > 0.0:
        return _JUMPS if rising > 0.0 else _DROPS
    if tipping > _TIPPING * mass * GRAVITY:
        return _TIPS
    # The capture point runs away from the centroidal moment pivot, at their distance over T.
    point = triple(capture.point, 0)
    pivot = subtract(triple(capture.centre, 0), scale(capture.time_constant**2, acceleration))
    ahead = add(point, scale(_LOOK_AHEAD / capture.time_constant, subtract(point, pivot)))
    for number in range(edges.size):
        edge = edges[number]
        outward = triple(edge.outward, 0)
        leaving = dot(outward, ahead) > max(edge.reach - _RESERVE, dot(outward, point))
        if leaving and dot(outward, pivot) < edge.reach - _AT_EDGE:
            return _TOPPLES
    return _FIT


@kernel
def _overloaded(
    terms: Terms, capture: Record, peak: Array, lagging: Array, feet_down: float, dt: float
) -> int:
    """The first joint of a standing leg that the weight takes most of, or -1.

    While the body sinks on one foot, a growing load is judged ahead of time.
    """
    sinks = capture.velocity[2] < -_SINKING
    weakest = -1
    for j in range(peak.size):
        load = abs(terms.weight[j])
        if feet_down == 1.0 and sinks and lagging[j] > 0.0:
            rate = (load - lagging[j]) / (_LOAD_LAG + dt)
            lagging[j] += dt * rate
            load += _LOAD_LOOK_AHEAD * max(rate, 0.0)
        else:  # A load that jumps as a foot lifts has no rate.
            lagging[j] = load if feet_down == 1.0 else 0.0
        if weakest < 0 and terms.grounded[j] and load > STRENGTH * peak[j]:
            weakest = j
    return weakest


class BalanceCheck(Check):
    """Screens each request, and stops before a pose needs more torque than a leg may give."""

    name = "balance"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        feet = context.support
        assert isinstance(feet, Feet)
        self._names = feet.robot.joint_names
        self._request = np.zeros_like(context.command.tau)
        tables = _Tables(
            request=self._request,
            peak=context.command.peak,
            half_sizes=np.array([foot.half_sizes for foot in feet_of(feet.robot.model)]),
            poses=feet.capture.poses,
            reference=feet.ground.wrenches,
            response=feet.ground.response,
            wrenches=np.zeros_like(feet.ground.wrenches),
        )
        capture = feet.capture
        self._screen = bind(
            _screen, tables, feet.terms, capture.state, capture.edges, feet.robot.mass
        )
        self._weight = feet.terms.weight
        self._peak = context.command.peak
        self._on_ground = feet.estimator.contacts.on_ground
        lagging_loads = np.zeros_like(self._request)
        self._overloaded = bind(
            _overloaded, feet.terms, capture.state, self._peak, lagging_loads, floats=2
        )
        self._weakest = -1
        self._overloaded_for = 0.0

    @classmethod
    def applies(cls, context: Context) -> bool:
        return isinstance(context.support, Feet)

    def prepare(self) -> None:
        feet_down = 0.0 if self.step.stepping else float(np.count_nonzero(self._on_ground))
        weakest = self._overloaded(feet_down, self.step.dt)
        self._weakest = -1 if self.step.stepping else weakest

    def monitor(self) -> str | None:
        self._overloaded_for = self._overloaded_for + self.step.dt if self._weakest >= 0 else 0.0
        if self._overloaded_for < _LOOK_AHEAD / 3:
            return None
        name = self._names[self._weakest]
        foreseen = abs(self._weight[self._weakest]) <= STRENGTH * self._peak[self._weakest]
        what = "sinking further on one foot would take" if foreseen else "this pose takes"
        return f"balance: {what} over {STRENGTH:.0%} of the torque that {name} may give"

    def screen(self, request: Array) -> str | None:
        if self.step.stepping:  # A step begins as a fall. The fall check judges how it goes on.
            return None
        self._request[:] = request
        return _CAUSES.get(self._screen())
