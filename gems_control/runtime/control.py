"""vmc's cycle: a state in, a request out, and then whatever else is due."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.estimation.sag import Sag
from gems_control.legs.standing import StandingController
from gems_control.legs.walking import WalkingController
from gems_control.runtime.commands import CommandQueue
from gems_control.runtime.links import ControlLink
from gems_control.runtime.sensors import SensorFeed
from gems_control.safety.gate import LIMITED, RUNNING, STOPPED, WAITING
from gems_control.sensing.joints import JointSensors
from gems_control.vmc.live import LiveController
from gems_control.vmc.parameters import START, Value
from gems_control.vmc.parts import Setting
from gems_control.vmc.tracking.spline import Spline
from gems_description.errors import GemsError, InputError
from gems_description.model import Array

_LONGEST_STEP = 0.02  # s
_LONGEST_GAP = 0.05  # s of a sensor's silence that is ridden through
_LAG_TOLERANCE = 0.15  # share by which the loop's lag may change before stability is judged anew
_RECOVERY = 0.01  # likewise, for a lag that falls while it bars a reset


class ControlCycle:
    """Answers each joint state with a torque request. Call `turn` from one thread.

    While the gate holds the robot, it keeps the mechanism's goals at the present pose.

    Attributes:
        live: The running mechanism.
        commands: The way in for every other thread.
        gate_mode: As the gate last announced it; empty if it has not.
        stops: How many stops the gate has announced.
        from_topics: Paths of the goals that were streamed in. A stop cancels them.
        objection: Why the gate should refuse a reset, or None.
        fault: Why the last state got no request, or None.
        judged_lag: The lag [s] at which the mechanism's stability was last judged.
        on_new_lag: Called when the measured lag has moved away from that.
        on_override: Called with the paths of settings that the cycle itself has changed.
    """

    def __init__(self, live: LiveController) -> None:
        self.live = live
        self.commands = CommandQueue()
        self.estimator: BaseEstimator | None = None
        if isinstance(live, StandingController):
            self.estimator = live.estimator
        self.gate_mode = ""
        self.stops = 0
        self.from_topics: set[str] = set()
        self.objection: str | None = None
        self.fault: str | None = None
        self.judged_lag = self.declared_lag
        self.on_new_lag: Callable[[], object] | None = None
        self.on_override: Callable[[set[str]], object] = lambda paths: None
        self._states = JointSensors(live.mechanism.robot.model, reckon=bool(self.estimator))
        self._feed = self.estimator and SensorFeed(
            live.mechanism.robot.model, self.estimator.readings, self._states
        )
        self._sag = Sag.of(live.mechanism.robot)
        self._measured_delay = 0.0
        self._walking_speed: float | None = math.inf
        self._joint_speeds: Array | None = None
        self._world: Array | None = None
        self._passive: Sequence[float] | None = None
        self._torque: Array | None = None

    @property
    def held(self) -> bool:
        """Whether the gate holds the robot."""
        return self.gate_mode in (WAITING, STOPPED)

    @property
    def walking(self) -> WalkingController | None:
        """The running mechanism, if it has a gait."""
        return self.live if isinstance(self.live, WalkingController) else None

    @property
    def stepping(self) -> bool:
        return isinstance(self.live, WalkingController) and self.live.stepping

    @property
    def stamp(self) -> int:
        """Of the last joint state [ns]."""
        return self._states.stamp or 0

    @property
    def declared_lag(self) -> float:
        """The mechanism's own delay, and half of its period [s]."""
        mechanism = self.live.mechanism
        return mechanism.option("loop.delay") + 0.5 / mechanism.option("loop.rate")

    def timing(self) -> tuple[float, float]:
        """The loop's real rate [Hz] and delay [s], or the mechanism's where that is worse."""
        mechanism = self.live.mechanism
        rate = min(mechanism.option("loop.rate"), 1 / self._states.clock.period)
        delay = max(mechanism.option("loop.delay"), self._measured_delay)
        return rate, delay + self._states.velocity_delay

    def turn(self, link: ControlLink) -> bool:
        """Do what is due, and say whether that included answering a state."""
        answered = False
        try:
            if (stamp := link.read_state(self._states.incoming)) is not None:
                answered = self._answer(link, stamp)
        except GemsError as error:  # No request follows, so the gate takes over.
            self.fault = str(error)
        self._follow_gate(link)
        if (passive := link.read_passive()) is not None:
            self._place_passive(passive)
        self.commands.serve()
        if overridden := self.live.overridden:
            self.live.overridden = set()
            self.from_topics -= overridden
            self.on_override(overridden)
        return answered

    def _answer(self, link: ControlLink, stamp: int) -> bool:
        states = self._states
        usable, fault = states.accept(stamp, _LONGEST_GAP)
        if usable:
            dt = min(states.dt or states.clock.period, _LONGEST_STEP)
            if self._feed:
                self._feed.poll(link, dt, _LONGEST_GAP)
            if self.held or states.dt == 0:
                self.live.restart()
                if not self.estimator:  # As the gate will, when it is reset.
                    states.believe_readings()
            if walking := self.walking:
                walking.permitted_speed = None if self.held else self._walking_speed
            self._torque = None
            q = self._sag.links(states.q) if self._sag else states.q
            self._torque = self.live.step(q, states.v, dt)
        elif fault:
            self.fault = fault
            return False
        if self._torque is None:
            return False
        self.fault = None
        # Again, for a state that came again.
        link.send_request(stamp, self._torque, self.objection, self.stepping)
        return True

    def _follow_gate(self, link: ControlLink) -> None:
        while state := link.read_gate_state():
            mode = state.partition(":")[0]
            if mode == STOPPED and self.gate_mode in (RUNNING, LIMITED):
                self._cancel_goals()
            self.gate_mode = mode
            self._pass_on_limits()
        if estimates := link.read_estimates():
            self._measured_delay = 0.0 if math.isnan(estimates.delay) else estimates.delay
            self._world = estimates.world if self.held or not self.gate_mode else None
            self._walking_speed = estimates.walking_speed
            speeds = estimates.joint_speeds
            self._joint_speeds = np.array(speeds) if speeds else None
            self._pass_on_limits()
            if estimates.payloads != self.live.payloads.declared:
                self.live.payloads.declare(estimates.payloads)
            self._watch_lag()
        if self._world is not None and self.held and self.estimator and self.estimator.started:
            if len(self._world) == len(self.estimator.world()):
                self.estimator.adopt_world(self._world)
                self.live.restart()
            self._world = None

    def _pass_on_limits(self) -> None:
        self.live.heed_gate(self.gate_mode == LIMITED, self._joint_speeds)

    def _cancel_goals(self) -> None:
        """A stop cancels the motion that was commanded. Where obstacles are stays true."""
        self.stops += 1
        self.live.restart()
        if walking := self.walking:
            walking.command.cancel()
        self.live.override(dict.fromkeys(self.cancellable(), START))

    def cancellable(self) -> set[str]:
        """Paths of the goals that a stop would cancel."""
        return self.from_topics & {part.settings["goal"].path for part in self.live.pulled}

    def _watch_lag(self) -> None:
        rate, delay = self.timing()
        lag = delay + 0.5 / rate
        tolerance = _RECOVERY if self.objection and lag < self.judged_lag else _LAG_TOLERANCE
        if self.on_new_lag and abs(lag - self.judged_lag) > tolerance * self.judged_lag:
            if lag > self.judged_lag and not self.objection:
                self.objection = "unstable: the mechanism is being judged at the measured delay"
            self.on_new_lag()

    def _place_passive(self, positions: Sequence[float]) -> None:
        self._passive = positions
        self.live.controller.program.kinematics.place_passive(positions)
        if self.estimator:
            self.estimator.kinematics.place_passive(positions)
        if walking := self.walking:
            walking.walker.motion.kinematics.place_passive(positions)

    # Commands: other threads pass these to `commands`.

    def change(self, checked: Mapping[str, Value], *, from_topic: bool = False) -> None:
        """Blend toward values that `Mechanism.read_changes` returned."""
        self.live.change(checked, streamed=from_topic)
        if from_topic:
            self.from_topics |= checked.keys()
        else:
            self.from_topics -= checked.keys()

    def follow(self, goal: Setting, path: Spline, delay: float) -> None:
        """Move a goal along a path, which a stop cancels."""
        self.live.follow(goal, path, delay)
        self.from_topics.add(goal.path)

    def brake(self, goals: Iterable[Setting]) -> None:
        """Bring those goals to rest that came by topic and are on their way."""
        for goal in goals:
            if goal.path in self.from_topics and self.live.travels(goal):
                self.live.brake(goal)

    def swap(self, live: LiveController, from_topics: Iterable[str] = ()) -> None:
        """Cross-fade into another mechanism, which was built with this cycle's `estimator`.

        Raises:
            InputError: While the robot steps.
        """
        if self.stepping:
            raise InputError("the mechanism cannot be replaced while the robot steps")
        if walking := self.walking:
            walking.stand()
        live.take_over_from(self.live)
        self.live = live
        self._pass_on_limits()
        self.from_topics = set(from_topics)
        if self._passive is not None:
            self._place_passive(self._passive)
