"""The gait: when and where to step, and where to press on the ground meanwhile.

The capture point xi runs away from the centre of pressure z, as d xi/dt = omega (xi - z). Its
reference is that law run backward over the next few footholds (Englsberger et al., 2015). A spring
on its error moves z within the sole.
"""

import math

from gems_control.estimation.floor import EDGE, SCUFFING
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record, records
from gems_control.legs.build import Build
from gems_control.legs.footholds import (
    COMMITTED,
    PLANNED_SOLE,
    before_wall,
    capture_lead,
    choose_landing,
    next_stride,
    next_velocity,
    pressure_lean,
    reachable,
    step_time,
)
from gems_control.legs.motion import Motion
from gems_control.legs.soles import (
    GaitTables,
    between_feet,
    beyond_soles,
    clip,
    direction,
    in_sole,
    on_floor,
    press,
    share_of_second,
    wrapped,
)

STANDING, STARTING, SWINGING, TRANSFERRING = range(4)
"""The phases. To start is to shift the weight onto one foot, and to transfer from one to the other."""

KERB = 0.2
"""The leg lengths by which a foot is lifted onto a kerb."""
CLIMB = 0.45
"""The progress by which it is that high."""

_TWIST = 0.4  # rad between the feet
_SHIFT_RATE = 5.0  # 1/s at which a standing robot moves its capture point
_LONGEST_START = 0.8  # s
_QUICK_TRANSFER = 0.03  # s, when a step is urgent
_TOUCHDOWN = 0.05  # share of the weight
_PRESSED = 0.12  # share of the weight that keeps a foot from bouncing when it has landed
_STEEPEST = 0.25  # gradient between two soles, one of which may be on its toes
_SAG = 0.005  # m by which a loaded leg seems longer than it is
_DUE = 0.93  # progress until which a foot that is down early waits for the body
_OVERDUE = 1.5  # progress at which a foot that has felt no ground counts as down
_JUST_LIFTED = 0.125  # progress below which a foot may as well have bounced on landing
_TIDY = 0.1  # leg lengths by which the feet may be from their places, for the robot to stand
_AVOIDING = 0.5  # share of that by which a foothold gives way to a person
_SETTLED = 0.02  # m between the capture point and the centre of mass, and the feet's middle
_LEAST_REST = 0.3  # s on both feet before stepping counts as over
_LONGEST_REST = 1.2  # s, after which it does even unsettled; the gate waits 1.5 s for a step
_JOLT = 0.06  # s for which a landing shakes the capture point
_WARNING = 0.03  # s ahead at which the capture point is judged, for a step from standing
_TRIM_GAIN = 0.25  # share of a step's error in speed that the next makes up for
_LARGEST_TRIM = 0.15  # share of the speed


@helper
def _enter(state: Record, phase: int) -> None:
    state.phase = phase
    state.time = 0.0
    state.progress = 0.0
    state.touched = False


@helper
def _plan_step(t: GaitTables) -> None:
    """Fix the speed and the turn of the step that the foot beside `stance` is about to take."""
    state = t.state
    stance = t.feet[state.stance]
    state.velocity = next_velocity(t, state.velocity)
    state.turn_rate += clip(state.commanded_turn - state.turn_rate, 0.6 * t.settings.turn_rate)
    turned = wrapped(state.landing_heading - stance.heading) + state.turn_rate * step_time(t)
    state.landing_heading = stance.heading + clip(turned, _TWIST)


@helper
def _lift(t: GaitTables) -> None:
    state = t.state
    foot = t.feet[1 - state.stance]
    _enter(state, SWINGING)
    state.steps += 1
    state.may_climb |= _wants_to_walk(state)
    state.rise = 0.0
    state.pace = t.settings.swing_time
    state.swing_position = on_floor(foot.position)
    state.swing_velocity = on_floor(foot.velocity)
    state.foothold = state.lifted_from = state.swing_position


@helper
def _wants_to_walk(state: Record) -> bool:
    return bool(state.command != 0.0 or state.commanded_turn != 0.0)


