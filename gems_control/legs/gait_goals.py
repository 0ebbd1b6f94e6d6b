"""The goals that a gait moves: a swinging foot's, the heels', and the root's height and heading."""

import math
from typing import NamedTuple

from gems_control.estimation.floor import EDGE
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record, records
from gems_control.legs.build import Build
from gems_control.legs.gait import CLIMB, STANDING, STARTING, SWINGING, TRANSFERRING, Gait
from gems_control.legs.motion import Motion

_LANDING_SLOPE = 1.6  # of the swing's arch at its end, in lifts per swing
_BELOW_GROUND = 0.003  # m at which a foot aims, since a late landing is worse than an early one
_SEARCH_SPEED = 0.4  # m/s of a foot that has not met the ground
_HASTE = 5.0  # m/s^2 by which that grows over a kerb, which may be much lower than it reaches
_EARLY = 0.015  # s before landing at which the foot is over its foothold
_RISEN = 0.2  # progress at which a foot is 0.4 lifts high
_LEISURELY = 4.7  # m/s^2; times its time squared, a way that leaves a swing some reserve
_SWING_RESERVE = 0.11  # rad that a swinging foot's ankle keeps from its limit
_STANCE_RESERVE = 0.06  # rad, past which a standing foot's heel rises
_ROUNDING = 0.15  # rad before that reserve is reached, from which the toes begin to give way
_SHORT_STEP = 0.25  # leg lengths, up to which a foot lifts off flat
_TOE_OFF = 0.6  # rad per leg length beyond that
_ROLLING = 0.02  # s in which the pressure moves to the toes; a jump would rattle the gears
_LIGHTLY = 0.6  # share of the load
_STRETCH = 0.988  # share of its length to which a leg is straightened
_CROUCH = 0.01  # leg lengths by which the root is lower while it walks
_READY = 0.025  # leg lengths by which it sinks at most for a floor that may drop
_DEEPEST = 0.06  # leg lengths by which it sinks for a long step
_HEIGHT_RATE = 15.0  # 1/s at which the height's goal follows
_CLIMBING_SPEED = 0.2  # m/s at which it rises at most; it sinks twice as fast
_SETTLING_SPEED = 0.05  # m/s, likewise, while the robot stands
_STARTING_SPEED = 0.015  # m/s, likewise, before the first step; a jolt would rattle the gears
_RESTFUL = 0.3  # share by which the root's springs are slower at a stand, where backlash would hunt
_CLIMBING = 2.5  # m/s^2 at which that speed changes, so that an edge does not jolt the body


class _Tables(NamedTuple):
    root: Record
    soles: Records
    gait: Record
    supports: Records
    settings: Record
    body: Record
    feet: Records
    slope: Record


@helper
def _wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


@helper
def _arch(progress: float) -> tuple[float, float, float]:
    """A curve from 0 through 1 to 0, and its first two derivatives."""
    second = 16.0 - _LANDING_SLOPE
    third = 3.0 * _LANDING_SLOPE - 32.0
    fourth = 16.0 - 2.0 * _LANDING_SLOPE
    height = progress**2 * (second + progress * (third + progress * fourth))
    slope = progress * (2.0 * second + progress * (3.0 * third + progress * 4.0 * fourth))
    return height, slope, 2.0 * second + progress * (6.0 * third + progress * 12.0 * fourth)


@helper
def _jerk(way: complex, velocity: complex, acceleration: complex, time: float) -> complex:
    """With which the quintic begins that comes to rest after `way`, in `time`."""
    return 60.0 * way / time**3 - 36.0 * velocity / time**2 - 9.0 * acceleration / time


@helper
def _ground(t: _Tables, point: complex) -> float:
    """The floor's height there, as the stance foot's plane has it."""
    stance = t.feet[t.gait.stance]
    way = point - complex(stance.position[0], stance.position[1])
    return float(t.root.ground + (way * t.root.slope.conjugate()).real)


@helper
def _slope_pitch(t: _Tables, heading: float) -> float:
    """The pitch of a sole that lies on the floor."""
    return float(-t.root.slope.real * math.cos(heading) - t.root.slope.imag * math.sin(heading))


@helper
def _follow_ground(t: _Tables) -> None:
    t.root.slope = complex(t.slope.x, t.slope.y)
    stance = t.feet[t.gait.stance]
    sole = t.soles[t.gait.stance]
    raised = max(stance.pitch - _slope_pitch(t, stance.heading), 0.0) if sole.on_toes else 0.0
    t.root.ground = stance.position[2] - stance.half_length * math.sin(raised)
    other = t.feet[1 - t.gait.stance].position
    drop = _ground(t, complex(other[0], other[1])) - other[2]
    if t.gait.phase != SWINGING and drop > EDGE:  # One foot is on a kerb.
        t.root.ground -= drop


