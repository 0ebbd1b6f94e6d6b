"""The gait: when and where to step, and where to press on the ground meanwhile.

The capture point xi runs away from the centre of pressure z, as d xi/dt = omega (xi - z). Its
reference is that law run backward over the next few footholds (Englsberger et al., 2015). A spring
on its error moves z within the sole. What the sole cannot correct moves the foothold and the moment
of landing (Khadiv et al., arXiv 1704.01271).

Points of the floor are complex numbers, x + iy, so that a product with `_facing` turns them.
"""

import math
from typing import NamedTuple

from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record, records
from gems_control.legs.build import Build
from gems_control.legs.motion import Motion
from gems_description.model import Array

STANDING, STARTING, SWINGING, TRANSFERRING = range(4)
"""The phases. To start is to shift the weight onto one foot, and to transfer from one to the other."""

_PREVIEW = 4  # steps
_SOLE_MARGIN = 0.008  # m that the centre of pressure keeps from a sole's edge
_PLANNED_SOLE = 0.6  # share of the sole that a foothold counts on, while that is enough
_COMMITTED = 0.07  # s before landing, from which the foothold stays
_SHORTEST = 0.6  # share of its usual time in which a swing may be over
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
_TWIST = 0.4  # rad between the feet
_LEAN = 0.035  # s; times the speed, how far ahead of a sole's centre the pressure is planned
_BRAKING = 1.5  # times the acceleration
_SHIFT_RATE = 5.0  # 1/s at which a standing robot moves its capture point
_LONGEST_START = 0.8  # s
_QUICK_TRANSFER = 0.03  # s, when a step is urgent
_TOUCHDOWN = 0.05  # share of the weight
_OVERDUE = 1.5  # progress at which a foot that has felt no ground counts as down
_TIDY = 0.1  # leg lengths by which the feet may be from their places, for the robot to stand
_SETTLED = 0.02  # m between the capture point and the centre of mass, and the feet's middle
_LEAST_REST = 0.3  # s on both feet before stepping counts as over
_LONGEST_REST = 2.0  # s, after which it does even if the robot has not settled
_WARNING = 0.03  # s ahead at which the capture point is judged, for a step from standing
_TRIM_GAIN = 0.25  # share of a step's error in speed that the next makes up for
_LARGEST_TRIM = 0.15  # share of the speed


class _Tables(NamedTuple):
    state: Record
    supports: Records
    settings: Record
    body: Record
    feet: Records
    contacts: Records


@helper
def _floor(point: Array) -> complex:
    return complex(point[0], point[1])


@helper
def _facing(heading: float) -> complex:
    return complex(math.cos(heading), math.sin(heading))