@helper
def _side_by_side(t: GaitTables) -> bool:
    stance = t.feet[t.state.stance]
    apart = on_floor(t.feet[1 - t.state.stance].position) - on_floor(stance.position)
    stray = apart / direction(stance.heading) - next_stride(t, 0j, -stance.side)
    return bool(abs(stray) < _TIDY * stance.length)


@helper
def _escape(t: GaitTables) -> complex:
    """By how much the capture point is about to be beyond the soles, where a step could follow it."""
    state = t.state
    point = on_floor(t.body.capture_point)
    middle = between_feet(t, 0.5)
    beyond = beyond_soles(t, point + _WARNING * t.body.frequency * (point - middle))
    if (beyond * state.free.conjugate()).real < -0.5 * abs(beyond):
        return 0j
    return beyond


@helper
def _can_stand(t: GaitTables) -> bool:
    state = t.state
    if state.met or state.rise:  # A step to tidy up might kick what is there again.
        return bool(abs(_escape(t)) < 1e-6)
    stance = t.feet[state.stance]
    point = on_floor(t.body.capture_point)
    offset = point - between_feet(t, share_of_second(t, point))
    caught = abs(offset - in_sole(stance, offset, PLANNED_SOLE)) < 1e-6
    return _side_by_side(t) and caught and not _wants_to_walk(state)


@helper
def _astride(t: GaitTables) -> float:
    """By how much one sole is higher than the other, if no slope or edge explains that. Else 0."""
    apart = on_floor(t.feet[1].position) - on_floor(t.feet[0].position)
    rise = abs(t.feet[1].position[2] - t.feet[0].position[2])
    return float(rise) if rise > max(_STEEPEST * abs(apart), EDGE) else 0.0


@helper
def _stand(t: GaitTables) -> None:
    state = t.state
    _enter(state, STANDING)
    state.reference = on_floor(t.body.capture_point)
    state.velocity = 0j
    state.turn_rate = 0.0
    first = t.feet[0].heading
    state.landing_heading = first + 0.5 * wrapped(t.feet[1].heading - first)


@helper
def _land(t: GaitTables) -> None:
    state = t.state
    old = t.feet[state.stance]
    new = t.feet[1 - state.stance]
    if abs(state.velocity.real) > 0.1 and state.velocity == state.command:
        heading = old.heading + 0.5 * wrapped(new.heading - old.heading)
        way = (on_floor(new.position) - on_floor(old.position)) / direction(heading)
        share = way.real / (state.velocity.real * (state.time + t.settings.transfer_time))
        state.trim = clip(state.trim + _TRIM_GAIN * clip(1.0 - share, 0.1), _LARGEST_TRIM)
    state.stance = 1 - state.stance
    state.free *= state.halts
    state.rise = max(state.rise, _astride(t))
    if _can_stand(t):
        _stand(t)
    else:
        _enter(state, TRANSFERRING)
        _plan_step(t)


@helper
def _swing(t: GaitTables, dt: float) -> None:
    state = t.state
    stance = t.feet[state.stance]
    sole = on_floor(stance.position)
    heading = stance.heading + 0.5 * wrapped(state.landing_heading - stance.heading)
    usual = sole + next_stride(t, state.velocity, -stance.side) * direction(heading)
    usual = before_wall(state, usual + _AVOIDING * _TIDY * stance.length * state.away)
    lead = capture_lead(t, next_velocity(t, state.velocity), state.landing_heading, stance.side)
    lean = pressure_lean(t)
    state.progress += dt / state.pace
    if (1.0 - state.progress) * state.pace > COMMITTED and not state.touched:
        choose_landing(t, usual, lean + lead)
    # It goes on falling toward a foot that is late. To press against that would tip the sole.
    left = (1.0 - state.progress) * state.pace + 0.5 * t.settings.transfer_time
    reference = (usual + lead - sole) * math.exp(-t.body.frequency * left)
    error = on_floor(t.body.capture_point) - sole - lean - reference
    pressure = sole + lean + t.settings.capture_gain * error
    contact = t.contacts[1 - state.stance]
    pressed = contact.near_ground and contact.load > _TOUCHDOWN * state.weight
    # Friction also loads a foot that has run into a wall, high up and short of its foothold.
    foot = t.feet[1 - state.stance]
    high = foot.position[2] - stance.position[2] > SCUFFING - _SAG
    pressed &= not high or abs(state.foothold - on_floor(foot.position)) < 0.5 * foot.half_length
    pressed |= (
        state.rise > 0.0 and contact.load > _TOUCHDOWN * state.weight and state.progress > 0.75
    )
    state.touched |= state.progress > (0.6 if state.feels_ground else 1.0) and (
        pressed or not state.feels_ground
    )
    if state.touched:
        press(t, pressure, 0.5, 1.0 - _PRESSED)
    else:
        press(t, pressure, 1.0, 1.0)
    if state.progress > (_DUE if state.touched else _OVERDUE):
        _land(t)


