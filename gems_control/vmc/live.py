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
from gems_control.vmc.payloads import Payloads
from gems_control.vmc.streams import PathFollower, Stream
from gems_control.vmc.tracking.spline import Spline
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


def goal_speed(coordinate: Part) -> float:
    """The speed at which a coordinate's goal and other settings travel [m/s or rad/s]."""
    setting = coordinate.settings.get("goal_speed")
    speed: Any = setting.value if setting else DEFAULT_GOAL_SPEED[coordinate.signal.axes.unit]
    return float(speed)


def _subtracts_goal(coordinate: Part) -> bool:
    kind: Any = coordinate.type
    return bool(kind.subtracts_goal)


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
        self._rates = controller.program.tables.number_rates
        self._blender = Blender(self.mechanism, self._numbers, self._rates)
        self._blend_time = self.mechanism.option("tuning.blend_time")
        self._torque_rate = self.mechanism.option("tuning.torque_rate")
        self._pending: deque[tuple[Setting, Value, bool]] = deque()
        self._streams: dict[Setting, Stream] = {}
        self._paths: dict[Setting, PathFollower] = {}
        self._time = 0.0
        # A damper that drags the robot along would inject energy past the tank.
        self._feeds_forward = not self.mechanism.has_tank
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
        self._carrying = False
        self._outgoing: LiveController | None = None
        self._handover = 0.0
        self.payloads = Payloads(controller)

    def change(self, checked: Mapping[str, Value], *, streamed: bool = False) -> None:
        """Blend toward values that `Mechanism.read_changes` returned.

        Goals that are `streamed` have a velocity if they follow each other closely enough.
        """
        for path, value in checked.items():
            setting = self.mechanism.settings[path]
            setting.value = value
            self._paths.pop(setting, None)
            self._pending.append((setting, value, streamed))
        if self.payloads.declared and any(p.endswith((".mass", ".enabled")) for p in checked):
            self.payloads.declare(self.payloads.declared)

    def follow(self, goal: Setting, path: Spline, delay: float = 0.0) -> None:
        """Move a goal along a path, whose time is 0 in `delay` [s] from now."""
        part = self._owners[goal.path]
        self._pending = deque(change for change in self._pending if change[0] is not goal)
        self._streams.pop(goal, None)
        goal.value = path.points[-1, 0].tolist()
        if not _subtracts_goal(part):
            self._blender.unwind(goal, path.at(-delay)[0])
        present = self._blender.motion(goal)
        self._paths[goal] = PathFollower(path, delay, present, goal_speed(part), self._blend_time)

    def brake(self, goal: Setting) -> None:
        """Bring a goal to rest as soon as it can."""
        position, velocity = self._blender.motion(goal)
        acceleration = goal_speed(self._owners[goal.path]) / self._blend_time
        rest = position + velocity * math.hypot(*velocity) / (2 * acceleration)
        self.change({goal.path: rest.tolist()})

    def _brake_paths(self) -> None:
        for goal in list(self._paths):
            self.brake(goal)

    def travels(self, goal: Setting) -> bool:
        """Whether a goal is still on its way."""
        waiting = any(change[0] is goal for change in self._pending)
        return self.starting or waiting or goal in self._paths or not self._blender.arrived(goal)

    def override(self, checked: Mapping[str, Value]) -> None:
        """`change` settings that nobody asked to change, and note them in `overridden`."""
        self.change(checked)
        self.overridden.update(checked)

    def destination(self, goal: Setting) -> Array:
        """Where a goal of ``start`` is going, or will be once the next step has anchored it."""
        part = self._owners[goal.path]
        if self.starting or any(change[0] is goal for change in self._pending):
            present = self._numbers[goal.start : goal.start + goal.size]
            return present + self.controller.value(part.name)
        return self._blender.target(goal)

    def restart(self) -> None:
        """Start from the present pose again at the next step, and drop trajectories."""
        self.starting = True
        self._outgoing = None
        self._brake_paths()
        self._streams.clear()
        for tracker in self.controller.trackers.values():
            tracker.reference.forget_orders()

    def take_over_from(self, previous: "LiveController") -> None:
        """Cross-fade from another mechanism, which keeps running until it has faded out."""
        for tracker in previous.controller.trackers.values():
            tracker.reference.follow(None)
        previous._brake_paths()
        self.payloads.declare(previous.payloads.declared)
        self._outgoing = None if previous.starting else previous
        self._handover = 0.0

    def step(self, q: Array, v: Array, dt: float) -> Array:
        """The torque for this state."""
        return self.law(q, v, dt)

    def law(self, q: Array, v: Array, dt: float) -> Array:
        """The mechanism's force on every degree of freedom, a floating base's included."""
        if starting := self.starting:
            self._start(q, v)
        self._before[:] = self._tau
        tau = self.controller.step(q, v, dt)
        self._time += dt
        while self._pending:
            self._aim(*self._pending.popleft())
        if self._paths:
            self._advance_paths(dt)
        if self._moving:
            tau = self._blend(dt)
        tau = self._complete(self.payloads.carry(tau, dt, at_once=starting), dt)
        return self._hand_over(tau, q, v, dt) if self._outgoing else tau

    def _complete(self, tau: Array, dt: float) -> Array:
        """Where a subclass adds its own force to the mechanism's, before any cross-fade."""
        return tau

    def _start(self, q: Array, v: Array) -> None:
        controller = self.controller
        controller.load_state(q, v)
        while self._pending:
            self._aim(*self._pending.popleft())
        for setting in self._fading:
            self._numbers[setting.start] = 0.0
            self._blender.aim(setting, setting.numbers(setting.value)[0])
        self._rates[:] = 0.0
        controller.activate(anchored=self.pulled)
        for part in self.mechanism.coordinates.values():
            if (goal := part.settings.get("goal")) and (part in self.pulled or goal.value == START):
                here = self._numbers[goal.start : goal.start + goal.size].copy()
                target = here if goal.value == START else goal.numbers(goal.value)[0]
                self._blender.halt(goal)
                self._aim_coordinate(part, goal, target)
        self.starting = False
        self.has_started = True
        self._moving = True

    def _aim(self, setting: Setting, value: Value, streamed: bool) -> None:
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
            if not (streamed and self._feeds_forward):
                self._streams.pop(setting, None)
                return
            if setting not in self._streams:
                self._streams[setting] = Stream(turns=not _subtracts_goal(part))
            if motion := self._streams[setting].add(self._time, target):
                self._blender.drift(setting, *motion)
                self._carrying = True

    def _advance_paths(self, dt: float) -> None:
        self._moving = True
        for goal, follower in list(self._paths.items()):
            if (state := follower.advance(dt)) is None:
                continue
            position, velocity, _ = state
            # The blender moves the target on by this step itself.
            lead = velocity * dt * self._feeds_forward
            self._aim_coordinate(self._owners[goal.path], goal, position - lead)
            if follower.ended:
                del self._paths[goal]
            elif self._feeds_forward:
                self._blender.drift(goal, velocity, math.inf)
                self._carrying = True

    def _aim_coordinate(self, part: Part, setting: Setting, target: Array) -> None:
        if not _subtracts_goal(part):
            self._blender.unwind(setting, target)
        self._blender.aim(setting, target, goal_speed(part))

    def _blend(self, dt: float) -> Array:
        ledger = self.controller.ledger
        stored = ledger.stored
        allowed = self._torque_rate * dt
        if self._carrying:
            # A stream or a path keeps its own time, so the torque rate does not hold it back.
            self._blender.carry(dt, self._blend_time)
            self.controller.reevaluate()
        self._unblended[:] = self._tau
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
        if self._carrying:
            ledger.book_dragging()
            self._carrying = self._moving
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