@helper
def _point_toes(t: _Tables, index: int, planned: float, rate: float, reserve: float) -> None:
    """Pitch a foot as planned, or as far as it takes to keep the ankle from its limit."""
    foot = t.feet[index]
    sole = t.soles[index]
    needed = foot.pitch - _slope_pitch(t, foot.heading) + reserve - foot.ankle_room
    pitch_rate = foot.velocity[3] * foot.pose[3] + foot.velocity[4] * foot.pose[4]
    # In a swing the corner between the two is rounded, or its jolt would rattle the gears.
    width = 1e-9 + 2.0 * _ROUNDING * min(max(t.gait.progress, 0.0) / 0.2, 1.0) * sole.swings
    share = min(max(0.5 + (needed - planned) / width, 0.0), 1.0)
    sole.pitch = max(needed, planned + 0.5 * width * share**2)
    sole.pitch_rate = rate + share * (pitch_rate - foot.ankle_rate - rate)


@helper
def _toe_off(t: _Tables, index: int) -> None:
    """On a long step the rear heel rises, so that the leg is bending when the swing begins."""
    gait = t.gait
    foot = t.feet[index]
    ahead = t.feet[1 - index].position
    step = (ahead[0] - foot.position[0]) * foot.pose[0]
    step += (ahead[1] - foot.position[1]) * foot.pose[1]
    leaving = gait.phase == TRANSFERRING and index != gait.stance
    highest = _TOE_OFF * min(max(step / foot.length - _SHORT_STEP, 0.0), _SHORT_STEP) * leaving
    rate = 2.0 * highest * gait.progress / t.settings.transfer_time
    _point_toes(t, index, highest * gait.progress**2, rate, _STANCE_RESERVE)


@helper
def _lift_of(t: _Tables) -> float:
    return float(t.settings.lift * (0.3 if t.gait.rise else 1.0))


@helper
def _begin_swing(t: _Tables) -> None:
    gait = t.gait
    foot = t.feet[1 - gait.stance]
    sole = t.soles[1 - gait.stance]
    t.root.steps = gait.steps
    t.root.swing_acceleration = 0j
    sole.heading = foot.heading
    sole.turn_rate = 0.0
    tilt = abs(foot.pitch - _slope_pitch(t, foot.heading))
    height = foot.position[2] - foot.half_length * math.sin(tilt) - _ground(t, gait.swing_position)
    t.root.swing_offset = height - _lift_of(t) * _arch(min(gait.progress, 1.0))[0]
    t.root.swing_offset -= gait.rise * (gait.progress >= CLIMB)
    t.root.first_pitch = max(foot.pitch - _slope_pitch(t, foot.heading), 0.0)
    t.root.first_progress = min(gait.progress, 0.95)


