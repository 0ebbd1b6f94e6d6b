"""Moving settings to new values: gains along a smoothstep, goals at a bounded speed."""

import math

import numpy as np

from gems_control.actuation.formulas import smoothstep
from gems_control.dynamics.coupling import Indices
from gems_control.kernels.compiled import bind, kernel
from gems_control.vmc.mechanism import Mechanism, Setting
from gems_description.model import Array

_ORIGIN, _TARGET, _VELOCITY, _BEFORE = range(4)
_PROGRESS, _PROGRESS_BEFORE, _SPEED = range(3)  # A speed of 0 marks a gain.


@kernel
def _advance(
    spans: Indices, moves: Array, state: Array, numbers: Array, dt: float, blend_time: float
) -> bool:
    """Take one step toward every target, and say whether anything was still to move."""
    moving = False
    for s in range(spans.shape[0]):
        moves[s, _PROGRESS_BEFORE] = moves[s, _PROGRESS]
        if moves[s, _PROGRESS] >= 1.0:
            continue
        moving = True
        start, end, speed = spans[s, 0], spans[s, 1], moves[s, _SPEED]
        distance = 0.0
        for i in range(start, end):
            state[_BEFORE, i] = numbers[i]
            distance += (state[_TARGET, i] - numbers[i]) ** 2
        distance = math.sqrt(distance)
        if speed == 0.0:
            moves[s, _PROGRESS] = min(moves[s, _PROGRESS] + dt / blend_time, 1.0)
            share = smoothstep(moves[s, _PROGRESS])
            for i in range(start, end):
                numbers[i] = (1.0 - share) * state[_ORIGIN, i] + share * state[_TARGET, i]
        else:
            # A stream of goals must not restart the motion, so this steers a velocity instead.
            push = speed / blend_time
            wanted = min(speed, math.sqrt(1.5 * push * distance)) / max(distance, 1e-300)
            change = 0.0
            for i in range(start, end):
                change += (wanted * (state[_TARGET, i] - numbers[i]) - state[_VELOCITY, i]) ** 2
            share = min(1.0, push * dt / max(math.sqrt(change), 1e-300))
            travel = 0.0
            for i in range(start, end):
                state[_VELOCITY, i] += share * (
                    wanted * (state[_TARGET, i] - numbers[i]) - state[_VELOCITY, i]
                )
                numbers[i] += state[_VELOCITY, i] * dt
                travel += (state[_VELOCITY, i] * dt) ** 2
            if distance <= math.sqrt(travel):
                moves[s, _PROGRESS] = 1.0
        if moves[s, _PROGRESS] >= 1.0:
            for i in range(start, end):
                numbers[i], state[_VELOCITY, i] = state[_TARGET, i], 0.0
    return moving


@kernel
def _shorten(spans: Indices, moves: Array, state: Array, numbers: Array, share: float) -> None:
    """Keep only `share` of the last step."""
    for s in range(spans.shape[0]):
        before = moves[s, _PROGRESS_BEFORE]
        if before < 1.0:
            moves[s, _PROGRESS] = before + share * (moves[s, _PROGRESS] - before)
            for i in range(spans[s, 0], spans[s, 1]):
                numbers[i] = state[_BEFORE, i] + share * (numbers[i] - state[_BEFORE, i])
                state[_VELOCITY, i] *= share


class Blender:
    """Carries the numbers of a running program toward their targets."""

    def __init__(self, mechanism: Mechanism, numbers: Array) -> None:
        live = [s for s in mechanism.settings.values() if s.parameter.live]
        self._index = {setting.path: index for index, setting in enumerate(live)}
        self._numbers = numbers
        self._state = np.zeros((4, numbers.size))
        self._moves = np.zeros((len(live), 3))
        self._moves[:, :_SPEED] = 1.0
        spans = np.array([(s.start, s.start + s.size) for s in live], dtype=np.int64)
        tables = (spans, self._moves, self._state, numbers)
        self.advance = bind(_advance, *tables, floats=2)
        self.shorten = bind(_shorten, *tables, floats=1)

    def aim(
        self, setting: Setting, target: Array, speed: float = 0.0, *, from_rest: bool = False
    ) -> None:
        """Send a setting from its present numbers to `target`: at `speed`, or as a gain if that is 0."""
        span = slice(setting.start, setting.start + setting.size)
        self._state[_ORIGIN, span], self._state[_TARGET, span] = self._numbers[span], target
        if from_rest:
            self._state[_VELOCITY, span] = 0.0
        self._moves[self._index[setting.path]] = 0.0, 1.0, speed

    def target(self, setting: Setting) -> Array:
        """Where a setting was last sent."""
        return self._state[_TARGET, setting.start : setting.start + setting.size].copy()

    def set_speed(self, setting: Setting, speed: float) -> None:
        self._moves[self._index[setting.path], _SPEED] = speed
