"""Goals that are sent one by one. The setpoint goes straight from each to the next, and never beyond.

Nothing is extrapolated, so the setpoint reaches a goal about when the next one is due.
"""

import bisect
import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from gems_control.vmc.blending import closing_speed
from gems_control.vmc.guides import Guide
from gems_description.model import Array

LONGEST_INTERVAL = 0.25  # s between two goals of one stream
_BASELINE = 0.025  # s that a stream must have lasted to have a velocity, as goals arrive unevenly
_AVERAGED = 16  # arrivals, for the usual interval
_JUMP = 3.0  # A leg that is so many times longer than the one before it is partly a jump.
_SMOOTHING = 0.01  # s: time constant of the velocity that dampers see, so that no torque steps
_CATCH_UP = 0.05  # s in which dampers make up for a robot's lag; sooner would ring at 100 Hz
_CATCH_UP_INTERVALS = 5.0  # likewise for a slower stream, as the lag is measured once for each goal
_LATE = 0.05  # s of travel that uneven arrivals may pile up
_LONGEST_DETOUR = 2.0  # s of travel, beyond the direct way, that goals may keep the setpoint busy
_STILL = 1e-6  # m/s or rad/s


class _Leg(NamedTuple):
    start: Array
    goal: Array
    direction: Array
    begins: float  # distances along the stream's line
    ends: float
    pace: float  # the most of the setpoint's speed on it that counts as the stream's own


