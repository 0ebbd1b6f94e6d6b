"""Moving settings to new values: gains along a smoothstep, goals at a bounded speed."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.actuation.formulas import smoothstep
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.vmc.mechanism import Mechanism, Setting
from gems_control.vmc.streams import nearest_turn
from gems_description.model import Array

_CATCH_UP = 0.03  # s: the time constant with which a goal closes in on a target that moves
_LEAST_PUSH = 0.25  # share of a goal's acceleration that is left for that, at least


class _Tables(NamedTuple):
    moves: Records  # one per live setting
    entries: Records  # one per number
    numbers: Array
    rates: Array  # of the numbers, as dampers see them


@helper
def _blend_gain(t: _Tables, move: Record, step: float) -> None:
    move.progress = min(move.progress + step, 1.0)
    share = smoothstep(move.progress)
    for i in range(move.start, move.end):
        t.numbers[i] = (1.0 - share) * t.entries[i].origin + share * t.entries[i].target


@kernel
def _carry(t: _Tables, dt: float, blend_time: float) -> None:
    """Move each goal at the velocity of its stream or path."""
    for s in range(t.moves.size):
        move = t.moves[s]
        if move.progress >= 1.0 or move.speed == 0.0:
            continue
        change = 0.0
        for i in range(move.start, move.end):
            change += (t.entries[i].drift - t.rates[i]) ** 2
        move.strain = math.sqrt(change) / (move.speed / blend_time * dt)
        for i in range(move.start, move.end):
            entry = t.entries[i]
            t.rates[i] += (entry.drift - t.rates[i]) / max(move.strain, 1.0)
            t.numbers[i] += t.rates[i] * dt
            entry.target += entry.drift * dt
        if 0.0 < move.coast <= dt:  # The stream has stopped, so its last goal stands.
            for i in range(move.start, move.end):
                t.entries[i].target = t.entries[i].origin
                t.entries[i].drift = 0.0
        move.coast = max(move.coast - dt, 0.0)


@helper
def _steer_goal(t: _Tables, move: Record, dt: float, blend_time: float) -> None:
    """Close the gap that is left. A new target must not restart the motion, so this steers a velocity."""
    distance = 0.0
    carried = 0.0
    for i in range(move.start, move.end):
        distance += (t.entries[i].target - t.numbers[i]) ** 2
        carried += t.rates[i] ** 2
    distance = math.sqrt(distance)
    push = move.speed / blend_time
    closing = min(move.speed, math.sqrt(1.5 * push * distance)) / max(distance, 1e-300)
    if move.coast > 0.0:
        closing = min(closing, 1.0 / _CATCH_UP)
    speed = 0.0
    for i in range(move.start, move.end):
        t.entries[i].wanted = t.rates[i] + closing * (t.entries[i].target - t.numbers[i])
        speed += t.entries[i].wanted ** 2
    change = 0.0
    for i in range(move.start, move.end):
        entry = t.entries[i]
        entry.wanted *= min(1.0, move.speed / max(math.sqrt(speed), 1e-300))
        entry.wanted -= t.rates[i]
        change += (entry.wanted - entry.velocity) ** 2
    spare = max(1.0 - move.strain, _LEAST_PUSH) * push
    share = min(1.0, spare * dt / max(math.sqrt(change), 1e-300))
    travel = 0.0
    for i in range(move.start, move.end):
        entry = t.entries[i]
        entry.velocity += share * (entry.wanted - entry.velocity)
        t.numbers[i] += entry.velocity * dt
        travel += (entry.velocity * dt) ** 2
    if distance <= math.sqrt(travel) and carried == 0.0 and move.coast == 0.0:
        move.progress = 1.0
        move.strain = 0.0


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
    """Carries the `numbers` of a running program toward their targets, and writes their `rates`."""

    def __init__(self, mechanism: Mechanism, numbers: Array, rates: Array) -> None:
        live = [s for s in mechanism.settings.values() if s.parameter.live]
        self._index = {setting.path: index for index, setting in enumerate(live)}
        self._numbers = numbers
        self._rates = rates
        moves = records(
            len(live),
            start=np.int64,
            end=np.int64,
            progress=float,  # 1 once it has arrived
            progress_before=float,
            speed=float,  # 0 marks a gain
            coast=float,  # s for which the target keeps moving
            strain=float,  # share of the goal's acceleration that following the target asks for
        )
        moves["start"] = [setting.start for setting in live]
        moves["end"] = [setting.start + setting.size for setting in live]
        moves["progress"] = moves["progress_before"] = 1.0
        entries = records(
            numbers.size,
            origin=float,  # where a gain came from, or where a goal was last told to be
            target=float,
            drift=float,  # the target's velocity
            velocity=float,  # with which the gap to the target closes
            wanted=float,
            before=float,
        )
        self._moves = {name: moves[name] for name in moves.dtype.names}
        self._entries = {name: entries[name] for name in entries.dtype.names}
        tables = _Tables(moves, entries, numbers, rates)
        self.carry = bind(_carry, tables, floats=2)
        self.advance = bind(_advance, tables, floats=2)
        self.shorten = bind(_shorten, tables, floats=1)

    def aim(self, setting: Setting, target: Array, speed: float = 0.0) -> None:
        """Send a setting from its present numbers to `target`: at `speed`, or as a gain if that is 0."""
        span = setting.span
        index = self._index[setting.path]
        self._entries["origin"][span] = target if speed else self._numbers[span]
        self._entries["target"][span] = target
        self._entries["drift"][span] = 0.0
        self._moves["progress"][index] = 0.0
        self._moves["progress_before"][index] = 1.0
        self._moves["speed"][index] = speed
        self._moves["coast"][index] = 0.0

    def drift(self, setting: Setting, velocity: Array, seconds: float) -> None:
        """After `aim`: the goal's target moves on for so long, and then goes back to where it was."""
        index = self._index[setting.path]
        excess = math.hypot(*velocity) / self._moves["speed"][index]
        self._entries["drift"][setting.span] = velocity / max(excess, 1.0)
        self._moves["coast"][index] = seconds

    def halt(self, setting: Setting) -> None:
        """Put a goal at rest where it is."""
        self._entries["velocity"][setting.span] = 0.0
        self._rates[setting.span] = 0.0
        self._moves["strain"][self._index[setting.path]] = 0.0

    def unwind(self, setting: Setting, target: Array) -> None:
        """Write an orientation's goal as the rotation vector that is nearest to `target`."""
        here = self._numbers[setting.span]
        if (other := nearest_turn(here, target)) is not here:
            axis = here / math.hypot(*here)
            for rate in (self._entries["velocity"][setting.span], self._rates[setting.span]):
                along = axis * (axis @ rate)
                rate[:] = along + (rate - along) * (other @ axis) / (here @ axis)
            here[:] = other

    def motion(self, setting: Setting) -> Array:
        """A goal's position and velocity, as rows."""
        span = setting.span
        return np.array([self._numbers[span], self._rates[span] + self._entries["velocity"][span]])

    def arrived(self, setting: Setting) -> bool:
        return bool(self._moves["progress"][self._index[setting.path]] >= 1.0)

    def target(self, setting: Setting) -> Array:
        """Where a goal was last sent."""
        return np.array(self._entries["origin"][setting.span])

    def set_speed(self, setting: Setting, speed: float) -> None:
        self._moves["speed"][self._index[setting.path]] = speed