@helper
def _clip(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


@helper
def _wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


@helper
def _in_sole(foot: Record, offset: complex, share: float) -> complex:
    """The nearest offset from a sole's centre that lies in that share of it."""
    facing = _facing(foot.heading)
    local = offset / facing
    along = _clip(local.real, share * (foot.half_length - _SOLE_MARGIN))
    return facing * complex(along, _clip(local.imag, share * (foot.half_width - _SOLE_MARGIN)))


@helper
def _share_of_second(t: _Tables, point: complex) -> float:
    """The second foot's share of the load that leaves the ankles least to do, for a pressure there."""
    first = t.feet[0]
    facing = _facing(first.heading + 0.5 * _wrapped(t.feet[1].heading - first.heading))
    span = (_floor(t.feet[1].position) - _floor(first.position)) / facing
    offset = (point - _floor(first.position)) / facing
    weight = (first.half_width / first.half_length) ** 2
    along = weight * offset.real * span.real + offset.imag * span.imag
    return min(max(along / (weight * span.real**2 + span.imag**2 + 1e-9), 0.0), 1.0)


@helper
def _between(t: _Tables, share: float) -> complex:
    return (1.0 - share) * _floor(t.feet[0].position) + share * _floor(t.feet[1].position)


@helper
def _beyond_soles(t: _Tables, point: complex) -> complex:
    """By how much a point lies outside of what both soles can press on."""
    offset = point - _between(t, _share_of_second(t, point))
    return offset - _in_sole(t.feet[t.state.stance], offset, 1.0)


@helper
def _press(t: _Tables, point: complex, least: float, most: float) -> None:
    """Share out a centre of pressure, with the stance foot's share of the load in a range."""
    stance = t.state.stance
    second = _share_of_second(t, point)
    share = min(max(second if stance else 1.0 - second, least), most)
    offset = point - _between(t, share if stance else 1.0 - share)
    for index in range(2):
        t.supports[index].share = share if index == stance else 1.0 - share
        t.supports[index].pressure = _in_sole(t.feet[index], offset, 1.0)


@helper
def _cycle(t: _Tables) -> float:
    return float(t.settings.swing_time + t.settings.transfer_time)


@helper
def _lean(t: _Tables) -> complex:
    """This keeps the body half way between the feet at a landing, which spares the rear ankle."""
    return _LEAN * max(t.state.velocity.real, 0.0) * _facing(t.feet[t.state.stance].heading)


@helper
def _next_velocity(t: _Tables, velocity: complex) -> complex:
    change = t.state.command - velocity
    most = t.settings.acceleration * _cycle(t)
    along = _clip(change.real, most * (_BRAKING if change.real * velocity.real < 0.0 else 1.0))
    return velocity + complex(along, _clip(change.imag, 0.5 * most))


@helper
def _stride(t: _Tables, velocity: complex, side: float) -> complex:
    """From one foot to the next, on `side`. Sideways, the leading foot makes all the way."""
    way = velocity * (1.0 + t.state.trim) * _cycle(t)
    width = t.state.width + t.settings.extra_width
    return complex(way.real, side * (width + 2.0 * max(side * way.imag, 0.0)))


@helper
def _lead(t: _Tables, velocity: complex, heading: float, side: float) -> complex:
    """Where the capture point should be from a foot that takes the load, before a step on `side`."""
    decay = math.exp(-t.body.frequency * _cycle(t))
    turn = t.state.turn_rate * _cycle(t)
    lead = 0j
    for step in range(_PREVIEW):
        stride = _stride(t, velocity, side) * _facing(heading + (step + 0.5) * turn)
        lead += decay ** (step + 1) * stride
        velocity = _next_velocity(t, velocity)
        side = -side
    return lead


@helper
def _reachable(t: _Tables, foothold: complex, remaining: float) -> complex:
    """The nearest foothold that the swinging foot can get to in time, clear of the other."""
    state = t.state
    stance = t.feet[state.stance]
    coasting = state.swing_position + 0.5 * remaining * state.swing_velocity
    way = foothold - coasting
    farthest = _TRAVEL * remaining**2 + 0.005
    facing = _facing(stance.heading)
    foothold = coasting + way * min(farthest / max(abs(way), 1e-9), 1.0)
    centre = _floor(t.body.centre)
    hip = _floor(t.feet[1 - state.stance].hip)
    hip += math.sinh(t.body.frequency * remaining) * (_floor(t.body.capture_point) - centre)
    foothold = hip + (foothold - hip) * min(
        _FROM_HIP * stance.length / (abs(foothold - hip) + 1e-9), 1.0
    )
    local = (foothold - _floor(stance.position)) / facing
    twist = abs(_wrapped(state.landing_heading - stance.heading))
    narrowest = 2.0 * stance.half_width + _FOOT_GAP + stance.half_length * twist
    along = min(max(local.real, -_BEHIND * stance.length), _AHEAD * stance.length)
    across = min(max(-stance.side * local.imag, narrowest), _ASIDE * stance.length)
    return _floor(stance.position) + facing * complex(along, -stance.side * across)


@helper
def _choose_landing(t: _Tables, usual: complex, lead: complex) -> None:
    """The foothold and the swing's pace that stray least from the `usual` ones."""
    state = t.state
    stance = t.feet[state.stance]
    sole = _floor(stance.position)
    offset = _floor(t.body.capture_point) - sole
    least = math.inf
    for index in range(_TIMINGS):
        pace = t.settings.swing_time * (_SHORTEST + (_LONGEST - _SHORTEST) * index / (_TIMINGS - 1))
        remaining = (1.0 - state.progress) * pace
        growth = math.exp(t.body.frequency * (remaining + 0.5 * t.settings.transfer_time))
        needed = (growth * offset - (usual + lead - sole)) / (growth - 1.0)
        # The further the pressure falls short, the more of the sole is counted on.
        short = abs(needed - _in_sole(stance, needed, 1.0)) / stance.half_length
        pressure = _in_sole(stance, needed, min(_PLANNED_SOLE + short, 1.0))
        wanted = sole + pressure + growth * (offset - pressure) - lead
        foothold = _reachable(t, wanted, remaining)
        cost = abs(wanted - usual) ** 2 + _EXCESS_COST * abs(wanted - foothold) ** 2
        cost += _HASTE_COST * (state.time + remaining - t.settings.swing_time) ** 2
        if cost < least and remaining > 0.5 * _COMMITTED:
            least = cost
            state.pace = pace
            state.foothold = foothold


@helper
def _enter(state: Record, phase: int) -> None:
    state.phase = phase
    state.time = 0.0
    state.progress = 0.0


@helper
def _plan_step(t: _Tables) -> None:
    """Fix the speed and the turn of the step that the foot beside `stance` is about to take."""
    state = t.state
    stance = t.feet[state.stance]
    state.velocity = _next_velocity(t, state.velocity)
    state.turn_rate += _clip(state.commanded_turn - state.turn_rate, 0.6 * t.settings.turn_rate)
    turned = _wrapped(state.landing_heading - stance.heading) + state.turn_rate * _cycle(t)
    state.landing_heading = stance.heading + _clip(turned, _TWIST)


@helper
def _lift(t: _Tables) -> None:
    state = t.state
    foot = t.feet[1 - state.stance]
    _enter(state, SWINGING)
    state.steps += 1
    state.pace = t.settings.swing_time
    state.swing_position = _floor(foot.position)
    state.swing_velocity = _floor(foot.velocity)
    state.foothold = state.swing_position


@helper
def _wants_to_walk(state: Record) -> bool:
    return bool(state.command != 0.0 or state.commanded_turn != 0.0)


@helper
def _side_by_side(t: _Tables) -> bool:
    stance = t.feet[t.state.stance]
    apart = _floor(t.feet[1 - t.state.stance].position) - _floor(stance.position)
    stray = apart / _facing(stance.heading) - _stride(t, 0j, -stance.side)
    return bool(abs(stray) < _TIDY * stance.length)


@helper
def _can_stand(t: _Tables) -> bool:
    state = t.state
    stance = t.feet[state.stance]
    point = _floor(t.body.capture_point)
    offset = point - _between(t, _share_of_second(t, point))
    caught = abs(offset - _in_sole(stance, offset, _PLANNED_SOLE)) < 1e-6
    return _side_by_side(t) and caught and not _wants_to_walk(state)


@helper
def _stand(t: _Tables) -> None:
    state = t.state
    _enter(state, STANDING)
    state.reference = _floor(t.body.capture_point)
    state.velocity = 0j
    state.turn_rate = 0.0
    first = t.feet[0].heading
    state.landing_heading = first + 0.5 * _wrapped(t.feet[1].heading - first)


@helper
def _land(t: _Tables) -> None:
    state = t.state
    old = t.feet[state.stance]
    new = t.feet[1 - state.stance]
    if abs(state.velocity.real) > 0.1 and state.velocity == state.command:
        heading = old.heading + 0.5 * _wrapped(new.heading - old.heading)
        way = (_floor(new.position) - _floor(old.position)) / _facing(heading)
        share = way.real / (state.velocity.real * (state.time + t.settings.transfer_time))
        state.trim = _clip(state.trim + _TRIM_GAIN * _clip(1.0 - share, 0.1), _LARGEST_TRIM)
    state.stance = 1 - state.stance
    if _can_stand(t):
        _stand(t)
    else:
        _enter(state, TRANSFERRING)
        _plan_step(t)


@helper
def _swing(t: _Tables, dt: float) -> None:
    state = t.state
    stance = t.feet[state.stance]
    sole = _floor(stance.position)
    heading = stance.heading + 0.5 * _wrapped(state.landing_heading - stance.heading)
    usual = sole + _stride(t, state.velocity, -stance.side) * _facing(heading)
    lead = _lead(t, _next_velocity(t, state.velocity), state.landing_heading, stance.side)
    lean = _lean(t)
    state.progress += dt / state.pace
    if (1.0 - state.progress) * state.pace > _COMMITTED:
        _choose_landing(t, usual, lean + lead)
    left = max(1.0 - state.progress, 0.0) * state.pace + 0.5 * t.settings.transfer_time
    reference = (usual + lead - sole) * math.exp(-t.body.frequency * left)
    error = _floor(t.body.capture_point) - sole - lean - reference
    _press(t, sole + lean + t.settings.capture_gain * error, 1.0, 1.0)
    pressed = t.contacts[1 - state.stance].load > _TOUCHDOWN * state.weight
    felt = pressed and state.progress > 0.6 if state.feels_ground else state.progress > 1.0
    if felt or state.progress > _OVERDUE:
        _land(t)


@helper
def _transfer(t: _Tables, dt: float) -> None:
    state = t.state
    stance = t.feet[state.stance]
    sole = _floor(stance.position)
    way = sole - _floor(t.feet[1 - state.stance].position)
    frequency = t.body.frequency
    duration = t.settings.transfer_time
    lead = _lead(t, state.velocity, stance.heading, -stance.side)
    # For a pressure that moves evenly from one foot to the other.
    left = (1.0 - state.progress) * duration
    pressure = sole + _lean(t) - (1.0 - state.progress) * way
    ahead = way / (duration * frequency)
    at_end = lead * math.exp(0.5 * frequency * duration)
    error = _floor(t.body.capture_point) - pressure - ahead
    error -= (at_end - ahead) * math.exp(-frequency * left)
    urgent = (error / way).real * abs(way) > 0.5 * stance.half_length
    state.progress = min(state.progress + dt / (_QUICK_TRANSFER if urgent else duration), 1.0)
    least = max(1.5 * state.progress - 0.5, 0.3 * state.progress)
    most = min(0.05 + 2.5 * state.progress, 1.0)
    _press(t, pressure + t.settings.capture_gain * error, least, most)
    if state.progress >= 1.0:
        _lift(t)


@helper
def _shift(t: _Tables, goal: complex, dt: float) -> None:
    """On both feet, move the capture point to a goal."""
    state = t.state
    rate = _SHIFT_RATE * min(state.time / 0.1, 1.0) * (goal - state.reference)
    state.reference += dt * rate
    error = _floor(t.body.capture_point) - state.reference
    pressure = state.reference - rate / t.body.frequency + t.settings.capture_gain * error
    _press(t, pressure, 0.03, 0.97)


@helper
def _escape(t: _Tables) -> complex:
    """By how much the capture point is about to be beyond the soles."""
    point = _floor(t.body.capture_point)
    middle = _between(t, 0.5)
    return _beyond_soles(t, point + _WARNING * t.body.frequency * (point - middle))


@helper
def _step_out(t: _Tables) -> None:
    """Step at once: sideways with the foot on that side, else with the one that is further away."""
    state = t.state
    first = t.feet[0]
    escape = _escape(t) / _facing(first.heading)
    offset = (_floor(t.body.capture_point) - _between(t, 0.5)) / _facing(first.heading)
    if abs(escape.imag) > abs(escape.real) or abs(offset.imag) > 0.45 * state.width:
        state.stance = 1 if offset.imag * first.side > 0.0 else 0
    else:
        state.stance = 1 if _share_of_second(t, _floor(t.body.capture_point)) > 0.5 else 0
    _lift(t)


@helper
def _on_both_feet(t: _Tables, dt: float) -> None:
    state = t.state
    if state.may_step and abs(_escape(t)) > 1e-6:
        _step_out(t)
    elif state.phase == STARTING:
        stance = t.feet[state.stance]
        lead = _lead(t, state.velocity, stance.heading, -stance.side)
        lead *= math.exp(0.5 * t.body.frequency * t.settings.transfer_time)
        goal = _floor(stance.position) + lead
        _shift(t, goal, dt)
        if abs(_floor(t.body.capture_point) - goal) < 0.01 or state.time > _LONGEST_START:
            _lift(t)
    else:
        middle = _between(t, 0.5)
        _shift(t, middle, dt)
        point = _floor(t.body.capture_point)
        calm = max(abs(point - middle), abs(point - _floor(t.body.centre))) < _SETTLED
        state.stepping &= not ((calm and state.time > _LEAST_REST) or state.time > _LONGEST_REST)
        if state.may_step and _wants_to_walk(state):
            leading = state.command.imag if state.command.imag else state.commanded_turn
            state.stance = 1 if leading * t.feet[0].side > 0.0 else 0
            _enter(state, STARTING)
            _plan_step(t)


@kernel
def _advance(t: _Tables, dt: float) -> None:
    state = t.state
    state.time += dt
    if state.phase in (STANDING, STARTING):
        _on_both_feet(t, dt)
    elif state.phase == TRANSFERRING:
        _transfer(t, dt)
    if state.phase == SWINGING:
        _swing(t, dt)
    state.stepping |= state.phase != STANDING


@kernel
def _take_up(t: _Tables, progress: float) -> None:
    """Start from the robot as it is. A foot in the air has made that `progress` of its swing."""
    state = t.state
    _stand(t)
    state.command = 0j
    state.commanded_turn = 0.0
    state.stance = 1 if t.contacts[1].trust > t.contacts[0].trust else 0
    if not state.stepping:
        return
    stance = t.feet[state.stance]
    state.velocity = complex((_floor(t.body.centre_velocity) / _facing(stance.heading)).real, 0.0)
    if progress >= 0.0:
        _plan_step(t)
        _lift(t)
        state.progress = progress
        state.time = progress * state.pace
        state.foothold = _reachable(t, state.swing_position, (1.0 - progress) * state.pace)
    elif not _side_by_side(t):
        state.stance = 1 if _share_of_second(t, _floor(t.body.capture_point)) > 0.5 else 0
        _enter(state, TRANSFERRING)
        _plan_step(t)
        load = t.contacts[state.stance].load / state.weight
        state.progress = min(max(load, 0.0), 0.9)
    else:
        _stand(t)


class Gait:
    """Decides the steps, from a `Motion` that has been measured.

    Attributes:
        state: Write its `command` [m/s ahead + i m/s to the left], `commanded_turn` [rad/s],
            `may_step` and `feels_ground`. The rest is the gait's own.
        supports: For each foot, its `share` of the load, and the `pressure`'s offset from its centre.
    """

    def __init__(
        self, motion: Motion, build: Build, settings: Record, contacts: Records, weight: float
    ) -> None:
        self.state = record(
            command=complex,
            commanded_turn=float,
            may_step=bool,
            feels_ground=bool,  # whether the foot sensors can be believed
            width=float,
            weight=float,
            stepping=bool,  # from the first shift of weight until it stands still again
            phase=int,
            stance=int,  # the foot that is stood on, or that takes the load
            steps=int,
            time=float,  # in this phase
            progress=float,  # through it, from 0 to 1
            pace=float,  # s that a whole swing would take, at the present rate of progress
            velocity=complex,  # of this step
            turn_rate=float,
            trim=float,  # share by which steps are lengthened, so that the speed comes out right
            reference=complex,  # of the capture point, while both feet are down
            foothold=complex,
            landing_heading=float,
            swing_position=complex,  # of the swinging foot's goal
            swing_velocity=complex,
        )
        self.state["width"] = build.width
        self.state["weight"] = weight
        self.supports = records(2, share=float, pressure=complex)
        tables = _Tables(self.state, self.supports, settings, motion.body, motion.feet, contacts)
        self.advance = bind(_advance, tables, floats=1)
        """``advance(dt)`` takes the present state."""
        self.take_up = bind(_take_up, tables, floats=1)
        """``take_up(progress)`` starts anew. Pass -1 if both feet are down."""
