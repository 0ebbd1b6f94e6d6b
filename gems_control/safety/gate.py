"""The gate. Each state passes once, in one direction: estimate, judge, choose, limit, send."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gems_control.actuation.formulas import smoothstep, smoothstep_window
from gems_control.estimation.firmware import FirmwareGravity
from gems_control.safety.changes import Prepared, check_change, hold_for
from gems_control.safety.check import Stage
from gems_control.safety.checks import Checks, Lasting
from gems_control.safety.core.faults import Action, Fault
from gems_control.safety.core.modes import Authority, Support
from gems_control.safety.core.requests import Requests
from gems_control.safety.core.supervisor import Supervisor
from gems_control.safety.footing import footing_of
from gems_control.safety.hazards.people import People
from gems_control.safety.limits import Limits
from gems_control.safety.notice import Notice
from gems_control.safety.profile import AT_REST
from gems_description.errors import InputError
from gems_description.model import Array

WAITING = "waiting"
RUNNING = "running"
LIMITED = "limited"
STOPPED = "stopped"

_LONGEST_STEP = 0.02  # s that one step of a ramp or a timer may count
_LONGEST_PAUSE = 2.0  # periods between two commands that the torque rate counts
_CALM_BEFORE_START = 0.1  # s
_REFIT = 0.15  # share by which the lag may change before the hold's gains follow
_SETTLED_AFTER = 0.5  # s in balance; a recovery swings through the soles before it is over


class Gate:
    """For each state call `observe`, then `request` if one came, then `command`.

    Stamps are integer nanoseconds, and arrays follow the robot's `joint_names`. Call it from one
    thread only, but for `prepare`.

    Args:
        limits: In force at the start.
        auto_start: Run without a first reset, once nothing has been wrong for a moment.
        standing: Whether the robot is on its feet.

    Attributes:
        estimator: Of a standing robot's root. Fill its `readings` before each state.
        objection: The controller's own reason to bar a reset, or None.
        started: Whether a usable state has come.
        passive: The last positions of the passive joints.
        output: The last command, as the plant gets it.
        clock: Gives the time [s] by which the torque rate is limited. By default, the states'.
        on_call: Is told of each call that changes it from outside, but for states and requests.
    """

    def __init__(self, limits: Limits, *, auto_start: bool = False, standing: bool = False) -> None:
        robot = limits.robot
        self.auto_start = auto_start
        self.supervisor = Supervisor(on_feet=standing)
        self._lasting = Lasting.new(limits, self.supervisor.mode)
        self.states, self.estimator, self.memory, self.situation, self.exit = self._lasting
        self.memory.states["steps"] = self.supervisor.steps
        self.requests = Requests(robot.joint_names)
        self.checks = Checks(limits, self._lasting)
        self.checks.begin()
        self.limits = limits
        self.hold = hold_for(self.checks)
        self.objection: str | None = None
        self.started = False
        self.output = np.zeros(robot.nv)
        self.clock: Callable[[], float] = lambda: self._time
        self.on_call: Callable[..., object] = lambda name, *arguments: None
        self._firmware = FirmwareGravity(robot) if robot.model.plant.adds_gravity else None
        self.passive: Sequence[float] | None = None
        self._reported: dict[str, str | None] = {}
        self._fitted_lag = math.inf
        self._time = 0.0
        self._uncounted = 0.0  # s since the last command, which timers have yet to count
        self._calm_for = 0.0
        self._was_running = False
        self._resumed = 0.0  # from 0, the hold alone, to 1, the request alone
        self._notice = Notice()
        self.report("state", Fault.NO_STATE, "joint state: none has arrived")

    @property
    def running(self) -> bool:
        return self.supervisor.latch is Authority.FOLLOWING

    @property
    def mode(self) -> str:
        """`WAITING`, `RUNNING`, `LIMITED` or `STOPPED`."""
        if self.running:
            return LIMITED if self._notice.text else RUNNING
        return WAITING if self.supervisor.latch is Authority.WAITING else STOPPED

    @property
    def cause(self) -> str:
        """Of that mode, or empty."""
        return self._notice.text if self.running else self.supervisor.cause

    @property
    def state(self) -> str:
        """The mode, then ``: cause`` where there is one."""
        cause = self.cause
        return f"{self.mode}: {cause}" if cause else self.mode

    @property
    def support(self) -> str:
        """``fixed``, ``standing``, ``stepping``, or ``step granted`` until the feet confirm that."""
        granted = self.supervisor.steps.granted and not self.stepping
        return "step granted" if granted else self.situation.mode.support.value

    @property
    def stepping(self) -> bool:
        return self.situation.mode.support is Support.STEPPING

    @property
    def lowering(self) -> bool:
        return self.supervisor.asks_for(Action.LOWER)

    @property
    def handing_over(self) -> bool:
        """Whether a fault asks for the drives to hold."""
        return self.supervisor.asks_for(Action.HAND_OVER)

    @property
    def at_rest(self) -> bool:
        return bool((abs(self.states.v) < AT_REST + self.checks.estimate.ripple).all())

    @property
    def people(self) -> People:
        return self.checks.hazards.people

    @property
    def controller_alive(self) -> bool:
        return bool(self.requests.age <= self.limits["timing.request_timeout"])

    def active_fault(self) -> str | None:
        """A cause that holds right now, and so forbids running."""
        if fault := self.supervisor.worst():
            return fault
        if self.estimator and (joint := self.states.offset_joint()):
            return f"joint state: {joint} jumped, and the robot would not balance on that reading"
        return self.objection

    # Estimate and judge.

    def observe(self, stamp: int, q: ArrayLike, v: ArrayLike, effort: ArrayLike = math.nan) -> bool:
        """Take a joint state as the plant publishes it, and say whether it was new and usable."""
        incoming = self.states.incoming
        incoming[0] = q
        incoming[1] = v
        incoming[2] = effort
        return self.observe_incoming(stamp)

    def observe_incoming(self, stamp: int) -> bool:
        """`observe`, for a state that was written into ``states.incoming``."""
        if not (dt := self._sense(stamp)):
            return False
        self._time += dt
        self._uncounted += dt
        commanding = self.supervisor.commanding
        if not self.running and not (self.states.dt and self.started and commanding):
            self._start_from_here()
        self.checks.estimate_state(dt)
        self.people.grow_older(dt, self.limits["people.timeout"])
        self.checks.judge(Stage.STATE, self.supervisor, dt)
        self._settle()
        self._fit_hold()
        self.hold.observe(dt, commanding)
        if not self.running and (feet := self.checks.estimate.feet):
            self.hold.keep_from(self.people.nearest(feet.place))
        self.requests.grow_older(dt, stamp, self.limits["timing.request_timeout"])
        return True

    def _sense(self, stamp: int) -> float:
        """Clean the readings. Returns the time [s] that the state counts for, or 0 if it is unusable."""
        states = self.states
        usable, cause = states.accept(stamp, self.limits["timing.state_timeout"])
        dt = min(states.dt or states.clock.period, _LONGEST_STEP)
        if usable and self.estimator:
            try:
                self.estimator.update(states.q, states.v, dt)
            except InputError as error:
                usable = False
                cause = f"sensors: {error}"
                if not self.started:
                    # A plant in lockstep sends only this state, so it must count as new again.
                    states.clock.stamp = None
        if cause:
            fault = Fault.FLAWED_STATE if usable else Fault.NO_STATE
            self.supervisor.find("state", fault, cause.__str__)
            self._settle()
        elif usable:
            self.supervisor.clear("state")
        if usable:
            self._reported.pop("state", None)
            if self._firmware:
                self._firmware.update(states.q)
        return dt if usable else 0.0

    def _start_from_here(self) -> None:
        """Whatever held the robot until now carried its weight, and the hold anchors anew."""
        if not self.supervisor.commanding:
            self.supervisor.steps.follow(False)
        self._settle()
        self.hold.engage(0.0)
        if not self.started:
            self.started = True
            self.checks.begin()
            self.checks.estimator.assume_carried()
            self.exit.begin(self.checks.estimate.terms.weight)
            self.command_again()  # So the rate counts from now.

    def _fit_hold(self) -> None:
        lag = self.checks.estimator.timing.hold_lag
        if abs(self._fitted_lag - lag) > _REFIT * lag:
            self._fitted_lag = lag
            self.hold.fit(lag, self.checks.estimate.ripple)

    def _settle(self) -> None:
        """Act on whatever the supervisor has been told."""
        situation = self.situation
        before = situation.mode
        situation.mode = self.supervisor.settle()
        situation.heeded = self.supervisor.heeded
        situation.step_granted = self.supervisor.steps.granted
        situation.commanding = situation.mode.authority is not Authority.HANDED_OVER
        if situation.mode is not before:
            self.checks.enter(before)
        if self._was_running and not self.running:
            self.supervisor.steps.follow(self.stepping)
            self.hold.engage(self.limits["hold.settle_time"])
            if (forces := self.checks.estimate.forces).share >= 1:
                self.hold.back_off(forces.joints["excess"])
            self._resumed = 0.0
            self._notice.text = ""
            self.people.declared = False
        self._was_running = self.running

    def request(self, stamp: int, torque: ArrayLike, stepping: bool = False) -> None:
        """Take the torque [N m] that a controller asks for, in answer to the state of `stamp`.

        It claims to be `stepping` from the first shift of weight until the robot stands still again.
        """
        self.requests.incoming[:] = torque
        self.request_incoming(stamp, stepping)

    def request_incoming(self, stamp: int, stepping: bool = False) -> None:
        """`request`, for a torque that was written into ``requests.incoming``."""
        if (now := self.states.stamp) is not None and self.started:
            timeout = self.limits["timing.request_timeout"]
            self.requests.offer(stamp, stepping, now, timeout, self._screen)

    def reject_request(self, cause: str) -> None:
        """Count a request that could not be read."""
        self.on_call("reject_request", cause)
        self.requests.reject(cause)

    def _screen(self) -> Callable[[], str] | None:
        # A request that the gate is slowing is judged as it will be used.
        relief = self.checks.limiting.relief if self.running else 0.0
        np.add(self.requests.incoming, relief, out=self.checks.request)
        return self.checks.screen()

    def _judge_requests(self, elapsed: float) -> None:
        supervisor = self.supervisor
        requests = self.requests
        timeout = self.limits["timing.request_timeout"]
        if fault := requests.fault(timeout):
            supervisor.find("request", fault, requests.describe(timeout).__str__)
        elif requests.same_for - requests.age > timeout and self.estimator and not self.at_rest:
            frozen = "request: frozen; no constant torque keeps a moving robot on its feet"
            supervisor.find("request", Fault.FROZEN_REQUEST, frozen.__str__)
        else:
            supervisor.clear("request")
        if self.estimator and self.running and (requests.claim or supervisor.steps.granted):
            permitted = self.limits["stepping.permitted"]
            footing = footing_of(self.checks, not requests.unfit)
            if cause := supervisor.steps.judge(requests.claim, permitted, footing, elapsed):
                supervisor.find("claim", Fault.FALSE_CLAIM, cause.__str__)
                supervisor.clear("claim")
        self._settle()

    # Choose, limit and send.

    def command(self, send: Callable[[Array], object] = lambda torque: None) -> Array:
        """The torque to send: always finite, and within the torque and rate limits. Reused.

        Args:
            send: Gets it as soon as it is final, before the work that is left for the next state.
        """
        elapsed = self._uncounted
        self._uncounted = 0.0
        if not self.started or self.supervisor.for_good:
            send(self._release_weight())
            return self.output
        checks = self.checks
        self._judge_requests(elapsed)
        if self.auto_start and self.supervisor.latch is Authority.WAITING:
            self._calm_for = 0.0 if self.active_fault() else self._calm_for + elapsed
            if self._calm_for > _CALM_BEFORE_START:
                self.reset()
        self.situation.run_time += elapsed * self.running
        self._choose(elapsed)
        # To make up for a slow arm would wind up the trunk, and throw a balanced hold off balance.
        feet = checks.estimate.feet
        balanced = (
            not self.running and feet is not None and feet.trend.balanced_for > _SETTLED_AFTER
        )
        since_last = self.exit.elapsed(self.clock(), self._longest_pause)
        acting = checks.limiting.limit(since_last, second_pass=not balanced)
        self.exit.wanted[:] = checks.command.tau
        send(self._release())
        checks.review(self.supervisor, elapsed)
        if (unmet := checks.limiting.unmet) and self.running:
            self.supervisor.find(
                "limits",
                Fault.UNMET,
                lambda: f"{unmet.describe()}, and no torque meets that and all other limits",
                elapsed,
            )
        else:
            self.supervisor.clear("limits")
        self._settle()
        self._notice.update(acting if self.running else None, elapsed)
        return self.output

    def command_without_state(self) -> Array:
        """With no feedback to go by: ramp to the torque that carries the weight in the last pose."""
        self._time += self.states.clock.period
        self._uncounted = 0.0
        return self._release_weight()

    def command_again(self) -> Array:
        """The last command, as a new message."""
        self.exit.wanted[:] = self.exit.last
        return self._release()

    def _release_weight(self) -> Array:
        self.exit.wanted[:] = self.checks.estimate.terms.weight
        for name in self.supervisor.findings.keys() & self.checks.monitors.keys():
            self.exit.wanted *= self.checks.monitors[name].harmless_share()
        return self._release()

    @property
    def _longest_pause(self) -> float:
        return _LONGEST_PAUSE * self.states.clock.period

    def _release(self) -> Array:
        if not self.exit.release(self.clock(), self._longest_pause):
            self._stop("the gate computed a non-finite torque")
            self.checks.assume(self.exit.last)
        self.output[:] = self.exit.last
        if self._firmware:
            self.output -= self._firmware.torque
        return self.output

    def _choose(self, elapsed: float) -> None:
        wanted = self.exit.wanted
        request = self.requests.torque
        if self._resumed >= 1.0:
            wanted[:] = request
            return
        supervisor = self.supervisor
        wanted[:] = self.hold.step(self.states.q, self.states.v, elapsed or 1e-9, self.lowering)
        if self.running and (self.hold.stepping or self.stepping):
            self._stop("stepping: a step was needed before the controller had taken over")
        if self.running:
            gap = np.clip(request, -self.exit.peak, self.exit.peak) - wanted
            needed = smoothstep_window(gap, self.exit.rate).max()
            duration = max(self.limits["hold.resume_time"], needed)
            self._resumed = min(self._resumed + elapsed / duration, 1.0)
            wanted += smoothstep(self._resumed) * gap
            return
        supervisor.steps.follow(self.hold.stepping)
        if self.hold.stepping:
            cause = "stepping: the hold has yet to bring the robot to a stand"
            supervisor.find("hold", Fault.STILL_STEPPING, cause.__str__)
        else:
            supervisor.clear("hold")
        self._settle()

    # What the gate is told from outside.

    def place_passive(self, positions: Sequence[float]) -> None:
        """Take the positions [rad or m] of the model's passive joints; NaN for one that is unknown."""
        self.passive = positions
        support = self.checks.estimator.support
        others = [owner.kinematics for owner in (self.estimator, self._firmware) if owner]
        for kinematics in (*support.kinematics, *self.hold.all_kinematics, *others):
            kinematics.place_passive(positions)

    def see_people(self, places: Sequence[Sequence[float]], age: float) -> None:
        """Take everybody's x and y [m] in the estimated world, as they were `age` seconds ago."""
        if self.estimator:
            self.on_call("see_people", places, age)
            self.people.see(places, age, self.estimator.q[:2].tolist())

    def declare_clear(self, clear: bool) -> None:
        """Take an operator's word on whether nobody is near. That it is clear lapses at a stop."""
        self.on_call("declare_clear", clear)
        self.people.declare(clear)

    def note_latency(self, seconds: float) -> None:
        """Count the time from a state's arrival to its command. It rises fast and falls slowly."""
        timing = self.checks.estimator.timing
        age = min(self.requests.age, self.limits["timing.request_timeout"])
        change = min(seconds + age, _LONGEST_STEP) - timing.node_latency
        timing.node_latency += change * (0.1 if change > 0 else 0.01)

    def report(self, source: str, fault: Fault, cause: str | None) -> None:
        """Say why `source` has that fault or, with None, that it has none."""
        if cause == self._reported.get(source):
            return
        self._reported[source] = cause
        self.on_call("report", source, fault.name, cause)
        if cause:
            self.supervisor.find(source, fault, cause.__str__)
        else:
            self.supervisor.clear(source)
        self._settle()

    def stop(self, cause: str) -> None:
        """Latch into the hold. The torque-rate limit does the blending, as fast as it may."""
        if self.mode != STOPPED or self.people.declared:
            self.on_call("stop", cause)
            self.people.declared = False
        if self.mode != STOPPED:
            self._stop(cause)

    def _stop(self, cause: str) -> None:
        self.supervisor.stop(cause)
        self._settle()

    def reset(self) -> None:
        """Run. After a jump, the joint's reading is believed from now on.

        Raises:
            InputError: With a cause that still holds.
        """
        if self.running:
            return
        if cause := self.active_fault():
            raise InputError(cause)
        self.on_call("reset")
        if self.states.offset_joint():
            self.states.believe_readings()
            self.hold.engage(0.0)
        self.checks.hazards.clearances.accept_pose()
        self.supervisor.resume()
        self._settle()

    def take_up(self, state: str, run_time: float) -> None:
        """For a replay that begins in mid-run: be in that `state`, whatever has been found so far."""
        mode, _, cause = state.partition(": ")
        self.supervisor.findings.clear()
        self.situation.run_time = run_time
        if mode == STOPPED:
            self.supervisor.stop(cause)
        elif mode != WAITING:
            self.supervisor.resume()
            self._resumed = 1.0
        self._settle()
        self.checks.begin()
        self.hold.engage(0.0)

    def tare(self) -> float:
        """Take the present external torque as sensor bias, and return the largest [N m].

        Raises:
            InputError: If the robot moves or runs, or the bias is over ``tripwire.max_tare``.
        """
        if self.running or not self.at_rest or "state" in self.supervisor.findings:
            raise InputError("a tare needs the robot at rest, and the gate waiting or stopped")
        largest = self.checks.estimator.tare(self.limits["tripwire.max_tare"])
        self.on_call("tare")
        return largest

    def prepare(self, limits: Limits) -> Prepared:
        """Do the slow part of a change of limits. Any one thread may, beside the gate's own."""
        checks = Checks(limits, self._lasting, self.checks)
        return Prepared(checks, hold_for(checks) if limits.hold_differs_from(self.limits) else None)

    def apply(self, prepared: Prepared) -> None:
        """Switch to other limits. All that has been estimated stays.

        Raises:
            InputError: If a limit is looser while the gate runs, or too tight to carry the weight.
        """
        checks, hold = prepared
        limits = checks.limits
        stepping = self.stepping or self.supervisor.steps.granted
        check_change(self.checks, checks, running=self.running, stepping=stepping)
        self.on_call("apply", limits.parameters())
        self.checks = checks
        self.limits = limits
        self.hold = hold or self.hold
        if self.passive is not None:
            self.place_passive(self.passive)
        checks.begin()
        self.supervisor.limits_changed()
        self._settle()
        self._fitted_lag = math.inf
        self._fit_hold()
