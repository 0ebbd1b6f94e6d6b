"""Where two soles can press on the floor, and how they share a centre of pressure.

Points of the floor are complex numbers, x + iy, so that a product with `direction` turns them.
"""

import math
from typing import NamedTuple

from gems_control.kernels.compiled import Record, Records, helper
from gems_description.model import Array

_SOLE_MARGIN = 0.008  # m that the centre of pressure keeps from a sole's edge


class GaitTables(NamedTuple):
    """What the gait's kernels work on."""

    state: Record  # this and the next are described by `Gait`
    supports: Records
    settings: Record  # the mechanism's ``gait`` section
    body: Record  # this and the next are measured by `Motion`
    feet: Records
    contacts: Records


@helper
def on_floor(point: Array) -> complex:
    return complex(point[0], point[1])


@helper
def direction(heading: float) -> complex:
    return complex(math.cos(heading), math.sin(heading))


@helper
def clip(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


@helper
def wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


@helper
def in_sole(foot: Record, offset: complex, share: float) -> complex:
    """The nearest offset from a sole's centre that lies in that share of it."""
    facing = direction(foot.heading)
    local = offset / facing
    along = clip(local.real, share * (foot.half_length - _SOLE_MARGIN))
    return facing * complex(along, clip(local.imag, share * (foot.half_width - _SOLE_MARGIN)))


@helper
def borne_out(foot: Record, offset: complex) -> complex:
    """The nearest offset from a sole's centre that lies in its part which is known to bear."""
    facing = direction(foot.heading)
    local = offset / facing
    return facing * complex(min(max(local.real, foot.rear), foot.front), local.imag)


@helper
def share_of_second(t: GaitTables, point: complex) -> float:
    """The second foot's share of the load that leaves the ankles least to do, for a pressure there."""
    first = t.feet[0]
    facing = direction(first.heading + 0.5 * wrapped(t.feet[1].heading - first.heading))
    span = (on_floor(t.feet[1].position) - on_floor(first.position)) / facing
    offset = (point - on_floor(first.position)) / facing
    weight = (first.half_width / first.half_length) ** 2
    along = weight * offset.real * span.real + offset.imag * span.imag
    return min(max(along / (weight * span.real**2 + span.imag**2 + 1e-9), 0.0), 1.0)


@helper
def between_feet(t: GaitTables, share: float) -> complex:
    return (1.0 - share) * on_floor(t.feet[0].position) + share * on_floor(t.feet[1].position)


@helper
def beyond_soles(t: GaitTables, point: complex) -> complex:
    """By how much a point lies outside of what both soles can press on."""
    offset = point - between_feet(t, share_of_second(t, point))
    return offset - in_sole(t.feet[t.state.stance], offset, 1.0)


@helper
def press(t: GaitTables, point: complex, least: float, most: float) -> None:
    """Share out a centre of pressure, with the stance foot's share of the load in a range."""
    stance = t.state.stance
    second = share_of_second(t, point)
    share = min(max(second if stance else 1.0 - second, least), most)
    offset = point - between_feet(t, share if stance else 1.0 - share)
    for index in range(2):
        t.supports[index].share = share if index == stance else 1.0 - share
        t.supports[index].pressure = borne_out(t.feet[index], in_sole(t.feet[index], offset, 1.0))
