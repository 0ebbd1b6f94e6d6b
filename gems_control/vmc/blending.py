"""Moving settings to new values: gains along a smoothstep, goals in a line at a bounded speed."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.actuation.formulas import smoothstep
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Setting
from gems_control.vmc.spaces import nearest_turn
from gems_description.model import Array


class _Tables(NamedTuple):
    moves: Records  # one per live setting
    entries: Records  # one per number
    numbers: Array


@helper
def _blend_gain(t: _Tables, move: Record, step: float) -> None:
    move.progress = min(move.progress + step, 1.0)
    share = smoothstep(move.progress)
    for i in range(move.start, move.end):
        t.numbers[i] = (1.0 - share) * t.entries[i].origin + share * t.entries[i].target


@helper
def closing_speed(speed: float, distance: float, most: float, push: float, dt: float) -> float:
    """A goal's speed one step later: it gains `push` per second, and brakes in time to arrive."""
    return min(speed + push * dt, most, math.sqrt(1.5 * push * distance))


@helper
def _steer_goal(t: _Tables, move: Record, dt: float, blend_time: float) -> None:
    """Go straight to the target. A new one keeps as much of the velocity as points toward it."""
    distance = 0.0
    along = 0.0
    for i in range(move.start, move.end):
        gap = t.entries[i].target - t.numbers[i]
        distance += gap**2
        along += gap * t.entries[i].velocity
    distance = math.sqrt(distance)
    along = max(along, 0.0) / max(distance, 1e-300)
    speed = closing_speed(along, distance, move.speed, move.speed / blend_time, dt)
    if distance <= speed * dt:
        move.progress = 1.0
        return
    for i in range(move.start, move.end):
        entry = t.entries[i]
        entry.velocity = speed * (entry.target - t.numbers[i]) / distance
        t.numbers[i] += entry.velocity * dt


@kernel
def _advance(t: _Tables, dt: float, blend_time: float) -> bool:
    """Take one step toward every target, and say whether anything was still to move."""
    moving = False
    for s in range(t.moves.size):
        move = t.moves[s]
        move.progress_before = move.progress
        if move.progress >= 1.0:
            continue
        moving = True
        for i in range(move.start, move.end):
            t.entries[i].before = t.numbers[i]
        if move.speed == 0.0:
            _blend_gain(t, move, dt / blend_time)
        else:
            _steer_goal(t, move, dt, blend_time)
        if move.progress >= 1.0:
            for i in range(move.start, move.end):
                t.numbers[i] = t.entries[i].target
                t.entries[i].velocity = 0.0
    return moving


@kernel
def _shorten(t: _Tables, share: float) -> None:
    """Keep only `share` of the last `_advance`."""
    for s in range(t.moves.size):
        move = t.moves[s]
        if move.progress_before < 1.0:
            move.progress = move.progress_before + share * (move.progress - move.progress_before)
            for i in range(move.start, move.end):
                entry = t.entries[i]
                t.numbers[i] = entry.before + share * (t.numbers[i] - entry.before)
                entry.velocity *= share


class Blender:
    """Carries the `numbers` of a running program toward their targets."""

    def __init__(self, mechanism: Mechanism, numbers: Array) -> None:
        live = [s for s in mechanism.settings.values() if s.parameter.live]
        self._index = {setting.path: index for index, setting in enumerate(live)}
        self._numbers = numbers
        moves = records(
            len(live),
            start=np.int64,
            end=np.int64,
            progress=float,  # 1 once it has arrived
            progress_before=float,
            speed=float,  # 0 marks a gain
        )
        moves["start"] = [setting.start for setting in live]
        moves["end"] = [setting.start + setting.size for setting in live]
        moves["progress"] = moves["progress_before"] = 1.0
        entries = records(
            numbers.size,
            origin=float,  # where a gain came from
            target=float,
            velocity=float,  # of a goal
            before=float,
        )
        self._moves = {name: moves[name] for name in moves.dtype.names}
        self._entries = {name: entries[name] for name in entries.dtype.names}
        tables = _Tables(moves, entries, numbers)
        self.advance = bind(_advance, tables, floats=2)
        self.shorten = bind(_shorten, tables, floats=1)

    def aim(self, setting: Setting, target: Array, speed: float = 0.0) -> None:
        """Send a setting from its present numbers to `target`: at `speed`, or as a gain if that is 0."""
        span = setting.span
        index = self._index[setting.path]
        self._entries["origin"][span] = self._numbers[span]
        self._entries["target"][span] = target
        self._moves["progress"][index] = 0.0
        self._moves["progress_before"][index] = 1.0
        self._moves["speed"][index] = speed

    def release(self, setting: Setting) -> None:
        """Leave a goal where it is, at rest."""
        index = self._index[setting.path]
        self._entries["velocity"][setting.span] = 0.0
        self._moves["progress"][index] = self._moves["progress_before"][index] = 1.0

    def unwind(self, setting: Setting, target: Array) -> None:
        """Write an orientation's goal as the rotation vector that is nearest to `target`."""
        here = self._numbers[setting.span]
        if (other := nearest_turn(here, target)) is not here:
            axis = here / math.hypot(*here)
            rate = self.velocity(setting)
            along = axis * (axis @ rate)
            rate[:] = along + (rate - along) * (other @ axis) / (here @ axis)
            here[:] = other

    def velocity(self, setting: Setting) -> Array:
        """A goal's velocity, which may be written to."""
        return np.asarray(self._entries["velocity"][setting.span])

    def stopping_point(self, setting: Setting, blend_time: float) -> Array:
        """Where a goal would come to rest if it braked now."""
        here = self._numbers[setting.span]
        velocity = self.velocity(setting)
        if not (speed := math.hypot(*velocity)):
            return here.copy()
        push = self._moves["speed"][self._index[setting.path]] / blend_time
        way = min(speed**2 / (2 * push), math.dist(here, self.target(setting)))
        return np.asarray(here + velocity * way / speed)

    def arrived(self, setting: Setting) -> bool:
        return bool(self._moves["progress"][self._index[setting.path]] >= 1.0)

    def target(self, setting: Setting) -> Array:
        """Where a goal was last sent."""
        return np.array(self._entries["target"][setting.span])

    def set_speed(self, setting: Setting, speed: float) -> None:
        self._moves["speed"][self._index[setting.path]] = speed
