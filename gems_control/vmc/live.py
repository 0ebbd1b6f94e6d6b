"""A controller that is safe to change while the robot moves."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gems_control.actuation.formulas import smoothstep, smoothstep_window
from gems_control.kernels.compiled import bind, kernel
from gems_control.vmc.blending import Blender
from gems_control.vmc.components.base import Kind
from gems_control.vmc.components.corrections import GoalFeedforward
from gems_control.vmc.components.tracking import Supplied
from gems_control.vmc.controller import Controller
from gems_control.vmc.feedforward import Feedforward
from gems_control.vmc.guides import Guide
from gems_control.vmc.mechanism import DEFAULT_GOAL_SPEED, kind_of
from gems_control.vmc.pace import Pace
from gems_control.vmc.parameters import START, Value
from gems_control.vmc.parts import Part, Setting
from gems_control.vmc.paths import PathFollower
from gems_control.vmc.payloads import Payloads
from gems_control.vmc.spaces import Orientations, Positions
from gems_control.vmc.streams import LONGEST_INTERVAL, Stream
from gems_control.vmc.tracking.spline import Spline, at_rest
from gems_description.model import Array

_AT_ONCE = 1e6  # m/s or rad/s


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


def _space_of(coordinate: Part) -> Positions:
    return Positions() if _subtracts_goal(coordinate) else Orientations()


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
        self._blender = Blender(self.mechanism, self._numbers)
        self._blend_time = self.mechanism.option("tuning.blend_time")
        self._torque_rate = self.mechanism.option("tuning.torque_rate")
        self._pending: deque[tuple[Setting, Value, bool]] = deque()
        self._chunks: dict[Setting, deque[tuple[float, Value]]] = {}  # goals, and when each is due
        self._stepped = self.mechanism.settings["tuning.stepped"]
        self._streams: dict[Setting, Stream] = {}
        self._guides: dict[Setting, Guide] = {}  # of the goals that the blender does not move
        self._pace = Pace()  # One for all paths, so that they stay in step.
        self._limited = False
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
        helpers = (p for p in self.mechanism.components.values() if p.type is GoalFeedforward)
        made = (Feedforward(controller, part, self.pulled) for part in helpers)
        self._helped = {each.goal: each for each in made if self._feeds_forward}
        self._last_aimed: dict[Setting, float] = {}
        self._moves: dict[Setting, tuple[float, Array]] = {}
        self.overridden: set[str] = set()
        """Paths of settings that `override` changed. Whoever shows settings empties this."""
        self.starting = True
        """Whether the next step starts from the present pose."""
        self.has_started = False
        self._moving = False
        self._outgoing: LiveController | None = None
        self._handover = 0.0
        self.payloads = Payloads(controller)

    def change(self, checked: Mapping[str, Value], *, streamed: bool = False) -> None:
        """Blend toward values that `Mechanism.read_changes` returned.

        Goals that are `streamed` and follow each other closely are all passed through, in turn.
        """
        for path, value in checked.items():
            setting = self.mechanism.settings[path]
            setting.value = value
            self._chunks.pop(setting, None)
            self._pending.append((setting, value, streamed))
        if self.payloads.declared and any(p.endswith((".mass", ".enabled")) for p in checked):
            self.payloads.declare(self.payloads.declared)

    def stream_chunk(self, goal: Setting, times: Sequence[float], values: Sequence[Value]) -> None:
        """Stream a goal through `values`, at `times` [s from now]. Any later change drops the rest."""
        # A stream reaches each goal about when it is given the next.
        starts = times if self._stepped.value else [0.0, *times[:-1]]
        self._chunks[goal] = deque(zip((self._time + t for t in starts), values, strict=True))

    def _play_chunks(self) -> None:
        for goal, chunk in list(self._chunks.items()):
            while chunk and chunk[0][0] <= self._time:
                goal.value = value = chunk.popleft()[1]
                self._pending.append((goal, value, True))
            if not chunk:
                del self._chunks[goal]

    def follow(self, goal: Setting, path: Spline, delay: float = 0.0) -> None:
        """Move a goal along a path, whose time is 0 in `delay` [s] from now."""
        self._forget_pending(goal)
        goal.value = path.points[-1, 0].tolist()
        self._lead(goal, path, delay)

    def _lead(self, goal: Setting, path: Spline, delay: float = 0.0) -> None:
        part = self._owners[goal.path]
        if not any(isinstance(guide, PathFollower) for guide in self._guides.values()):
            self._pace = Pace()
        self._release(goal)
        if not _subtracts_goal(part):
            self._blender.unwind(goal, path.at(-delay)[0])
        velocity = self._blender.velocity(goal).copy()
        self._blender.release(goal)
        arguments = self._guide_arguments(goal)
        most = self._helped[goal].acceleration if goal in self._helped else math.inf
        self._guides[goal] = PathFollower(
            *arguments, path=path, delay=delay, velocity=velocity, acceleration=most
        )
        self._moving = True

    def brake(self, goal: Setting) -> None:
        """Bring a goal to rest on its way, or where the robot is if that has fallen behind."""
        part = self._owners[goal.path]
        self._forget_pending(goal)
        guide = self._guides.get(goal)
        if isinstance(guide, PathFollower):
            # From half a tolerance on, the path is waiting for a robot that the gate slows.
            near = self._tolerance(part) / (2 if self._limited else 1)
            if (robot := self._robot_at(part)) is None or guide.lag(robot) <= near:
                guide.brake()
                goal.value = guide.stopping_point().tolist()
                return
            rest = robot
        elif guide:
            rest = guide.stopping_point()
        else:
            rest = self._blender.stopping_point(goal, self._blend_time)
        self.change({goal.path: rest.tolist()})

    def heed_gate(self, limited: bool, joint_speeds: Array | None) -> None:
        """Say whether the gate is `limited` now, and how fast it lets the actuated joints move."""
        self._limited = limited
        for tracker in self.controller.trackers.values():
            tracker.heed_gate(limited, joint_speeds)

    def _forget_pending(self, goal: Setting) -> None:
        self._chunks.pop(goal, None)
        self._pending = deque(change for change in self._pending if change[0] is not goal)

    def _end_paths(self) -> None:
        self._chunks.clear()
        waiting = {change[0] for change in self._pending}
        for goal, guide in self._guides.items():
            if isinstance(guide, PathFollower) and goal not in waiting:
                self.change({goal.path: guide.stopping_point().tolist()})

    def travels(self, goal: Setting) -> bool:
        """Whether a goal is still on its way."""
        waiting = goal in self._chunks or any(change[0] is goal for change in self._pending)
        return self.starting or waiting or goal in self._guides or not self._blender.arrived(goal)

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
        self._end_paths()
        for tracker in self.controller.trackers.values():
            tracker.reference.forget_orders()

    def take_over_from(self, previous: "LiveController") -> None:
        """Cross-fade from another mechanism, which keeps running until it has faded out."""
        for tracker in previous.controller.trackers.values():
            tracker.reference.follow(None)
        previous._end_paths()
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
        if self._chunks:
            self._play_chunks()
        while self._pending:
            self._aim(*self._pending.popleft())
        if self._guides:
            self._set_pace(dt)
        if self._moving:
            tau = self._blend(dt)
        for goal, feedforward in self._helped.items():
            path = self._guides.get(goal)
            feedforward.supply(path.acceleration() if isinstance(path, PathFollower) else None, dt)
        tau = self._complete(self.payloads.carry(tau, dt, at_once=starting), dt)
        return self._hand_over(tau, q, v, dt) if self._outgoing else tau

    def _complete(self, tau: Array, dt: float) -> Array:
        """Where a subclass adds its own force to the mechanism's, before any cross-fade."""
        return tau

    def _start(self, q: Array, v: Array) -> None:
        controller = self.controller
        controller.load_state(q, v)
        for guided in list(self._guides):
            assert guided.value is not None
            self._aim(guided, guided.value, False)
        while self._pending:
            self._aim(*self._pending.popleft()[:2], False)
        self._streams.clear()
        for feedforward in self._helped.values():
            feedforward.supply(None, 0.0)
        self._pace = Pace()
        for setting in self._fading:
            self._numbers[setting.start] = 0.0
            self._blender.aim(setting, setting.numbers(setting.value)[0])
        self._rates[:] = 0.0
        controller.activate(anchored=self.pulled)
        for part in self.mechanism.coordinates.values():
            if (goal := part.settings.get("goal")) and (part in self.pulled or goal.value == START):
                here = self._numbers[goal.start : goal.start + goal.size].copy()
                target = here if goal.value == START else goal.numbers(goal.value)[0]
                self._blender.release(goal)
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
                if guide := self._guides.get(other) or self._streams.get(other):
                    guide.speed = float(target[0])
        elif value != START and self._is_a_move(setting, target):
            self._lead(setting, Spline([0.0], [at_rest(target)]))
            self._moves[setting] = (self._time, target)
        elif streamed and value != START and not self._stepped.value:
            stream = self._stream_of(setting)
            first = self._moves.pop(setting, None)
            if first and self._time - first[0] <= LONGEST_INTERVAL:  # That move began a stream.
                stream.add(*first, None)
            stream.add(self._time, target, self._robot_at(part))
        else:
            self._release(setting)
            if value == START:
                numbers = self._numbers[setting.start : setting.start + setting.size]
                kept = numbers.copy()
                self.controller.anchor(part)
                target = numbers.copy()
                numbers[:] = kept
                self.controller.reevaluate()
            self._aim_coordinate(part, setting, target)
            if streamed and self._stepped.value:
                self._blender.set_speed(setting, _AT_ONCE)

    def _is_a_move(self, goal: Setting, target: Array) -> bool:
        """Whether a goal with a `GoalFeedforward` is far, and not one of many in quick succession."""
        if goal not in self._helped or self.starting or self._stepped.value:
            return False
        alone = self._time - self._last_aimed.get(goal, -math.inf) > LONGEST_INTERVAL
        self._last_aimed[goal] = self._time
        far = math.dist(target, self._numbers[goal.span]) > self._tolerance(self._owners[goal.path])
        return alone and far

    def _guide_arguments(self, goal: Setting) -> tuple[Any, ...]:
        part = self._owners[goal.path]
        views = self._numbers[goal.span], self._rates[goal.span]
        return _space_of(part), *views, goal_speed(part), self._blend_time, self._feeds_forward

    def _stream_of(self, goal: Setting) -> Stream:
        """The goal's stream, which from now on moves it."""
        if not (stream := self._streams.get(goal)):
            self._release(goal)
            tolerance = self._tolerance(self._owners[goal.path])
            self._streams[goal] = stream = Stream(*self._guide_arguments(goal), tolerance=tolerance)
            stream.take_over(self._blender.velocity(goal))
            self._blender.release(goal)
        self._guides[goal] = stream
        return stream

    def _release(self, goal: Setting) -> None:
        """Give a goal back to the blender, in motion."""
        self._streams.pop(goal, None)
        if guide := self._guides.pop(goal, None):
            self._blender.velocity(goal)[:] = guide.velocity()
            self._rates[goal.span] = 0.0

    def _robot_at(self, part: Part) -> Array | None:
        """Where a coordinate is, if its goal is a place to go."""
        if part not in self.pulled:
            return None
        goal = self._numbers[part.settings["goal"].span]
        return _space_of(part).measured(goal, self.controller.value(part.name))

    def _tolerance(self, part: Part) -> float:
        return self.mechanism.tolerance(part.signal.axes.unit)

    def _set_pace(self, dt: float) -> None:
        paths = {g: guide for g, guide in self._guides.items() if isinstance(guide, PathFollower)}
        if not paths:
            return
        lags = [0.0]
        for goal, path in paths.items():
            part = self._owners[goal.path]
            if (robot := self._robot_at(part)) is not None:
                lags.append(path.lag(robot) / self._tolerance(part))
        self._pace.update(max(lags), self._limited, dt)
        for path in paths.values():
            path.pace = self._pace.value

    def _aim_coordinate(self, part: Part, setting: Setting, target: Array) -> None:
        if not _subtracts_goal(part):
            self._blender.unwind(setting, target)
        self._blender.aim(setting, target, goal_speed(part))

    def _blend(self, dt: float) -> Array:
        ledger = self.controller.ledger
        stored = ledger.stored
        allowed = self._torque_rate * dt
        guides = self._guides.values()
        # A stream or a path keeps its own time, so the torque rate does not hold it back.
        if carried := sum(guide.carry(dt) for guide in guides):
            self.controller.reevaluate()
        self._unblended[:] = self._tau
        self._moving = self._blender.advance(dt, self._blend_time) or bool(guides)
        for guide in guides:
            guide.advance(dt)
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
            for guide in guides:
                guide.shorten(share)
        if carried:
            ledger.book_dragging()
        if guides:
            self._guides = {goal: guide for goal, guide in self._guides.items() if not guide.ended}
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
