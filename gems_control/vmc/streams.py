"""Goals in motion: the velocity of a stream of them, and timed paths."""

import math
from collections import deque

import numpy as np

from gems_control.actuation.formulas import smoothstep_window
from gems_control.vmc.tracking.spline import Spline, at_rest
from gems_description.model import Array

_LONGEST_INTERVAL = 0.25  # s between two goals of one stream
_BASELINE = 0.025  # s over which a slope is taken at least, as goals do not arrive evenly
_LATE = 0.015  # s by which a goal may miss one and a half of the usual intervals
_PATH_PERIOD = 0.0035  # s between two samples of a path, which cost more than a whole step
_KEPT = 256  # goals


def nearest_turn(rotation: Array, other: Array) -> Array:
    """A rotation vector, or the one a full turn away that means the same, whichever is nearer `other`."""
    flipped = rotation * (1 - 2 * math.pi / (math.hypot(*rotation) or math.inf))
    return flipped if math.dist(flipped, other) < math.dist(rotation, other) else rotation


class Stream:
    """Estimates how a goal moves from the times at which its values arrive.

    Args:
        turns: Whether the values are rotation vectors.
    """

    def __init__(self, turns: bool) -> None:
        self._turns = turns
        self._samples: deque[tuple[float, Array]] = deque(maxlen=_KEPT)

    def add(self, time: float, goal: Array) -> tuple[Array, float] | None:
        """Take a goal that arrived at `time` [s].

        Returns:
            Its velocity, and for how long [s] that may be extrapolated. None until there are enough
            goals to be a stream.
        """
        samples = self._samples
        if samples and time - samples[-1][0] > _LONGEST_INTERVAL:
            samples.clear()
        samples.append((time, goal))
        chosen = [(time, goal)]
        for intervals, (then, value) in enumerate(reversed(samples)):  # noqa: B007
            if chosen[-1][0] - then >= _BASELINE:
                chosen.append((then, nearest_turn(value, goal) if self._turns else value))
                if len(chosen) == 3:
                    break
        else:
            return None
        _, (middle_time, middle), (first_time, first) = chosen
        velocity = (goal - middle) / (time - middle_time)
        earlier = (middle - first) / (middle_time - first_time)
        interval = (time - first_time) / intervals
        slower = min(math.hypot(*velocity), math.hypot(*earlier))
        # The slope is of the past interval, and must serve the next.
        velocity += (velocity - earlier) * interval / (time - middle_time)
        # A jump shows in one slope only, and is no velocity.
        velocity *= min(1.0, 3 * slower / (math.hypot(*velocity) or 1.0))
        return velocity, 1.5 * interval + _LATE


class PathFollower:
    """Plays a path. One that starts elsewhere is first travelled to, and put off if need be.

    Args:
        path: Of the goal's numbers.
        delay: From now until the path's time is 0 [s].
        present: The goal's position and velocity, as rows.
        speed: That the goal may have.
        blend_time: In which it may reach that speed [s].
    """

    def __init__(
        self, path: Spline, delay: float, present: Array, speed: float, blend_time: float
    ) -> None:
        self._path = path
        self._joins = max(path.times[0], -delay)
        first = path.at(self._joins)
        lead = self._joins + delay
        gap = math.dist(first[0], present[0])
        # A smaller gap is left to the blender, which closes it while the path goes on.
        if gap > speed * blend_time**2 or self._joins == path.duration:
            lead = max(lead, travel_time(gap, speed, blend_time))
        self._clock = self._joins - lead
        self._sampled = -math.inf
        start = np.vstack([present, np.zeros(present.shape[1])])
        self._approach = Spline([self._clock, self._joins], [start, first]) if lead > 1e-3 else None

    @property
    def ended(self) -> bool:
        return self._clock >= self._path.duration

    def advance(self, dt: float) -> Array | None:
        """The state `dt` [s] later, or None while the last one can be extrapolated."""
        self._clock += dt
        if self.ended:
            return at_rest(self._path.points[-1, 0])
        if self._clock - self._sampled < _PATH_PERIOD:
            return None
        self._sampled = self._clock
        early = self._clock < self._joins
        return (self._approach if self._approach and early else self._path).at(self._clock)


def travel_time(distance: float, speed: float, blend_time: float) -> float:
    """The time [s] of a quintic from rest to rest that keeps to a goal's speed and acceleration."""
    peak_acceleration = 10 / math.sqrt(3)  # of a unit step in unit time
    accelerating = math.sqrt(peak_acceleration * distance * blend_time / speed)
    return max(float(smoothstep_window(distance, speed)), accelerating)
