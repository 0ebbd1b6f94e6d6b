"""Goals that move along timed paths."""

import math
from typing import Any

import numpy as np

from gems_control.actuation.formulas import smoothstep_window
from gems_control.vmc.guides import Guide
from gems_control.vmc.tracking.spline import Spline, at_rest
from gems_description.model import Array

_SAMPLING = 0.0035  # s between two samples of a path, which cost more than a whole step
_ROUNDING = 1e-9


class PathFollower(Guide):
    """Plays a path. One that starts elsewhere is first travelled to, and put off if need be.

    Args:
        path: Of the goal's numbers.
        delay: From now until the path's time is 0 [s].
        velocity: Of the setpoint's numbers, now.
        acceleration: A further bound on that of the way to the path's start.

    Attributes:
        pace: Seconds of the path per second, at most.
    """

    def __init__(
        self,
        *arguments: Any,
        path: Spline,
        delay: float,
        velocity: Array,
        acceleration: float = math.inf,
    ) -> None:
        super().__init__(*arguments)
        self.pace = 1.0
        self._path = path
        self._joins = max(path.times[0], -delay)
        first = path.at(self._joins)
        lead = self._joins + delay
        here = at_rest(self._numbers)
        gap = math.dist(first[0], here[0])
        travel = travel_time(gap, self.speed, max(self._blend_time, self.speed / acceleration))
        # A smaller gap closes while the path goes on.
        if gap > self.speed * self._blend_time**2 or self._joins == path.duration:
            lead = max(lead, travel)
        approaches = lead >= max(travel, 1e-3)
        self._clock = self._before = self._joins - lead
        self._approach: Spline | None = None
        if approaches:
            # It keeps what it can of the present velocity without leaving its line or overshooting.
            direction = (first[0] - here[0]) / (gap or 1.0)
            here[1] = direction * min(max(velocity @ direction, 0.0), 2.0 * gap / lead)
            self._approach = Spline([self._clock, self._joins], [here, first])
        here[1] = velocity
        difference = here - self._on_path(self._clock)
        difference[2] = 0.0
        window = self._blend_time if approaches else max(travel, self._blend_time)
        self._difference = Spline([self._clock, self._clock + window], [difference, 0 * here])
        differs = abs(difference).max() > _ROUNDING
        self._end = max(path.duration, self._difference.duration if differs else 0.0)
        self._rate = 1.0  # of the clock
        self._slowing = 0.0  # 1/s by which that falls, once it brakes
        self._sampled = self._clock
        self._sample = self._state(self._clock)

    def _on_path(self, clock: float) -> Array:
        if clock >= self._path.duration:
            return at_rest(self._path.points[-1, 0])
        if clock >= self._joins:
            return self._path.at(clock)
        return self._approach.at(clock) if self._approach else at_rest(self._path.points[0, 0])

    def _state(self, clock: float) -> Array:
        state = self._on_path(clock)
        return state + self._difference.at(clock) if clock < self._difference.duration else state

    @property
    def ended(self) -> bool:
        return self._clock >= self._end

    def velocity(self) -> Array:
        return np.asarray(self._sample[1] * self._rate)

    def acceleration(self) -> Array:
        """Of the setpoint's numbers."""
        return np.asarray(self._sample[2] * self._rate**2 - self._sample[1] * self._slowing)

    def lag(self, robot: Array) -> float:
        """How far the robot is behind the setpoint, along the path [m or rad]."""
        along = self._space.velocity(self._numbers, self._sample[1])
        return float(self._space.way(robot, self._numbers) @ along) / (math.hypot(*along) or 1.0)

    def _braking_time(self) -> float:
        return math.hypot(*self.velocity()) * self._blend_time / self.speed

    def _braked_end(self) -> float:
        return min(self._clock + self._rate * self._braking_time() / 2, self._end)

    def stopping_point(self) -> Array:
        return np.asarray(self._state(self._end if self._slowing else self._braked_end())[0])

    def brake(self) -> None:
        """Come to rest at the `stopping_point`, along the path."""
        if not self._slowing:
            self._end = self._braked_end()
            self._slowing = self.speed / self._blend_time / (math.hypot(*self._sample[1]) or 1e-9)

    def carry(self, dt: float) -> bool:
        if self._feeds_forward:
            self._play(dt)
            self._rates[:] = 0.0 if self.ended else self.velocity()
        return self._feeds_forward

    def advance(self, dt: float) -> None:
        self._before = self._clock
        if not self._feeds_forward:
            self._play(dt)

    def shorten(self, share: float) -> None:
        if self._clock != self._before:
            self._place(self._before + share * (self._clock - self._before))

    def _play(self, dt: float) -> None:
        self._rate = min(self.pace, self.speed / (math.hypot(*self._sample[1]) or 1e-300))
        if self._slowing and not self.ended:
            self._rate = min(self._rate, math.sqrt(2.0 * self._slowing * (self._end - self._clock)))
        self._place(min(self._clock + self._rate * dt, self._end))

    def _place(self, clock: float) -> None:
        self._clock = clock
        ahead = clock - self._sampled
        if ahead >= _SAMPLING or self.ended:
            self._sampled = clock
            self._sample = self._state(clock)
            ahead = 0.0
        self._numbers[:] = np.dot((1.0, ahead, ahead**2 / 2), self._sample)


def travel_time(distance: float, speed: float, blend_time: float) -> float:
    """The time [s] of a quintic from rest to rest that keeps to a goal's speed and acceleration."""
    peak_acceleration = 10 / math.sqrt(3)  # of a unit step in unit time
    accelerating = math.sqrt(peak_acceleration * distance * blend_time / speed)
    return max(float(smoothstep_window(distance, speed)), accelerating)
