"""What a swinging foot does when it meets something: it stops pushing, and swings anew from there.

It is lifted over what is as low as an edge. From anything else it draws back, and lands beside it.
Only a walk that would fall then puts the foot on top, as on a kerb: nobody is near a walk.
"""

from typing import NamedTuple

from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.estimation.floor import EDGE, SCUFFING
from gems_control.estimation.foot_contacts import FIRM
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel
from gems_control.kernels.small_matrices import norm, subtract, triple
from gems_control.legs.gait import CLIMB, KERB, SWINGING, Gait
from gems_control.legs.gait_goals import GaitGoals
from gems_control.legs.motion import Motion
from gems_control.legs.soles import direction, on_floor
from gems_description.model import Array

_LAG = 0.035  # m behind its goal, from which a foot that hardly moves is held up
_DELAY = 0.01  # s by which any foot follows its goal
_PROPPED = 0.01  # m over its goal, likewise
_HARDLY = 0.3  # share of its goal's speed
_STILL = 0.1  # m/s
_STRETCHED = 0.98  # share of its length, at which a leg holds its own foot back
_DRAWING_BACK = 0.015  # m
_CATCHABLE = 0.3  # half lengths of a sole that the capture point may be past a foot yet to land
_RISING = 0.4  # progress up to which a foot is on its way up


class _Tables(NamedTuple):
    gait: Record
    root: Record
    soles: Records
    body: Record
    feet: Records
    contacts: Records
    floor: Records
    places: Array  # of the soles, by the encoders


@helper
def _swing_anew(t: _Tables, progress: float) -> None:
    gait = t.gait
    gait.swing_position = gait.foothold = on_floor(t.places[1 - gait.stance])
    gait.swing_velocity = 0j
    gait.progress = progress
    t.root.steps = -1


@helper
def _stub(t: _Tables, ahead: complex) -> None:
    gait = t.gait
    low = t.floor[1 - gait.stance].clearance < SCUFFING
    if gait.rise and gait.progress < CLIMB + 0.15:  # It has yet to set off.
        return
    if low and gait.progress < _RISING:
        _swing_anew(t, 0.1)
        return
    foot = t.feet[1 - gait.stance]
    beyond = ((on_floor(t.body.capture_point) - on_floor(foot.position)) / ahead).real
    if gait.may_climb and gait.away == 0.0 and beyond > _CATCHABLE * foot.half_length:
        gait.may_climb = False
        gait.rise = KERB * foot.length
        gait.velocity = 0j
        _swing_anew(t, 0.0)
        gait.time = 0.0
        return
    gait.rise = 0.0
    _swing_anew(t, min(max(gait.progress, 0.5), 0.8))
    gait.free = -ahead
    gait.wall = gait.foothold = gait.swing_position - _DRAWING_BACK * ahead
    gait.halts = gait.may_climb  # A catch may need to step past it with the other foot.
    gait.met = True


@helper
def _step_off(t: _Tables) -> None:
    """The way that the foot came is free. One that came from nowhere goes outward."""
    gait = t.gait
    foot = t.feet[1 - gait.stance]
    back = gait.lifted_from - on_floor(foot.position)
    came = abs(back) > foot.half_length
    _swing_anew(t, _RISING)
    gait.free = back / abs(back) if came else 1j * foot.side * direction(foot.heading)
    way = _DRAWING_BACK + 2.0 * (foot.half_length if came else foot.half_width)
    gait.wall = gait.swing_position + way * gait.free
    gait.halts = False
    gait.met = True


@helper
def _held_back(t: _Tables) -> complex:
    """The direction in which the foot does not follow its goal, or zero."""
    gait = t.gait
    foot = t.feet[1 - gait.stance]
    if norm(subtract(triple(foot.pose, 9), triple(foot.hip, 0))) > _STRETCHED * foot.length:
        return 0j
    seen = t.floor[1 - gait.stance]
    lag = gait.swing_position - on_floor(t.places[1 - gait.stance])
    way = gait.foothold - gait.lifted_from
    ahead = complex(way / (abs(way) + 1e-9))
    wanted = (gait.swing_velocity * ahead.conjugate()).real
    slow = (on_floor(seen.velocity) * ahead.conjugate()).real < max(_HARDLY * wanted, _STILL)
    return ahead if slow and (lag * ahead.conjugate()).real > _LAG + _DELAY * wanted else 0j


@helper
def _propped_up(t: _Tables) -> bool:
    index = 1 - t.gait.stance
    goal = t.soles[index]
    above = t.places[index, 2] - goal.position[2] > _PROPPED and t.floor[index].clearance > EDGE
    # In a usual swing its toes dip and rise, which an elastic leg follows late.
    likely = t.root.swing_offset > _PROPPED or t.contacts[index].load > FIRM * t.gait.weight
    return bool(likely and above and goal.velocity[2] < -_STILL < t.floor[index].velocity[2])


@kernel
def _feel(t: _Tables, struck: float) -> None:
    gait = t.gait
    if gait.phase != SWINGING or gait.touched or gait.progress > 1.0:
        return
    ahead = _held_back(t)
    walking = on_floor(t.body.centre_velocity)
    if struck and abs(walking) > _STILL:
        speed = (on_floor(t.floor[1 - gait.stance].velocity) / walking).real
        ahead = walking / abs(walking) if speed < 1.0 else ahead
    if ahead != 0.0:
        _stub(t, ahead)
    elif _propped_up(t) and not gait.rise:
        _step_off(t)


class Stumbling:
    """It goes by the `estimator`, since the gait's own state has the foot move as it was meant to."""

    def __init__(
        self, motion: Motion, gait: Gait, goals: GaitGoals, estimator: BaseEstimator
    ) -> None:
        tables = _Tables(
            gait.state,
            goals.root,
            goals.soles,
            motion.body,
            motion.feet,
            estimator.contacts.feet,
            estimator.floor.feet,
            estimator.soles,
        )
        self.feel = bind(_feel, tables, floats=1)
        """``feel(struck)`` follows the goals' advance. Pass 1 if a leg is known to have hit something."""
