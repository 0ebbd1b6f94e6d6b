"""The supervisor: passes requests while all is well, and latches into the hold when not."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gems_control.actuation.formulas import smoothstep, smoothstep_window
from gems_control.legs.base_estimate import BaseEstimator
from gems_control.safety.checks import Checks
from gems_control.safety.inputs import RequestStream, StateStream
from gems_control.safety.limits import Limits
from gems_description.errors import InputError
from gems_description.model import Array

WAITING, RUNNING, LIMITED, STOPPED = "waiting", "running", "limited", "stopped"

_NOMINAL_PERIOD = 0.001  # s
_LONGEST_STEP = 0.02  # s that one step of a ramp or a timer may count
_CALM_BEFORE_START = 0.1  # s
_LIMITED_FOR = 0.1  # s, so that the state does not flicker
_DESCRIBED_FOR = 0.5  # s, likewise
_AT_REST = 0.05  # rad/s


class Gate:
    """For each state call `observe`, then `request` if one came, then `command`.

    Stamps are integer nanoseconds. Not thread-safe: call it from one thread.
    """

    def __init__(self, limits: Limits, *, auto_start: bool = False, standing: bool = False) -> None:
        self.estimator = BaseEstimator(limits.robot) if standing else None
        """For a standing robot. Fill its `readings` before each state."""
        self.checks = Checks(limits, self.estimator)
        self.states, self.requests = StateStream(limits.robot), RequestStream(limits.robot)
        self.mode, self.cause = WAITING, ""
        self.auto_start = auto_start
        self.dt = _NOMINAL_PERIOD
        self._faults: dict[str, str] = {"state": "joint state: none has arrived"}
        self._measured_latency = self._calm_for = self._limited_for = self._since_described = 0.0
        self._resumed = 0.0  # From 0, the hold alone, to 1, the request alone.
        self._uncounted = 0.0  # Time since the last command, which timers have yet to count.
        self._read(limits)

    def _read(self, limits: Limits) -> None:
        self.limits = limits
        self._state_timeout: float = limits["timing.state_timeout"]
        self._request_timeout: float = limits["timing.request_timeout"]
        self.latency: float = limits["timing.plant_delay"] + self._measured_latency
        """From a sensor's reading to the torque that answers it."""

    @property
    def state(self) -> str:
        """The mode, then ``: cause`` where there is one."""
        return f"{self.mode}: {self.cause}" if self.cause else self.mode

    @property
    def running(self) -> bool:
        return self.mode in (RUNNING, LIMITED)

    @property
    def at_rest(self) -> bool:
        return bool(abs(self.checks.terms.v).max() < _AT_REST)

    @property
    def controller_alive(self) -> bool:
        return self.requests.age <= self._request_timeout

    @property
    def state_fault(self) -> bool:
        return "state" in self._faults

    def hindrance(self) -> str | None:
        """A cause that holds right now, and so forbids running."""
        return next(iter(list(self._faults.values())), None)

    def observe(self, stamp: int, q: ArrayLike, v: ArrayLike, effort: ArrayLike = math.nan) -> bool:
        """Take a joint state, and say whether it was new and usable."""
        incoming = self.states.incoming
        incoming[0], incoming[1], incoming[2] = q, v, effort
        return self.observe_incoming(stamp)

    def observe_incoming(self, stamp: int) -> bool:
        """`observe`, for a state that was written into ``states.incoming``."""
        first = self.states.stamp is None
        blind = self.estimator and self.estimator.fault()
        usable, fault = (
            (False, f"sensors: {blind}")
            if blind
            else self.states.accept(stamp, self._state_timeout)
        )
        if usable or fault:
            self.report("state", fault)
        if not usable:
            return False
        q, v, effort = self.states.incoming
        if first:
            self.checks.start(q, v)
        dt = self.states.dt
        self.dt = min(dt, _LONGEST_STEP) or _NOMINAL_PERIOD
        self._uncounted += self.dt
        if dt == 0 and not self.running:
            self.checks.hold.engage(0.0)
        self.report(
            "observed",
            self.checks.observe(q, v, effort, dt, self.latency),
        )
        self.requests.grow_older(min(self.dt, self._request_timeout / 3), stamp)
        self._judge_requests()
        return True

    def request(self, stamp: int, torque: ArrayLike) -> None:
        """Take the torque that a controller asks for, in answer to the state of `stamp`."""
        self.requests.incoming[:] = torque
        self.request_incoming(stamp)

    def request_incoming(self, stamp: int) -> None:
        """`request`, for a torque that was written into ``requests.incoming``."""
        self.requests.accept(stamp, self.states.stamp)
        self._judge_requests()

    def reject_request(self, cause: str) -> None:
        """Count a request that could not be read."""
        self.requests.fault = f"request: {cause}"
        self._judge_requests()

    def _judge_requests(self) -> None:
        fault = self.requests.fault
        if fault is None and self.requests.age > self._request_timeout:
            fault = (
                f"request: stale, none for a state of the last {1e3 * self._request_timeout:g} ms"
            )
        self.report("request", fault)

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
        change = (
            min(seconds + min(self.requests.age, self._request_timeout), _LONGEST_STEP)
            - self._measured_latency
        )
        change *= 0.1 if change > 0 else 0.01
        self._measured_latency += change
        self.latency += change

    def command(self) -> Array:
        """The torque to apply: always finite, and within the torque and rate limits. Reused."""
        checks, elapsed, self._uncounted = self.checks, self._uncounted, 0.0
        if self.mode == WAITING:
            self._calm_for = 0.0 if self._faults else self._calm_for + elapsed
            if self.auto_start and self._calm_for > _CALM_BEFORE_START:
                self.reset()
        self._choose(elapsed)
        limited, acting = self.mode != WAITING and not self.state_fault, None
        if limited:
            acting = checks.limit(self.dt, self.latency, scale_motion=self.running)
        else:
            checks.clamp(self.dt)
        if not checks.command_is_finite():
            self.stop("the gate computed a non-finite torque")
            checks.command.tau[:] = checks.command.previous
        self.report("foreseen", checks.foresee(self.dt, elapsed, self.latency, limited=limited))
        if acting and self.running:
            self._limited_for = _LIMITED_FOR
            self._since_described += elapsed
            if self.mode == RUNNING or self._since_described > _DESCRIBED_FOR:
                self.mode, self.cause, self._since_described = LIMITED, acting(), 0.0
        elif self.mode == LIMITED:
            self._limited_for -= elapsed
            if self._limited_for <= 0:
                self.mode, self.cause = RUNNING, ""
        return checks.command.tau

    def command_without_state(self) -> Array:
        """While states are lost or unusable: ramp to the weight at the last known pose."""
        checks = self.checks
        checks.command.previous[:], checks.wanted[:] = checks.command.tau, checks.terms.weight
        checks.clamp(self.dt)
        return checks.command.tau

    def _choose(self, elapsed: float) -> None:
        checks, request = self.checks, self.requests.torque
        if self._resumed >= 1.0:
            checks.wanted[:] = request
            return
        checks.wanted[:] = hold = checks.hold.step(checks.terms.q, checks.terms.v, elapsed or 1e-9)
        if self.running:
            gap = np.clip(request, -checks.command.peak, checks.command.peak) - hold
            needed = smoothstep_window(gap, checks.command.rate).max()
            self._resumed = min(
                self._resumed + elapsed / max(self.limits["hold.resume_time"], needed), 1.0
            )
            checks.wanted += smoothstep(self._resumed) * gap

    def stop(self, cause: str) -> None:
        """Latch into the hold. The torque-rate limit does the blending, as fast as it may."""
        if self.mode != STOPPED:
            if self.running:
                self.checks.hold.engage(self.limits["hold.settle_time"])
            self.mode, self.cause, self._resumed = STOPPED, cause, 0.0

    def reset(self) -> None:
        """Run, or raise `InputError` with the cause that still holds."""
        if self.running:
            return
        if cause := self.hindrance():
            raise InputError(cause)
        self.checks.joints.start_anywhere()
        self.checks.hold.falling = False
        self.mode, self.cause = RUNNING, ""

    def tare(self) -> float:
        """Take the present external torque as sensor bias, and return the largest [N m]."""
        if self.running or not self.at_rest or self.state_fault:
            raise InputError("a tare needs the robot at rest, and the gate waiting or stopped")
        residuals = self.checks.observer.residuals
        measured = np.isfinite(self.checks.observer.effort)
        offset = np.where(measured, residuals.slow, 0.0)
        share = abs(residuals.tare - offset) / self.limits.peak_torque
        if share.max() > self.limits["tripwire.max_tare"]:
            name = self.limits.robot.joint_names[int(share.argmax())]
            raise InputError(
                f"{name} is off by {share.max():.0%} of its peak torque, more than tripwire.max_tare"
            )
        for residual in (residuals.tare, residuals.fast, residuals.smooth, residuals.slow):
            residual -= offset
        return float(abs(residuals.tare).max())

    def apply(self, checks: Checks) -> None:
        """Switch to checks with other limits. Only tighter ones are taken while running."""
        if self.running and (looser := checks.limits.loosened_from(self.limits)):
            raise InputError(
                f"{looser[0]}: a limit cannot be loosened while running; stop the gate first"
            )
        checks.take_over(self.checks, self.latency)
        self.checks = checks
        self._read(checks.limits)
