"""How the ground would answer a requested torque, if the feet that are down stayed where they are."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import GRAVITY
from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.estimate import read_only
from gems_control.estimation.feet import Feet
from gems_control.estimation.foot_contacts import LOADED
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.kernels.small_matrices import ZERO, add, rotate, scale, store, subtract, triple
from gems_description.feet import feet_of
from gems_description.model import Array

_SLIP_LEVER = 0.8  # half lengths of a sole; turns a force past the friction cone into a moment
_TIPPING = 0.24  # half lengths of a sole; times the weight, the moment that counts as 1


class _Tables(NamedTuple):
    request: Array
    peak: Array
    half_sizes: Array  # of each sole
    poses: Array  # of each foot
    reference: Array  # the ground's wrenches, at the torque of equilibrium
    response: Array
    wrenches: Array
    surplus: Array
    acceleration: Array
    loads: Array
    tipping: Array


@helper
def _tipping_moment(wrench: Array, half_sizes: Array) -> float:
    """By how much [N m] a wrench on a sole is more than the ground can give."""
    normal = wrench[2]
    return max(
        abs(wrench[3]) - half_sizes[1] * normal,
        abs(wrench[4]) - half_sizes[0] * normal,
        abs(wrench[5]) - half_sizes[0] * normal,
        _SLIP_LEVER * half_sizes[0] * (math.hypot(wrench[0], wrench[1]) - normal),
    )


@kernel
def _react(t: _Tables, terms: Terms, mass: float) -> None:
    for j in range(t.request.size):
        t.surplus[j] = min(max(t.request[j], -t.peak[j]), t.peak[j]) - terms.equilibrium[j]
    for row in range(t.wrenches.size):
        t.wrenches[row] = t.reference[row]
        for j in range(t.request.size):
            t.wrenches[row] += t.response[row, j] * t.surplus[j]
    force = ZERO
    for foot in range(t.tipping.size):
        wrench = t.wrenches[6 * foot : 6 * foot + 6]
        t.loads[foot] = max(wrench[2], 0.0)
        if t.loads[foot]:  # The ground does not pull.
            force = add(force, rotate(t.poses[foot], triple(wrench, 0)))
        tolerated = _TIPPING * t.half_sizes[foot, 0] * mass * GRAVITY
        t.tipping[foot] = _tipping_moment(wrench, t.half_sizes[foot]) / tolerated
    store(t.acceleration, 0, subtract(scale(1.0 / mass, force), (0.0, 0.0, GRAVITY)))


class Reaction:
    """Of the `request`, as far as it is within `peak`, at the last `update`.

    Attributes:
        surplus: Its excess over the torque at which nothing accelerates [N m].
        acceleration: Of the centre of mass, in the world [m/s^2].
        loads: On each foot [N].
        tipping: For each foot, the moment that is asked of it beyond its sole's. Over 1, it tips or slips.
    """

    def __init__(self, feet: Feet, terms: Terms, request: Array, peak: Array) -> None:
        half_sizes = np.array([foot.half_sizes for foot in feet_of(feet.robot.model)])
        tables = _Tables(
            request=request,
            peak=peak,
            half_sizes=half_sizes,
            poses=feet.capture.poses,
            reference=feet.ground.wrenches,
            response=feet.ground.response,
            wrenches=np.zeros_like(feet.ground.wrenches),
            surplus=np.zeros(request.size),
            acceleration=np.zeros(3),
            loads=np.zeros(len(half_sizes)),
            tipping=np.zeros(len(half_sizes)),
        )
        self.update = bind(_react, tables, terms, feet.robot.mass)
        self.surplus = read_only(tables.surplus)
        self.acceleration = read_only(tables.acceleration)
        self.loads = read_only(tables.loads)
        self.tipping = read_only(tables.tipping)
        self._least_load = LOADED * GRAVITY * feet.robot.mass

    @property
    def lifts_a_foot(self) -> bool:
        return bool(min(self.loads.tolist()) < self._least_load)
