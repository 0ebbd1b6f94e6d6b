"""Balance on part of a sole, when it lies on an edge.

A sole whose centre of pressure crosses an edge slams over, and no drive is quick enough to damp that.
So the pressure stays on the side where it began, and the next foothold makes up for it.
"""

import math
from typing import NamedTuple

from gems_control.kernels.compiled import Record, Records, bind, kernel
from gems_control.legs.gait import STANDING, STARTING, Gait
from gems_control.legs.gait_goals import GaitGoals
from gems_control.legs.motion import Motion
from gems_control.legs.soles import direction

_TILTED = 0.04  # rad from the floor
_GIVE = (
    0.05  # rad more, by which three gears of 7,000 N m/rad twist with the weight on a sole's end
)
_RAISED = 0.01  # m over the floor, from which a foot has landed on something
_BEARING = 0.4  # share of the weight under which a sole has come to lie
_OWN_EDGE = 0.7  # half lengths, beyond which a sole tips about its own end
_CLEAR = 0.01  # m that the pressure keeps from where the sole tipped


class _Tables(NamedTuple):
    gait: Record
    supports: Records
    root: Record
    soles: Records
    feet: Records
    contacts: Records
    floor: Records


@kernel
def _find(t: _Tables) -> None:
    for index in range(2):
        foot = t.feet[index]
        if t.soles[index].swings or t.gait.phase in (STANDING, STARTING):
            foot.rear, foot.front = -math.inf, math.inf
        elif t.gait.touched and index != t.gait.stance:
            if t.floor[index].clearance > _RAISED:  # Its heel may overhang.
                foot.rear = 0.0
        elif t.contacts[index].load > _BEARING * t.gait.weight and not t.soles[index].on_toes:
            facing = direction(foot.heading)
            tilt = foot.pitch + (t.root.slope / facing).real
            pressure = (t.supports[index].pressure / facing).real
            most = _TILTED + _GIVE * abs(pressure) / foot.half_length
            if tilt > most and foot.rear == -math.inf and pressure < _OWN_EDGE * foot.half_length:
                foot.rear = pressure + _CLEAR
            if tilt < -most and foot.front == math.inf and pressure > -_OWN_EDGE * foot.half_length:
                foot.front = pressure - _CLEAR


class Edges:
    """Writes the `rear` and `front` of the motion's feet. `contacts` and `floor` are the estimated ones."""

    def __init__(
        self, motion: Motion, gait: Gait, goals: GaitGoals, contacts: Records, floor: Records
    ) -> None:
        tables = _Tables(
            gait.state, gait.supports, goals.root, goals.soles, motion.feet, contacts, floor
        )
        self.find = bind(_find, tables)
        """``find()`` follows the goals' advance."""
