"""Where the next foot should land, and when.

What the sole cannot correct of the capture point's error moves the foothold and the moment of
landing (Khadiv et al., arXiv 1704.01271).
"""

import math

from gems_control.kernels.compiled import Record, helper
from gems_control.legs.soles import (
    GaitTables,
    borne_out,
    clip,
    direction,
    in_sole,
    on_floor,
    wrapped,
)
from gems_control.vmc.gait_parameters import BRAKING

_PREVIEW = 4  # steps
PLANNED_SOLE = 0.6  # share of the sole that a foothold counts on, while that is enough
COMMITTED = 0.07  # s before landing, from which the foothold stays
_SHORTEST = 0.6  # share of its usual time in which a swing may be over
_SHORTEST_CLIMB = 0.9  # likewise onto a kerb; a quicker leg would throw the body up
_LONGEST = 1.15
_TIMINGS = 23
_HASTE_COST = 0.3  # m^2/s^2, of a swing that is not as long as usual
_EXCESS_COST = 10.0  # of a foothold out of reach, over that of one that is only shifted
_TRAVEL = 5.5  # m/s^2; times its time squared, how far a foot can swing
_AHEAD = 0.68  # leg lengths that a foot can reach from the other
_BEHIND = 0.55
_ASIDE = 0.62
_FROM_HIP = 0.36  # leg lengths; a foothold further away would need too deep a crouch
_FOOT_GAP = 0.04  # m between the soles
_LEAN = 0.035  # s; times the speed, how far ahead of a sole's centre the pressure is planned


@helper
def step_time(t: GaitTables) -> float:
    return float(t.settings.swing_time + t.settings.transfer_time)


@helper
def pressure_lean(t: GaitTables) -> complex:
    """This keeps the body half way between the feet at a landing, which spares the rear ankle."""
    return _LEAN * max(t.state.velocity.real, 0.0) * direction(t.feet[t.state.stance].heading)


@helper
def next_velocity(t: GaitTables, velocity: complex) -> complex:
    change = t.state.command - velocity
    most = t.settings.acceleration * step_time(t)
    along = clip(change.real, most * (BRAKING if change.real * velocity.real < 0.0 else 1.0))
    return velocity + complex(along, clip(change.imag, 0.5 * most))


@helper
def next_stride(t: GaitTables, velocity: complex, side: float) -> complex:
    """From one foot to the next, on `side`. Sideways, the leading foot makes all the way."""
    way = velocity * (1.0 + t.state.trim) * step_time(t)
    width = t.state.width + t.settings.extra_width
    return complex(way.real, side * (width + 2.0 * max(side * way.imag, 0.0)))


@helper
def capture_lead(t: GaitTables, velocity: complex, heading: float, side: float) -> complex:
    """Where the capture point should be from a foot that takes the load, before a step on `side`."""
    decay = math.exp(-t.body.frequency * step_time(t))
    turn = t.state.turn_rate * step_time(t)
    lead = 0j
    for step in range(_PREVIEW):
        stride = next_stride(t, velocity, side) * direction(heading + (step + 0.5) * turn)
        lead += decay ** (step + 1) * stride
        velocity = next_velocity(t, velocity)
        side = -side
    return lead


@helper
def before_wall(state: Record, point: complex) -> complex:
    """The nearest point on this side of what a foot has met."""
    return complex(
        point - min(((point - state.wall) * state.free.conjugate()).real, 0.0) * state.free
    )


@helper
def reachable(t: GaitTables, foothold: complex, remaining: float) -> complex:
    """The nearest foothold that the swinging foot can get to in time, clear of the other and a wall."""
    state = t.state
    stance = t.feet[state.stance]
    coasting = state.swing_position + 0.5 * remaining * state.swing_velocity
    way = foothold - coasting
    farthest = _TRAVEL * remaining**2 + 0.005
    facing = direction(stance.heading)
    foothold = coasting + way * min(farthest / max(abs(way), 1e-9), 1.0)
    centre = on_floor(t.body.centre)
    hip = on_floor(t.feet[1 - state.stance].hip)
    hip += math.sinh(t.body.frequency * remaining) * (on_floor(t.body.capture_point) - centre)
    foothold = hip + (foothold - hip) * min(
        _FROM_HIP * stance.length / (abs(foothold - hip) + 1e-9), 1.0
    )
    foothold = before_wall(state, foothold)
    local = (foothold - on_floor(stance.position)) / facing
    twist = abs(wrapped(state.landing_heading - stance.heading))
    narrowest = 2.0 * stance.half_width + _FOOT_GAP + stance.half_length * twist
    along = min(max(local.real, -_BEHIND * stance.length), _AHEAD * stance.length)
    across = min(max(-stance.side * local.imag, narrowest), _ASIDE * stance.length)
    return on_floor(stance.position) + facing * complex(along, -stance.side * across)


@helper
def choose_landing(t: GaitTables, usual: complex, lead: complex) -> None:
    """The foothold and the swing's pace that stray least from the `usual` ones."""
    state = t.state
    stance = t.feet[state.stance]
    sole = on_floor(stance.position)
    offset = on_floor(t.body.capture_point) - sole
    least = math.inf
    shortest = _SHORTEST_CLIMB if state.rise else _SHORTEST
    for index in range(_TIMINGS):
        pace = t.settings.swing_time * (shortest + (_LONGEST - shortest) * index / (_TIMINGS - 1))
        remaining = (1.0 - state.progress) * pace
        growth = math.exp(t.body.frequency * (remaining + 0.5 * t.settings.transfer_time))
        needed = (growth * offset - (usual + lead - sole)) / (growth - 1.0)
        # The further the pressure falls short, the more of the sole is counted on.
        short = abs(needed - in_sole(stance, needed, 1.0)) / stance.half_length
        pressure = borne_out(stance, in_sole(stance, needed, min(PLANNED_SOLE + short, 1.0)))
        wanted = sole + pressure + growth * (offset - pressure) - lead
        foothold = reachable(t, wanted, remaining)
        cost = abs(wanted - usual) ** 2 + _EXCESS_COST * abs(wanted - foothold) ** 2
        cost += _HASTE_COST * (state.time + remaining - t.settings.swing_time) ** 2
        if cost < least and remaining > 0.5 * COMMITTED:
            least = cost
            state.pace = pace
            state.foothold = foothold