@helper
def _transfer(t: GaitTables, dt: float) -> None:
    state = t.state
    stance = t.feet[state.stance]
    sole = on_floor(stance.position)
    way = sole - on_floor(t.feet[1 - state.stance].position)
    frequency = t.body.frequency
    duration = t.settings.transfer_time
    lead = capture_lead(t, state.velocity, stance.heading, -stance.side)
    # For a pressure that moves evenly from one foot to the other.
    left = (1.0 - state.progress) * duration
    pressure = sole + pressure_lean(t) - (1.0 - state.progress) * way
    ahead = way / (duration * frequency)
    at_end = lead * math.exp(0.5 * frequency * duration)
    error = on_floor(t.body.capture_point) - pressure - ahead
    error -= (at_end - ahead) * math.exp(-frequency * left)
    urgent = (error / way).real * abs(way) > 0.5 * stance.half_length
    state.progress = min(state.progress + dt / (_QUICK_TRANSFER if urgent else duration), 1.0)
    least = max(1.5 * state.progress - 0.5, 0.3 * state.progress, _PRESSED)
    most = min(_PRESSED + 2.5 * state.progress, 1.0)
    press(t, pressure + t.settings.capture_gain * error, least, most)
    if state.progress >= 1.0:
        _lift(t)


@helper
def _shift(t: GaitTables, goal: complex, dt: float) -> None:
    """On both feet, move the capture point to a goal."""
    state = t.state
    rate = _SHIFT_RATE * min(state.time / 0.1, 1.0) * (goal - state.reference)
    state.reference += dt * rate
    reference = state.reference + state.lean
    error = on_floor(t.body.capture_point) - reference
    pressure = reference + state.borne - rate / t.body.frequency + t.settings.capture_gain * error
    press(t, pressure, 0.03, 0.97)


@helper
def _step_out(t: GaitTables) -> None:
    """Step at once: sideways with the foot on that side, else with the one further from a person.

    With nobody near, it is the one that is further from the capture point.
    """
    state = t.state
    first = t.feet[0]
    escape = _escape(t) / direction(first.heading)
    offset = (on_floor(t.body.capture_point) - between_feet(t, 0.5)) / direction(first.heading)
    if abs(escape.imag) > abs(escape.real) or abs(offset.imag) > 0.45 * state.width:
        state.stance = 1 if offset.imag * first.side > 0.0 else 0
    elif state.away != 0.0:
        state.stance = 1 if (state.away / direction(first.heading)).imag * first.side > 0.0 else 0
    else:
        state.stance = 1 if share_of_second(t, on_floor(t.body.capture_point)) > 0.5 else 0
    _lift(t)