class Stream(Guide):
    """The line through the goals that the setpoint has yet to pass.

    Args:
        tolerance: Within which a goal counts as reached [m or rad].
    """

    def __init__(self, *arguments: Any, tolerance: float) -> None:
        super().__init__(*arguments)
        self._tolerance = tolerance
        self._arrivals: deque[float] = deque(maxlen=_AVERAGED)
        self._began = 0.0
        self._legs: list[_Leg] = []
        self._last_length = 0.0
        self._travelled = 0.0
        self._advanced = 0.0
        self._present_speed = 0.0
        self._carried_speed = 0.0
        self._due_speed = math.inf  # which reaches the newest goal when the next is due
        self._bounds: tuple[Any, Any] = (-math.inf, math.inf)  # on the velocity that dampers see
        self._shown = np.zeros(self._numbers.size)  # that velocity
        self._catch_up = 0.0  # speed that is added to it

    def take_over(self, rates: Array) -> None:
        """Start from the setpoint, whose numbers move at `rates`."""
        here = self._numbers.copy()
        velocity = self._space.velocity(here, rates)
        self._present_speed = math.hypot(*velocity)
        direction = velocity / (self._present_speed or 1.0)
        self._legs = [_Leg(here, here, direction, self._travelled, self._travelled, 0.0)]

    def add(self, time: float, goal: Array, robot: Array | None) -> None:
        """Take a goal that arrived at `time` [s]. `robot` is where that is, if it is pulled there."""
        space = self._space
        arrivals = self._arrivals
        length = math.hypot(*space.way(self._legs[-1].goal, goal))
        corrects = time - self._began < _BASELINE and length > self.speed * LONGEST_INTERVAL
        if not arrivals or time - arrivals[-1] > LONGEST_INTERVAL or corrects:
            arrivals.clear()
            arrivals.append(time)
            self._began = time
            self._last_length = 0.0
            self._due_speed = math.inf
            self._head_for(goal, 0.0)
            return
        arrivals.append(time)
        interval = max(time - arrivals[0], 1e-3) / (len(arrivals) - 1)
        timed = self._feeds_forward and time - self._began >= _BASELINE
        pace = timed * _JUMP * min(length, self._last_length) / interval
        self._last_length = length
        if self._remaining > self.speed * (interval + _LATE):
            self._cut_loop(goal, min(self.speed * interval, self._tolerance))
        self._extend(goal, pace)
        self._cut_detour()
        self._due_speed = self._remaining / interval
        if robot is not None:
            self._drag(robot, goal, interval)

    def _drag(self, robot: Array, goal: Array, interval: float) -> None:
        """Decide how dampers drag the robot until the next goal: after the setpoint, and not past `goal`.

        So a goal that is only the robot's own position, sent back, leaves all damping in force.
        """
        most = self._space.way(robot, goal) / interval
        self._bounds = (np.minimum(most, 0.0), np.maximum(most, 0.0))
        lag = float(self._space.way(robot, self._numbers) @ self._present_leg().direction)
        self._catch_up = max(lag, 0.0) / max(_CATCH_UP, _CATCH_UP_INTERVALS * interval)

    @property
    def _remaining(self) -> float:
        return self._legs[-1].ends - self._travelled

    def _present_leg(self) -> _Leg:
        legs = self._legs
        while len(legs) > 1 and legs[0].ends <= self._travelled:
            del legs[0]
        return legs[0]

    def _leg_between(self, start: Array, goal: Array, begins: float, pace: float) -> _Leg:
        way = self._space.way(start, goal)
        length = math.hypot(*way)
        return _Leg(start, goal, way / (length or 1.0), begins, begins + length, pace)

    def _head_for(self, goal: Array, pace: float) -> None:
        """Go straight there from the setpoint, with as much of its velocity as points that way."""
        leg = self._leg_between(self._numbers.copy(), goal, self._travelled, pace)
        self._present_speed *= max(float(leg.direction @ self._legs[0].direction), 0.0)
        self._legs = [leg]

    def _extend(self, goal: Array, pace: float) -> None:
        last = self._legs[-1]
        leg = self._leg_between(last.goal, goal, last.ends, pace)
        if leg.ends > leg.begins:
            self._legs.append(leg)

    def _cut_loop(self, goal: Array, near: float) -> None:
        """Leave out what lies between a goal and an earlier place on the line that is `near` it.

        This keeps noise, and a stream that is too fast, from piling up.
        """
        legs = self._legs
        space = self._space
        first = self._present_leg()
        along = first.begins + float(space.way(first.start, goal) @ first.direction)
        along = min(max(along, self._travelled), first.ends)
        place = space.moved(first.start, first.direction * (along - first.begins))
        leg = first._replace(goal=place, ends=along)
        index = 0
        while (gap := math.hypot(*space.way(leg.goal, goal))) > near:
            # No place within `gap - near` of this one can be near.
            index = bisect.bisect_left(legs, leg.ends + gap - near, index + 1, key=_end_of)
            if index == len(legs):
                return
            leg = legs[index]
        around = legs[-1].ends - leg.ends + math.hypot(*space.way(legs[-1].goal, goal))
        if around > 2.0 * gap:  # Otherwise it is a corner, which is kept.
            legs[index:] = [leg]

    def _cut_detour(self) -> None:
        """Drop the oldest goals of a stream that wanders so fast that it would be replayed for long."""
        longest = self.speed * _LONGEST_DETOUR
        if self._remaining <= longest:
            return
        self._present_leg()
        longest += math.hypot(*self._space.way(self._numbers, self._legs[-1].goal))
        while self._remaining > longest and len(self._legs) > 1:
            _, second, *later = self._legs
            # The others keep their distances along the line, so the new leg starts where it must.
            length = math.hypot(*self._space.way(self._numbers, second.goal))
            self._travelled = second.ends - length
            self._head_for(second.goal, second.pace)
            self._legs += later

    @property
    def ended(self) -> bool:
        return self._remaining <= 0.0 and not self._shown.any()

    def velocity(self) -> Array:
        return self._space.rates(self._numbers, self._legs[0].direction * self._present_speed)

    def carry(self, dt: float) -> bool:
        leg = self._present_leg()
        self._carried_speed = speed = min(leg.pace, self._due_speed, self.speed)
        if not (speed or self._shown.any()):
            return False
        speed = self._go(speed * dt) / dt
        # Only in proportion to the motion, so that a robot at rest is as soft as its springs.
        speed = min(speed + min(self._catch_up, speed / 2), self.speed)
        wanted = np.minimum(np.maximum(leg.direction * speed, self._bounds[0]), self._bounds[1])
        self._shown += min(dt / _SMOOTHING, 1.0) * (wanted - self._shown)
        if not speed and math.hypot(*self._shown) < _STILL:
            self._shown[:] = 0.0
        self._rates[:] = self._space.rates(self._numbers, self._shown)
        return True

    def advance(self, dt: float) -> None:
        push = self.speed / self._blend_time
        closing = closing_speed(self._present_speed, self._remaining, self.speed, push, dt)
        extra = max(min(closing, self._due_speed) - self._carried_speed, 0.0)
        self._advanced = self._go(extra * dt)
        self._present_speed = self._carried_speed + extra if self._remaining > 0.0 else 0.0

    def shorten(self, share: float) -> None:
        self._go((share - 1.0) * self._advanced)
        self._advanced *= share
        self._present_speed += (share - 1.0) * max(self._present_speed - self._carried_speed, 0.0)

    def stopping_point(self) -> Array:
        leg = self._present_leg()
        braking = self._present_speed**2 * self._blend_time / (2.0 * self.speed)
        return self._at(min(self._travelled + braking, leg.ends))

    def _go(self, distance: float) -> float:
        """Move the setpoint along the line, and return how far it went."""
        before = self._travelled
        self._travelled = min(before + distance, self._legs[-1].ends)
        if self._travelled != before:
            self._numbers[:] = self._at(self._travelled)
        return self._travelled - before

    def _at(self, distance: float) -> Array:
        leg = next((leg for leg in self._legs if leg.ends >= distance), self._legs[-1])
        return self._space.moved(leg.goal, leg.direction * (distance - leg.ends))


def _end_of(leg: _Leg) -> float:
    return leg.ends
