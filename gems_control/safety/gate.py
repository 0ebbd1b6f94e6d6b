"""The supervisor: passes requests while all is well, and latches into the hold when not."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gems_control.actuation.formulas import smoothstep, smoothstep_window
from gems_control.legs.base_estimate import BaseEstimator
from gems_control.safety.balance import STRENGTH
from gems_control.safety.check import Check
from gems_control.safety.checks import Checks
from gems_control.safety.feet import Feet
from gems_control.safety.firmware import FirmwareGravity
from gems_control.safety.hold import Hold
from gems_control.safety.inputs import RequestStream
from gems_control.safety.limits import Limits
from gems_control.safety.standing_hold import StandingHold
from gems_control.safety.stepping_hold import SteppingHold
from gems_control.sensing.joints import JointSensors
from gems_description.errors import InputError
from gems_description.model import Array

WAITING = "waiting"
RUNNING = "running"
LIMITED = "limited"
STOPPED = "stopped"

_LONGEST_STEP = 0.02  # s that one step of a ramp or a timer may count
_CALM_BEFORE_START = 0.1  # s
_LIMITED_FOR = 0.1  # s, so that the state does not flicker
_DESCRIBED_FOR = 0.5  # s, likewise
_AT_REST = 0.05  # rad/s
_REFIT = 0.15  # share by which the lag may change before the hold's gains follow


def hold_for(checks: Checks) -> Hold:
    """The hold that goes with some checks' limits and support. Building it is slow."""
    strength = checks.limits.per_joint("hold.strength")
    if isinstance(checks.support, Feet):
        kind = SteppingHold if checks.limits["stepping.permitted"] else StandingHold
        return kind(checks.support, strength)
    return Hold(checks.limits.loaded_robot(), strength)