@helper
def _move_swinging_foot(t: _Tables, dt: float) -> None:
    gait = t.gait
    root = t.root
    index = 1 - gait.stance
    foot = t.feet[index]
    sole = t.soles[index]
    if root.steps != gait.steps:
        _begin_swing(t)
    remaining = (1.0 - gait.progress) * gait.pace
    time = max(remaining - _EARLY, 0.03, 6.0 * dt)
    way = gait.foothold - gait.swing_position
    # Where there is time for that, it rises over an edge before it sets off.
    if gait.progress < _RISEN and abs(way) < _LEISURELY * time**2:
        way = 0j
    if gait.rise and gait.progress < 0.75 * CLIMB:
        way = 0j
    root.swing_acceleration += dt * _jerk(way, gait.swing_velocity, root.swing_acceleration, time)
    gait.swing_velocity += dt * root.swing_acceleration
    gait.swing_position += dt * gait.swing_velocity
    turn = _wrapped(gait.landing_heading - sole.heading)
    sole.turn_rate += dt * (6.0 * turn / time**2 - 4.0 * sole.turn_rate / time)
    sole.heading += dt * sole.turn_rate
    progress = min(gait.progress, 1.0)
    fading = min(progress / 0.2, 1.0)
    levelling = min(max(2.0 * progress - 0.4, 0.0), 1.0)
    pitch = root.first_pitch * (1.0 - levelling**2 * (3.0 - 2.0 * levelling))
    pitch_rate = -root.first_pitch * 12.0 * levelling * (1.0 - levelling) / gait.pace
    reserve = _STANCE_RESERVE + fading * (_SWING_RESERVE - _STANCE_RESERVE)
    _point_toes(t, index, pitch, pitch_rate, reserve)
    arch, slope, curvature = _arch(progress)
    lift = _lift_of(t)
    span = 1.0 - root.first_progress
    done = (progress - root.first_progress) / span
    descent = -_BELOW_GROUND - root.swing_offset
    height = root.swing_offset + descent * done**2 * (3.0 - 2.0 * done) + lift * arch
    rate = (descent * 6.0 * done * (1.0 - done) / span + lift * slope) / gait.pace
    acceleration = lift * curvature / gait.pace**2
    climbed = min(progress / CLIMB, 1.0)
    height += gait.rise * climbed**2 * (3.0 - 2.0 * climbed)
    rate += gait.rise * 6.0 * climbed * (1.0 - climbed) / (CLIMB * gait.pace)
    if remaining < 0.0:
        haste = _HASTE if gait.rise else 0.0
        height += (_SEARCH_SPEED - 0.5 * haste * remaining) * remaining
        rate = haste * remaining - _SEARCH_SPEED
        acceleration = 0.0
    sole.position[0] = gait.swing_position.real
    sole.position[1] = gait.swing_position.imag
    sole.position[2] = _ground(t, gait.swing_position) + height
    sole.position[2] += foot.half_length * math.sin(sole.pitch)
    sole.velocity[0] = gait.swing_velocity.real
    sole.velocity[1] = gait.swing_velocity.imag
    sole.velocity[2] = rate + (gait.swing_velocity * root.slope.conjugate()).real
    sole.velocity[2] += foot.half_length * sole.pitch_rate
    sole.acceleration[0] = root.swing_acceleration.real
    sole.acceleration[1] = root.swing_acceleration.imag
    sole.acceleration[2] = acceleration


@helper
def _highest(t: _Tables, index: int, place: complex, ground: float, ahead: float) -> float:
    """The root's height from which a leg still reaches a place, some time ahead."""
    foot = t.feet[index]
    body = t.body
    hip = complex(foot.hip[0], foot.hip[1])
    centre = complex(body.centre[0], body.centre[1])
    stance = t.feet[t.gait.stance].position
    point = complex(body.capture_point[0], body.capture_point[1])
    hip += math.sinh(body.frequency * ahead) * (point - centre)
    hip += (math.cosh(body.frequency * ahead) - 1.0) * (centre - complex(stance[0], stance[1]))
    ankle = place - foot.centre[0] * complex(foot.pose[0], foot.pose[1])
    drop = math.sqrt(max((_STRETCH * foot.length) ** 2 - abs(hip - ankle) ** 2, 0.0))
    return float(ground - foot.centre[2] + drop - foot.hip_in_root[2])


@helper
def _move_root(t: _Tables, dt: float) -> None:
    gait = t.gait
    root = t.root
    stance = t.feet[gait.stance]
    other = t.feet[1 - gait.stance]
    usual = _ground(t, complex(t.body.pose[9], t.body.pose[10])) + root.standing_height
    remaining = max(1.0 - gait.progress, 0.0) * gait.pace if gait.phase == SWINGING else 0.0
    place = complex(stance.position[0], stance.position[1])
    height = min(usual, _highest(t, gait.stance, place, stance.position[2], min(remaining, 0.1)))
    if gait.phase == SWINGING:
        landing = _highest(
            t, 1 - gait.stance, gait.foothold, _ground(t, gait.foothold) + gait.rise, remaining
        )
        # The floor may be lower than it seems, and the leg must still reach it.
        landing = min(landing, max(landing - 0.5 * EDGE, usual - _READY * stance.length))
        height = min(height, landing + 0.1 * max(remaining - 0.15, 0.0))
    elif gait.phase == STANDING:
        place = complex(other.position[0], other.position[1])
        height = min(height, _highest(t, 1 - gait.stance, place, other.position[2], 0.0))
    if gait.phase != STANDING:
        height = min(height, usual - _CROUCH * stance.length)
    height = max(height, usual - _DEEPEST * stance.length)
    fastest = _SETTLING_SPEED if gait.phase == STANDING else _CLIMBING_SPEED
    fastest = _STARTING_SPEED if gait.phase == STARTING else fastest
    rate = min(max(_HEIGHT_RATE * (height - root.height), -2.0 * fastest), fastest)
    root.climb_rate += min(max(rate - root.climb_rate, -_CLIMBING * dt), _CLIMBING * dt)
    root.height += dt * root.climb_rate
    root.ease = (
        min(root.ease + dt, _RESTFUL) if gait.phase == STANDING else max(root.ease - dt, 0.0)
    )
    # Half way between the feet by the end of each step.
    facing = stance.heading + 0.5 * _wrapped(gait.landing_heading - stance.heading)
    if gait.phase == STANDING:
        facing = gait.landing_heading
    left = remaining if gait.phase == SWINGING else t.settings.swing_time
    root.turn_rate = (_wrapped(facing - root.heading) + 0.1 * gait.turn_rate) / (left + 0.1)
    root.heading += dt * root.turn_rate


