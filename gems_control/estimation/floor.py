"""The floor as the feet have found it: its slope, and where a landing foot meets it."""

from gems_control.estimation.foot_contacts import FIRM, LOADED, FootContacts
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record, records
from gems_description.model import Array

EDGE = 0.04
"""The height [m] over the floor, up to which what a foot lands on is floor too. A shoe is higher."""
SCUFFING = 0.03
"""Likewise, under which what a swinging foot stubs against is an edge of the floor."""

_DESCENT = 0.005  # m under its highest, from which a foot is coming down
_LYING = (0.06, 0.25)  # s after a landing, between which a sole neither bounces nor rolls off
_STEP_MEMORY = 0.08  # s over which its tilt is averaged then
_STANDING_MEMORY = 0.5  # s, likewise
_LAG = 0.01  # s over which positions give a velocity
_STEEPEST = 0.2


@helper
def _agreed(first: complex, second: complex) -> complex:
    """The least slope between those of two soles. An edge tilts only one, and a ramp both."""
    span = second - first
    share = -(first * span.conjugate()).real / (abs(span) ** 2 + 1e-12)
    return first + min(max(share, 0.0), 1.0) * span


@kernel
def _follow(
    floor: Record,
    tilts: Records,
    contacts: Records,
    feet: Records,
    soles: Array,
    weight: float,
    stepping: float,
    dt: float,
) -> None:
    slope = 0j
    firmest = 0
    for f in range(tilts.size):
        contact = contacts[f]
        tilt = complex(tilts[f].x, tilts[f].y)
        seen = -complex(feet[f].rotation[6], feet[f].rotation[7])
        lying = _LYING[0] < contact.landed_for < _LYING[1] if stepping else contact.planted
        if dt == 0.0:
            tilt = seen
        elif lying and contact.load > FIRM * weight and abs(seen) < _STEEPEST:
            tilt += min(dt / (_STEP_MEMORY if stepping else _STANDING_MEMORY), 1.0) * (seen - tilt)
        tilts[f].x, tilts[f].y = tilt.real, tilt.imag
        slope = _agreed(slope, tilt) if f else tilt
        firmest = f if contact.trust > contacts[firmest].trust else firmest
    floor.x, floor.y = slope.real, slope.imag
    for f in range(tilts.size):
        contact = contacts[f]
        rise = floor.x * (soles[f, 0] - soles[firmest, 0]) + floor.y * (
            soles[f, 1] - soles[firmest, 1]
        )
        for axis in range(3):
            way = soles[f, axis] - tilts[f].lagging[axis] if dt else 0.0
            tilts[f].velocity[axis] = way / (_LAG + dt)
            tilts[f].lagging[axis] = soles[f, axis] - way + dt * tilts[f].velocity[axis]
        tilts[f].clearance = contact.height - contacts[firmest].ground - rise
        tilts[f].highest = (
            contact.height if contact.planted else max(tilts[f].highest, contact.height)
        )
        landing = stepping and contact.height < tilts[f].highest - _DESCENT
        if landing and tilts[f].clearance < EDGE and contact.load > LOADED * weight:
            contact.ground = contact.height


class Floor:
    """Its arguments are read at each `update`.

    Args:
        contacts: It tells them the height of the `ground` that a landing foot has met.
        feet: With each one's `rotation` into the world.
        soles: The centre of each in the world [m].
        weight: Of the robot [N].

    Attributes:
        slope: Its gradient along the world's `x` and `y`.
        feet: For each, the gradient on which it last lay, and its lowest corner's `clearance` [m].
            Its `velocity` is from the encoders' positions alone, whatever a controller meant.
    """

    def __init__(self, contacts: FootContacts, feet: Records, soles: Array, weight: float) -> None:
        self.slope = record(x=float, y=float)
        self.feet = records(
            len(feet),
            x=float,
            y=float,
            clearance=float,
            highest=float,
            lagging=(float, 3),
            velocity=(float, 3),
        )
        self.memory = {"floor": self.slope, "floor under the feet": self.feet}
        arrays = (self.slope, self.feet, contacts.feet, feet, soles)
        self.update = bind(_follow, *arrays, weight, floats=2)
        """``update(stepping, dt)`` takes the present state. A `dt` of 0 starts anew."""