class Gate:
    """For each state call `observe`, then `request` if one came, then `command`.

    Stamps are integer nanoseconds, and arrays follow the robot's `joint_names`. Call it from one
    thread only.

    Args:
        limits: In force at the start.
        auto_start: Run without a first reset, once nothing has been wrong for a moment.
        standing: Whether the robot is on its feet.

    Attributes:
        mode: `WAITING`, `RUNNING`, `LIMITED` or `STOPPED`.
        cause: Of that mode, or empty.
        estimator: Of a standing robot. Fill its `readings` before each state.
        objection: The controller's own reason to bar a reset, or None.
        commanding: False while something else drives the robot. The hold's anchor then follows it.
    """

    def __init__(self, limits: Limits, *, auto_start: bool = False, standing: bool = False) -> None:
        robot = limits.robot
        self.limits = limits
        self.auto_start = auto_start
        self.estimator = BaseEstimator(robot) if standing else None
        self.checks = Checks(limits, self.estimator)
        self.hold = hold_for(self.checks)
        self.states = JointSensors(robot.model, reckon=standing)
        self.requests = RequestStream(robot)
        self.mode = WAITING
        self.cause = ""
        self.objection: str | None = None
        self.commanding = True
        self.started = False
        """Whether a usable state has come."""
        self.output = np.zeros(robot.nv)
        """The last command, as the plant gets it."""
        self._firmware = FirmwareGravity(robot) if robot.model.plant.adds_gravity else None
        self._passive: Sequence[float] | None = None
        self._faults: dict[str, str] = {"state": "joint state: none has arrived"}
        self._handover: Check | None = None
        self._fitted_lag = math.inf
        self._calm_for = 0.0
        self._limited_for = 0.0
        self._since_described = 0.0
        self._resumed = 0.0  # From 0, the hold alone, to 1, the request alone.
        self._uncounted = 0.0  # Time since the last command, which timers have yet to count.

    @property
    def state(self) -> str:
        """The mode, then ``: cause`` where there is one."""
        return f"{self.mode}: {self.cause}" if self.cause else self.mode

    @property
    def running(self) -> bool:
        return self.mode in (RUNNING, LIMITED)

    @property
    def at_rest(self) -> bool:
        return bool((abs(self.states.v) < _AT_REST + self.checks.step.velocity_ripple).all())

    @property
    def dt(self) -> float:
        """The time step of the last state [s]."""
        return self.checks.step.dt

    @property
    def latency(self) -> float:
        """From a sensor's reading to the torque that answers it [s]."""
        return self.checks.step.latency

    @property
    def controller_alive(self) -> bool:
        return bool(self.requests.age <= self.limits["timing.request_timeout"])

    @property
    def state_fault(self) -> bool:
        return "state" in self._faults

    @property
    def handing_over(self) -> bool:
        """Whether the gate's own torque has made things worse, so that the drives should hold."""
        return self._handover is not None

    def active_fault(self) -> str | None:
        """A cause that holds right now, and so forbids running."""
        if fault := next(iter(self._faults.values()), None):
            return fault
        if self.estimator and (joint := self.states.offset_joint()):
            return f"joint state: {joint} jumped, and the robot would not balance on that reading"
        return self.objection

    hindrance = active_fault

    def observe(self, stamp: int, q: ArrayLike, v: ArrayLike, effort: ArrayLike = math.nan) -> bool:
        """Take a joint state as the plant publishes it, and say whether it was new and usable."""
        incoming = self.states.incoming
        incoming[0] = q
        incoming[1] = v
        incoming[2] = effort
        return self.observe_incoming(stamp)

    def observe_incoming(self, stamp: int) -> bool:
        """`observe`, for a state that was written into ``states.incoming``."""
        states = self.states
        checks = self.checks
        usable, fault = states.accept(stamp, self.limits["timing.state_timeout"])
        dt = min(states.dt or states.clock.period, _LONGEST_STEP)
        if usable and self.estimator:
            try:
                self.estimator.update(states.q, states.v, dt)
            except InputError as error:
                usable = False
                fault = f"sensors: {error}"
                if not self.started:
                    # A plant in lockstep sends only this state, so it must count as new again.
                    states.clock.stamp = None
        if usable or fault:
            self.report("state", fault)
        if not usable:
            return False
        checks.step.dt = dt
        checks.step.commanding = self.commanding
        self._uncounted += dt
        if self._firmware:
            self._firmware.update(states.q)
        if not self.running and (states.dt == 0 or not (self.started and self.commanding)):
            self._start_from_here()
        self.report("observed", checks.observe(states))
        if "observed" in self._faults or self._handover:
            self._follow_handover()
        self._fit_hold()
        self.hold.observe(dt, self.commanding)
        self.requests.grow_older(min(dt, self.limits["timing.request_timeout"] / 3), stamp)
        self._judge_requests()
        return True

    def _start_from_here(self) -> None:
        """Whatever held the robot until now carried its weight, and the hold anchors anew."""
        checks = self.checks
        states = self.states
        if checks.step.stepping and not self.commanding:
            checks.stepping.follow(False)
        self.hold.engage(0.0)
        if not self.started:
            self.started = True
            checks.support.update(states.q, states.v)
            checks.command.tau[:] = checks.terms.weight
            checks.observer.residuals.expected[:] = checks.terms.weight

    def _follow_handover(self) -> None:
        check = self.checks.handing_over()
        if check and check is not self._handover:
            self.stop(str(check.handover))
            self.cause = str(check.handover)  # It explains more than what came before.
        self._handover = check

    def _fit_hold(self) -> None:
        lag = self.checks.timing.hold_lag
        if abs(self._fitted_lag - lag) > _REFIT * lag:
            self._fitted_lag = lag
            self.hold.fit(lag, self.checks.step.velocity_ripple)

    def place_passive(self, positions: Sequence[float]) -> None:
        """Take the positions [rad or m] of the model's passive joints; NaN for one that is unknown."""
        self._passive = positions
        others = [owner.kinematics for owner in (self.estimator, self._firmware) if owner]
        for kinematics in (*self.checks.support.kinematics, *self.hold.all_kinematics, *others):
            kinematics.place_passive(positions)

    def request(self, stamp: int, torque: ArrayLike, stepping: bool = False) -> None:
        """Take the torque [N m] that a controller asks for, in answer to the state of `stamp`.

        It is `stepping` from the first shift of weight until the robot stands still again.
        """
        self.requests.incoming[:] = torque
        self.request_incoming(stamp, stepping)

    def request_incoming(self, stamp: int, stepping: bool = False) -> None:
        """`request`, for a torque that was written into ``requests.incoming``."""
        changed = stepping != self.checks.step.stepping and self.running and self.estimator
        if changed and (cause := self.checks.stepping.take_request(stepping)):
            self.stop(cause)
        self.requests.accept(stamp, self.states.stamp, self.checks.screen)
        self._judge_requests()

    def reject_request(self, cause: str) -> None:
        """Count a request that could not be read."""
        self.requests.fault = f"request: {cause}"
        self._judge_requests()

    def _judge_requests(self) -> None:
        self.report("request", self.requests.cause(self.limits["timing.request_timeout"]))

    def report(self, source: str, cause: str | None) -> None:
        """Say that `source` has a fault, which stops a running gate, or with None that it has none."""
        if cause:
            self._faults[source] = cause
            if self.running:
                self.stop(cause)
        elif self._faults:
            self._faults.pop(source, None)

    def note_latency(self, seconds: float) -> None:
        """Count the time from a state's arrival to its command. It rises fast and falls slowly."""
        timing = self.checks.timing
        age = min(self.requests.age, self.limits["timing.request_timeout"])
        change = min(seconds + age, _LONGEST_STEP) - timing.node_latency
        timing.node_latency += change * (0.1 if change > 0 else 0.01)

    def command(self, send: Callable[[Array], object] = lambda torque: None) -> Array:
        """The torque to send: always finite, and within the torque and rate limits. Reused.

        Args:
            send: Gets it as soon as it is final, before the checks review it for the next state.
        """
        if self._handover or not self.started:
            send(self.command_without_state())
            return self.output
        checks = self.checks
        elapsed = self._uncounted
        self._uncounted = 0.0
        if self.mode == WAITING and self.auto_start:
            self._calm_for = 0.0 if self.active_fault() else self._calm_for + elapsed
            if self._calm_for > _CALM_BEFORE_START:
                self.reset()
        checks.step.run_time += elapsed * self.running
        self._choose(elapsed)
        checks.amend()
        acting = None
        if self.mode == WAITING or not self.commanding:
            checks.clamp()
        else:
            acting = checks.limit()
        if not checks.command_is_finite():
            self.stop("the gate computed a non-finite torque")
            checks.command.tau[:] = checks.command.previous
        send(self._to_plant())
        self.report("reviewed", checks.review(elapsed))
        self._show_limiting(acting, elapsed)
        return self.output

    def command_without_state(self) -> Array:
        """With no feedback to go by: ramp to the torque that carries the weight in the last pose."""
        checks = self.checks
        weight = checks.terms.weight
        checks.command.previous[:] = checks.command.tau
        checks.wanted[:] = self._handover.harmless_torque(weight) if self._handover else weight
        checks.clamp()
        self._uncounted = 0.0
        return self._to_plant()

    def _to_plant(self) -> Array:
        self.output[:] = self.checks.command.tau
        if self._firmware:
            self.output -= self._firmware.torque
        return self.output

    def _choose(self, elapsed: float) -> None:
        checks = self.checks
        request = self.requests.torque
        if self._resumed >= 1.0:
            checks.wanted[:] = request
            return
        hold = self.hold.step(self.states.q, self.states.v, elapsed or 1e-9, checks.step.lowering)
        checks.wanted[:] = hold
        if self.running and (self.hold.stepping or checks.step.stepping):
            self.stop("stepping: a step was needed before the controller had taken over")
        if not self.running and self.hold.stepping != checks.step.stepping:
            checks.stepping.follow(self.hold.stepping)
        if self.running:
            gap = np.clip(request, -checks.command.peak, checks.command.peak) - hold
            needed = smoothstep_window(gap, checks.command.rate).max()
            duration = max(self.limits["hold.resume_time"], needed)
            self._resumed = min(self._resumed + elapsed / duration, 1.0)
            checks.wanted += smoothstep(self._resumed) * gap

    def _show_limiting(self, acting: Check | None, elapsed: float) -> None:
        if acting and self.running:
            self._limited_for = _LIMITED_FOR
            self._since_described += elapsed
            if self.mode == RUNNING or self._since_described > _DESCRIBED_FOR:
                self._enter(LIMITED, acting.limiting())
                self._since_described = 0.0
        elif self.mode == LIMITED:
            self._limited_for -= elapsed
            if self._limited_for <= 0:
                self._enter(RUNNING)

    def _enter(self, mode: str, cause: str = "") -> None:
        self.mode = mode
        self.cause = cause
        self.checks.step.running = self.running

    def stop(self, cause: str) -> None:
        """Latch into the hold. The torque-rate limit does the blending, as fast as it may."""
        if self.mode != STOPPED:
            if self.running:
                self.hold.engage(self.limits["hold.settle_time"])
                if self.checks.tripwire.margin <= 0:
                    self.hold.back_off()
            self._resumed = 0.0
            self._enter(STOPPED, cause)

    def reset(self) -> None:
        """Run. After a jump, the joint's reading is believed from now on.

        Raises:
            InputError: With a cause that still holds.
        """
        if self.running:
            return
        if cause := self.active_fault():
            raise InputError(cause)
        if self.states.offset_joint():
            self.states.believe_readings()
            self.hold.engage(0.0)
        for check in self.checks.all:
            check.restart()
        self.commanding = True
        self._enter(RUNNING)

    def tare(self) -> float:
        """Take the present external torque as sensor bias, and return the largest [N m].

        Raises:
            InputError: If the robot moves or runs, or the bias is over ``tripwire.max_tare``.
        """
        if self.running or not self.at_rest or self.state_fault:
            raise InputError("a tare needs the robot at rest, and the gate waiting or stopped")
        return float(self.checks.tripwire.tare())

    def apply(self, checks: Checks, hold: Hold | None = None) -> None:
        """Switch to checks with other limits.

        Args:
            checks: Built with this gate's `estimator`.
            hold: From `hold_for`, if it was made ready aside.

        Raises:
            InputError: If a limit is looser while the gate runs, or too tight to carry the weight.
        """
        if self.running and (looser := checks.limits.loosened_from(self.limits)):
            raise InputError(
                f"{looser[0]}: a limit cannot be loosened while running; stop the gate first"
            )
        if self.checks.step.stepping and checks.limits.steps_differ_from(self.limits):
            raise InputError(
                "payloads, the hold and the joints' limits cannot change while the robot steps"
            )
        peak = checks.command.peak
        weight = abs(self.checks.terms.weight)
        for joint in np.flatnonzero((peak < self.checks.command.peak) & (weight > STRENGTH * peak)):
            raise InputError(
                f"joints.torque: {self.limits.robot.joint_names[joint]} needs {weight[joint]:.0f} N m "
                f"for the weight in this pose, and would have {peak[joint]:.0f}"
            )
        if checks.limits.hold_differs_from(self.limits):
            self.hold = hold or hold_for(checks)
        if isinstance(self.hold, StandingHold) and isinstance(checks.support, Feet):
            self.hold.feet = checks.support
        old = self.checks
        self.checks = checks
        self.limits = checks.limits
        if self._passive is not None:
            self.place_passive(self._passive)
        checks.take_over(old)
        if self._handover and not checks.handing_over():
            self.hold.engage(0.0)
        self._handover = checks.handing_over()
        self._fitted_lag = math.inf
        self._fit_hold()