@kernel
def _advance(t: _Tables, dt: float) -> None:
    gait = t.gait
    for index in range(2):
        sole = t.soles[index]
        sole.swings = gait.phase == SWINGING and index != gait.stance and not gait.touched
        sole.on_toes = False
        if not sole.swings:
            _toe_off(t, index)
            foot = t.feet[index]
            way = (t.body.centre[0] - foot.position[0]) * foot.pose[0]
            way += (t.body.centre[1] - foot.position[1]) * foot.pose[1]
            # Under the whole weight, a heel rises only once the pressure is near the toes anyway.
            support = t.supports[index]
            pressure = support.pressure.real * foot.pose[0] + support.pressure.imag * foot.pose[1]
            free = support.share < _LIGHTLY or pressure > 0.7 * foot.half_length
            sole.on_toes = sole.pitch > 0.0 and way > 0.5 * foot.half_length and free
            sole.heading = foot.heading
        sole.rolled = min(sole.rolled + dt / _ROLLING, 1.0) * sole.on_toes
    _follow_ground(t)
    if gait.phase == SWINGING and not gait.touched:
        _move_swinging_foot(t, dt)
    _move_root(t, dt)


@kernel
def _take_up(t: _Tables, stance: float) -> float:
    """Start from the robot as it is. Returns the progress of a swing that fits the other foot."""
    root = t.root
    t.gait.stance = int(stance)
    foot = t.feet[t.gait.stance]
    t.soles[t.gait.stance].on_toes = foot.ankle_room < 1.5 * _STANCE_RESERVE
    _follow_ground(t)
    root.climb_rate = 0.0
    root.ease = _RESTFUL * (not t.gait.stepping)
    root.height = t.body.pose[11]
    root.heading = math.atan2(t.body.pose[1], t.body.pose[0])
    root.steps = -1
    other = t.feet[1 - t.gait.stance]
    tilt = abs(other.pitch - _slope_pitch(t, other.heading))
    height = other.position[2] - other.half_length * math.sin(tilt)
    height -= _ground(t, complex(other.position[0], other.position[1]))
    best = 0.0
    least = math.inf
    for index in range(19):
        arch, rate, _ = _arch(0.05 * index)
        misfit = (t.settings.lift * arch - height) ** 2
        misfit += (0.1 * (t.settings.lift * rate / t.settings.swing_time - other.velocity[2])) ** 2
        if misfit < least:
            best = 0.05 * index
            least = misfit
    return best


class GaitGoals:
    """In the world, in metres and radians.

    Attributes:
        root: Its `height` and `heading`, their rates, and the `slope` of the floor.
        soles: For each, whether it `swings` or stands `on_toes`, its `pitch` over the floor and its
            `heading`, and while it swings the motion of its centre.
    """

    def __init__(
        self, motion: Motion, build: Build, settings: Record, gait: Gait, slope: Record
    ) -> None:
        self.root = record(
            standing_height=float,
            height=float,
            climb_rate=float,
            ease=float,  # share by which its springs are slower
            heading=float,
            turn_rate=float,
            ground=float,  # under the stance foot
            slope=complex,  # the floor's gradient
            steps=int,  # the gait's count, when the present swing began
            first_progress=float,  # at which it did
            first_pitch=float,
            swing_offset=float,  # of the foot from its arch then
            swing_acceleration=complex,
        )
        self.root["standing_height"] = build.height
        self.soles = records(
            2,
            swings=bool,
            on_toes=bool,
            rolled=float,  # how far the pressure has moved to them, from 0 to 1
            position=(float, 3),
            velocity=(float, 3),
            acceleration=(float, 3),
            heading=float,
            turn_rate=float,
            pitch=float,
            pitch_rate=float,
        )
        tables = _Tables(
            self.root,
            self.soles,
            gait.state,
            gait.supports,
            settings,
            motion.body,
            motion.feet,
            slope,
        )
        self.advance = bind(_advance, tables, floats=1)
        """``advance(dt)`` follows the gait's."""
        self.take_up = bind(_take_up, tables, floats=1)
        """``take_up(stance)`` starts anew, and says how far the other foot is through a swing."""
