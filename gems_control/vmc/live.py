"""A controller that is safe to change while the robot moves."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gems_control.actuation.formulas import smoothstep, smoothstep_window
from gems_control.kernels.compiled import bind, kernel
from gems_control.vmc.blending import Blender
from gems_control.vmc.components.base import Kind
from gems_control.vmc.components.tracking import Supplied
from gems_control.vmc.controller import Controller
from gems_control.vmc.mechanism import DEFAULT_GOAL_SPEED, Part, Setting, kind_of
from gems_control.vmc.parameters import START, Value
from gems_description.model import Array


def _goals_pulled_toward(coordinates: Iterable[Part]) -> set[Part]:
    goals = set()
    seen = set(coordinates)
    pending = list(seen)
    for coordinate in pending:
        kind: Any = coordinate.type
        if "goal" in coordinate.settings:
            goals.add(coordinate)
        elif kind.keeps_zero:
            pending += set(coordinate.sources) - seen
            seen.update(coordinate.sources)
    return goals


@kernel
def _excess(before: Array, unblended: Array, blended: Array, allowed: float) -> float:
    """The largest change that a step of blending made to a torque, over what it may."""
    worst = 0.0
    for j in range(blended.size):
        jump = blended[j] - unblended[j]
        # A goal that the robot keeps up with only undoes what the robot's own motion did.
        undone = max((before[j] - unblended[j]) * math.copysign(1.0, jump), 0.0)
        worst = max(worst, abs(jump) / (allowed + undone))
    return worst


class LiveController:
    """Blends every change in, within the mechanism's torque rate, goal speeds and tank.

    It starts from the present pose: goals travel from there, weight and damping act at once, and
    the other components fade in. Call all methods from one thread.
    """

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.mechanism = controller.mechanism
        self._numbers = controller.program.numbers
        self._tau = controller.program.tau
        self._joints = slice(controller.robot.base_size, None)
        self._before = np.zeros(self._tau.size)
        self._unblended = np.zeros(self._tau.size)
        torques = (tau[self._joints] for tau in (self._before, self._unblended, self._tau))
        self._excess = bind(_excess, *torques, floats=1)
        self._blender = Blender(self.mechanism, self._numbers)
        self._blend_time = self.mechanism.option("tuning.blend_time")
        self._torque_rate = self.mechanism.option("tuning.torque_rate")
        self._pending: deque[tuple[Setting, Value]] = deque()
        self._owners = {
            setting.path: part
            for part in self.mechanism.coordinates.values()
            for setting in part.settings.values()
        }
        self._fading: list[Setting] = []
        pulled: set[Part] = set()
        for part in self.mechanism.components.values():
            kind: Any = part.type
            goals = _goals_pulled_toward(part.sources if kind.attracts else ())
            pulled |= goals
            tracking = kind.attracts or issubclass(kind, Supplied)
            tracking &= any(source.name in controller.trackers for source in part.sources)
            if not (
                goals
                or tracking
                or kind.carries_weight
                or kind_of(part) in (Kind.DISSIPATION, Kind.INERTANCE)
            ):
                self._fading.append(part.settings["enabled"])
        self.pulled = [p for p in self.mechanism.coordinates.values() if p in pulled]
        """The coordinates whose goals are places to go."""
        self.overridden: set[str] = set()
        """Paths of settings that `override` changed. Whoever shows settings empties this."""
        self.starting = True
        """Whether the next step starts from the present pose."""
        self.has_started = False
        self._moving = False
        self._outgoing: LiveController | None = None
        self._handover = 0.0

    def change(self, checked: Mapping[str, Value]) -> None:
        """Blend toward values that `Mechanism.read_changes` returned."""
        for path, value in checked.items():
            setting = self.mechanism.settings[path]
            setting.value = value
            self._pending.append((setting, value))

    def override(self, checked: Mapping[str, Value]) -> None:
        """`change` settings that nobody asked to change, and note them in `overridden`."""
        self.change(checked)
        self.overridden.update(checked)

    def destination(self, goal: Setting) -> Array:
        """Where a goal of ``start`` is going, or will be once the next step has anchored it."""
        part = self._owners[goal.path]
        if self.starting or any(setting is goal for setting, _ in self._pending):
            present = self._numbers[goal.start : goal.start + goal.size]
            return present + self.controller.value(part.name)
        return self._blender.target(goal)

    def restart(self) -> None:
        """Start from the present pose again at the next step, and drop trajectories."""
        self.starting = True
        self._outgoing = None
        for tracker in self.controller.trackers.values():
            tracker.reference.forget_orders()

    def take_over_from(self, previous: "LiveController") -> None:
        """Cross-fade from another mechanism, which keeps running until it has faded out."""
        for tracker in previous.controller.trackers.values():
            tracker.reference.follow(None)
        self._outgoing = None if previous.starting else previous
        self._handover = 0.0

    def step(self, q: Array, v: Array, dt: float) -> Array:
        """The torque for this state."""
        return self.law(q, v, dt)

    def law(self, q: Array, v: Array, dt: float) -> Array:
        """The mechanism's force on every degree of freedom, a floating base's included."""
        if self.starting:
            self._start(q, v)
        self._before[:] = self._tau
        tau = self.controller.step(q, v, dt)
        while self._pending:
            self._aim(*self._pending.popleft())
        if self._moving:
            tau = self._blend(tau, dt)
        return self._hand_over(tau, q, v, dt) if self._outgoing else tau

    def _start(self, q: Array, v: Array) -> None:
        controller = self.controller
        controller.load_state(q, v)
        while self._pending:
            self._aim(*self._pending.popleft())
        for setting in self._fading:
            self._numbers[setting.start] = 0.0
            self._blender.aim(setting, setting.numbers(setting.value)[0])
        controller.activate(anchored=self.pulled)
        for part in self.mechanism.coordinates.values():
            if (goal := part.settings.get("goal")) and (part in self.pulled or goal.value == START):
                here = self._numbers[goal.start : goal.start + goal.size].copy()
                target = here if goal.value == START else goal.numbers(goal.value)[0]
                self._aim_coordinate(part, goal, target, from_rest=True)
        self.starting = False
        self.has_started = True
        self._moving = True

    def _aim(self, setting: Setting, value: Value) -> None:
        self._moving = True
        part = self._owners.get(setting.path)
        target = setting.numbers(value).ravel()
        if part is None:
            self._blender.aim(setting, target)
        elif setting.parameter.name == "goal_speed":
            for other in part.settings.values():
                if other.parameter.live:
                    self._blender.set_speed(other, float(target[0]))
        else:
            if value == START:
                numbers = self._numbers[setting.start : setting.start + setting.size]
                kept = numbers.copy()
                self.controller.anchor(part)
                target = numbers.copy()
                numbers[:] = kept
                self.controller.reevaluate()
            self._aim_coordinate(part, setting, target)

    def _aim_coordinate(
        self, part: Part, setting: Setting, target: Array, from_rest: bool = False
    ) -> None:
        kind: Any = part.type
        if not kind.subtracts_goal:
            # The same rotation has another vector, a full turn away, which may be nearer.
            here = self._numbers[setting.start : setting.start + 3]
            other = here * (1 - 2 * math.pi / (math.hypot(*here) or math.inf))
            if math.dist(other, target) < math.dist(here, target):
                here[:] = other
        speed: Any = DEFAULT_GOAL_SPEED[part.signal.axes.unit]
        if "goal_speed" in part.settings:
            speed = part.settings["goal_speed"].value
        self._blender.aim(setting, target, speed, from_rest=from_rest)

    def _blend(self, tau: Array, dt: float) -> Array:
        ledger = self.controller.ledger
        stored = ledger.stored
        allowed = self._torque_rate * dt
        self._unblended[:] = tau
        self._moving = self._blender.advance(dt, self._blend_time)
        # The effect of a step is nearly linear in its length, so one shortening is the rule.
        for last in (False, False, True):
            self.controller.reevaluate()
            excess = self._excess(allowed)
            injected = ledger.stored - stored
            share = 0.99 / excess if excess > 1.0 else 1.0
            if injected > max(ledger.tank, 0.0):
                share = min(share, 0.99 * max(ledger.tank, 0.0) / injected)
            if share == 1.0 or last:
                break
            self._blender.shorten(share)
        ledger.book_change(injected)
        return self._tau.copy()

    def _hand_over(self, tau: Array, q: Array, v: Array, dt: float) -> Array:
        assert self._outgoing
        old = self._outgoing.law(q, v, dt)
        gap = float(np.abs(tau - old)[self._joints].max())
        self._handover += dt / max(self._blend_time, smoothstep_window(gap, self._torque_rate))
        if self._handover >= 1.0:
            self._outgoing = None
            return tau
        return old + smoothstep(self._handover) * (tau - old)