@helper
def _on_both_feet(t: GaitTables, dt: float) -> None:
    state = t.state
    jolted = state.phase == STANDING and state.steps > 0 and state.time < _JOLT
    if state.may_step and abs(_escape(t)) > (_SETTLED if jolted else 1e-6):
        _step_out(t)
    elif state.phase == STARTING:
        stance = t.feet[state.stance]
        lead = capture_lead(t, state.velocity, stance.heading, -stance.side)
        lead *= math.exp(0.5 * t.body.frequency * t.settings.transfer_time)
        goal = on_floor(stance.position) + lead
        _shift(t, goal, dt)
        if abs(on_floor(t.body.capture_point) - goal) < 0.01 or state.time > _LONGEST_START:
            _lift(t)
    else:
        middle = between_feet(t, 0.5)
        _shift(t, middle, dt)
        point = on_floor(t.body.capture_point)
        calm = max(abs(point - middle), abs(point - on_floor(t.body.centre))) < _SETTLED
        state.stepping &= not ((calm and state.time > _LEAST_REST) or state.time > _LONGEST_REST)
        state.free *= state.stepping
        state.rise *= state.stepping or _astride(t) > 0.0
        state.may_climb &= state.stepping
        state.met &= state.stepping
        if state.may_step and _wants_to_walk(state):
            leading = state.command.imag if state.command.imag else state.commanded_turn
            state.stance = 1 if leading * t.feet[0].side > 0.0 else 0
            _enter(state, STARTING)
            _plan_step(t)


@kernel
def _advance(t: GaitTables, dt: float) -> None:
    state = t.state
    state.time += dt
    if state.rise or (state.halts and state.free != 0.0):
        state.command = state.velocity = 0j
        state.commanded_turn = 0.0
    if state.phase in (STANDING, STARTING):
        _on_both_feet(t, dt)
    elif state.phase == TRANSFERRING:
        _transfer(t, dt)
    if state.phase == SWINGING:
        _swing(t, dt)
    state.stepping |= state.phase != STANDING
    state.pressure = 0j
    for index in range(2):
        support = t.supports[index]
        state.pressure += support.share * (on_floor(t.feet[index].position) + support.pressure)


@kernel
def _take_up(t: GaitTables, progress: float) -> None:
    """Start from the robot as it is. A foot in the air has made that `progress` of its swing."""
    state = t.state
    _stand(t)
    state.command = state.free = 0j
    state.rise = _astride(t) if progress < 0.0 else 0.0
    state.commanded_turn = 0.0
    state.stance = 1 if t.contacts[1].trust > t.contacts[0].trust else 0
    if not state.stepping or state.rise:
        return
    stance = t.feet[state.stance]
    state.velocity = complex(
        (on_floor(t.body.centre_velocity) / direction(stance.heading)).real, 0.0
    )
    nearer = 1 if share_of_second(t, on_floor(t.body.capture_point)) > 0.5 else 0
    in_stride = not _side_by_side(t)
    bounced = in_stride and progress < _JUST_LIFTED and nearer != state.stance
    if progress >= 0.0 and not bounced:
        _plan_step(t)
        _lift(t)
        height = t.feet[1 - state.stance].position[2] - stance.position[2]
        if state.may_climb and height > 0.8 * KERB * stance.length:
            state.rise = KERB * stance.length
            progress = CLIMB
        state.progress = progress
        state.time = progress * state.pace
        state.foothold = reachable(t, state.swing_position, (1.0 - progress) * state.pace)
    elif in_stride:
        state.stance = nearer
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
            `may_step`, `feels_ground`, `away`, `lean` and `borne`. The rest is the gait's own.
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
            away=complex,  # the direction away from a person who is near, or zero
            lean=complex,  # this and the next are as `Lean.answer` gives them
            borne=complex,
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
            lifted_from=complex,
            touched=bool,  # whether the swinging foot is down already
            pressure=complex,  # the centre of it, as asked for
            may_climb=bool,  # whether these steps are a walk's, or end one
            rise=float,  # of the kerb that it climbs or has climbed
            met=bool,  # whether a foot has met something since the robot last stood
            wall=complex,  # a point that no foothold may pass
            free=complex,  # the direction away from that, or zero
            halts=bool,  # whether the walk ends there; else the wall counts for one swing
        )
        self.state["width"] = build.width
        self.state["weight"] = weight
        self.supports = records(2, share=float, pressure=complex)
        tables = GaitTables(self.state, self.supports, settings, motion.body, motion.feet, contacts)
        self.advance = bind(_advance, tables, floats=1)
        """``advance(dt)`` takes the present state."""
        self.take_up = bind(_take_up, tables, floats=1)
        """``take_up(progress)`` starts anew. Pass -1 if both feet are down."""
