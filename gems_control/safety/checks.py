"""The list of checks, and the running of them for one set of limits."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gems_control.dynamics.observer import MomentumObserver
from gems_control.geometry.sites import sites_of
from gems_control.kernels.compiled import bind
from gems_control.legs.base_estimate import BaseEstimator
from gems_control.safety.balance import BalanceCheck
from gems_control.safety.check import Check, Context, Step
from gems_control.safety.clearance import ClearanceCheck
from gems_control.safety.command import Command, clamp_rate, clamp_torque, is_finite, predict
from gems_control.safety.contact import ContactCheck
from gems_control.safety.delay import DelayMeter
from gems_control.safety.droop import DroopCheck
from gems_control.safety.effort_state import EffortStateCheck
from gems_control.safety.fall import FallCheck
from gems_control.safety.feet import Feet
from gems_control.safety.heating import Heating
from gems_control.safety.joint_limits import JointLimits
from gems_control.safety.ringing import RingingCheck
from gems_control.safety.sensors import SensorCheck
from gems_control.safety.solver import Solver
from gems_control.safety.stepping import SteppingCheck
from gems_control.safety.support import Gantry, Support
from gems_control.safety.timing import Timing
from gems_control.safety.tripwire import Tripwire
from gems_control.safety.wiring import WiringCheck
from gems_control.safety.zones_ahead import ZonesAhead
from gems_control.sensing.joints import JointSensors
from gems_description.model import Array

if TYPE_CHECKING:
    from gems_control.safety.limits import Limits

CHECKS: list[type[Check]] = [
    WiringCheck,
    RingingCheck,
    EffortStateCheck,
    FallCheck,
    SensorCheck,
    SteppingCheck,
    Tripwire,
    ClearanceCheck,
    ZonesAhead,
    ContactCheck,
    JointLimits,
    BalanceCheck,
    DroopCheck,
    Heating,
]
"""Of several causes, the gate names that of the earliest here."""

CHECK_VALUES = tuple(name for kind in CHECKS for name in kind.recorded)

_ATTEMPTS = 3  # solves for one command, as limiters add rows
_NOTICED = 0.01  # share of peak torque from which a correction counts as `limited`
_PERIOD_DIGITS = 5  # to 10 microseconds, so that jitter does not make the delay flicker
_SHORT_STEP = 0.003  # s by which the dynamics may lag the state
_FIRM = 1e-4  # softness of the constraints
_YIELDING = 0.05
_UNMET = 0.02  # share of the torque at hand by which a constraint must be missed to count as unmet
_UNMET_FOR = 0.05  # s for which that may last
_SETTLED_AFTER = 0.5  # s in balance; a recovery swings through the soles before it is over


class Checks:
    """Building these is slow and touches nothing shared, so new limits can be made ready aside.

    Each check that applies is an attribute, under its `name`; one that does not is None.

    Args:
        limits: For the checks.
        estimator: Of a standing robot. Without one, the root is held still.

    Attributes:
        wanted: The torque that `clamp` and `limit` make a command of.
        solver: Finds the command that meets all limiters' constraints.
    """

    def __init__(self, limits: "Limits", estimator: BaseEstimator | None = None) -> None:
        self.limits = limits
        robot = limits.loaded_robot()
        size = robot.nv
        points = [(point.frame, point.offset) for point in limits.points]
        self.support: Support = (
            Feet(robot, points, estimator) if estimator else Gantry(robot, points)
        )
        self.terms = terms = self.support.terms
        self.command = command = Command.zeros(size)
        command.peak[:] = limits.per_joint("joints.torque") * limits.peak_torque
        command.rate[:] = limits.per_joint("joints.torque_rate")
        self.wanted = np.zeros(size)
        self.observer = MomentumObserver(robot, terms, command.previous)
        self.timing = Timing(robot.model.plant.period, limits["timing.plant_delay"])
        self.step = Step(self.timing.period, self.timing.latency, np.zeros(size))
        self.sites = sites_of(self.support.robot, limits.geometry.solids)
        context = Context(limits, self.support, self.observer, command, self.step, self.sites)
        self.all = [kind(context) for kind in CHECKS if kind.applies(context)]
        self._by_name = {check.name: check for check in self.all}
        self.support.on_update += self._hooks("prepare")
        self._monitors = self._hooks("monitor")
        self._screens = self._hooks("screen")
        self._amendments = self._hooks("amend")
        self._reviews = self._hooks("review")
        self._derating = [check for check in self.all if type(check).derate is not Check.derate]
        self._limiters = [check for check in self.all if check.constraints]
        blocks = [check.constraints for check in self.all if check.constraints]
        self.solver = Solver(command, terms, blocks)
        self._delay_meter = DelayMeter(self.observer, terms, command.previous)
        self._delay_basis = (0, 0.0, 0.0)
        self._unmet: Check | None = None
        self._unmet_for = 0.0
        self._slowed = False
        self._relief = np.zeros(size)
        self._clamp_torque = bind(clamp_torque, command, self.wanted)
        self._clamp_rate = bind(clamp_rate, command, floats=1)
        self._predict = bind(predict, command, terms, self.observer.residuals)
        self.command_is_finite = bind(is_finite, command.tau)
        self._measured = limits["tripwire.torque_source"] == "measured"
        self._gain: float = limits["tripwire.observer_gain"]
        self._with_margin = [self._by_name[name] for name in self.margins()]

    def __getattr__(self, name: str) -> Any:
        if any(kind.name == name for kind in CHECKS):
            return self._by_name.get(name)
        raise AttributeError(name)

    def _hooks(self, name: str) -> list[Callable[..., Any]]:
        """The methods of that name which checks override."""
        default = getattr(Check, name)
        return [getattr(c, name) for c in self.all if getattr(type(c), name) is not default]

    def take_over(self, old: "Checks") -> None:
        """Carry on from other checks: what they have estimated and commanded stays."""
        for field in fields(Step):
            if field.name != "velocity_ripple":
                setattr(self.step, field.name, getattr(old.step, field.name))
        self.timing = replace(old.timing, declared_delay=self.timing.declared_delay)
        self._set_ripple(old.step.velocity_ripple)
        self.support.update(old.terms.q, old.terms.v)
        self.observer.take_over(old.observer)
        self.observer.effort[:] = old.observer.effort if self._measured else np.nan
        self._delay_meter.take_over(old._delay_meter)
        self.command.tau[:] = old.command.tau
        self.command.previous[:] = old.command.previous
        for check in self.all:
            if check.name in old._by_name:
                check.take_over(old._by_name[check.name])

    def _set_ripple(self, ripple: Array) -> None:
        self.step.velocity_ripple[:] = ripple
        self._gain = self.tripwire.fit_to_ripple()

    def observe(self, sensors: JointSensors) -> str | None:
        """Take the sensors' state, and give the cause for a stop."""
        dt = sensors.dt
        timing = self.timing
        if 0 < dt < _SHORT_STEP:
            self.support.advance(sensors.q, sensors.v)
        else:
            self.support.update(sensors.q, sensors.v)
        timing.period = sensors.clock.period
        if abs(sensors.velocity_lag - timing.velocity_lag) > 0.1 * timing.period:
            timing.velocity_lag = sensors.velocity_lag
            self._set_ripple(sensors.velocity_ripple)
        self.command.previous[:] = self.command.tau
        if self._measured:
            self.observer.effort[:] = sensors.effort
        self.observer.update(self._gain, dt, timing.command_lag, timing.velocity_lag)
        if lag := self._delay_meter.update():
            # The lag counts states, so the delay follows a period that is still settling.
            basis = (lag, round(timing.period, _PERIOD_DIGITS), timing.velocity_lag)
            if basis != self._delay_basis:
                self._delay_basis = basis
                timing.measured_delay = self._delay_meter.delay(*basis)
        self.step.sensors = sensors
        self.step.continues = dt > 0
        self.step.latency = timing.latency
        cause = _first([monitor() for monitor in self._monitors])
        return cause and self.effort.explain(cause)

    def screen(self, request: Array) -> str | None:
        """Why a request must not be used, if so."""
        if self._slowed:  # A request that the gate is slowing is judged as it will be used.
            request = request + self._relief
        return _first([screen(request) for screen in self._screens])

    def handing_over(self) -> Check | None:
        """The check that wants the drives to take over, if one does."""
        for check in self.all:
            if check.handover:
                return check
        return None

    def amend(self) -> None:
        """Let the checks change `wanted`."""
        for amend in self._amendments:
            amend(self.wanted)

    def clamp(self) -> None:
        """Make a command of `wanted` by the torque and rate limits alone."""
        self._clamp_torque()
        self._limit_rate()
        self._predict()

    def _limit_rate(self) -> bool:
        # A stamp that leaps ahead may be the clock's fault, and must not let the torque leap too.
        return bool(self._clamp_rate(min(self.step.dt, 2 * self.timing.period)))

    def assume(self, torque: Array) -> None:
        """Take a torque as the command, whatever the limits: one that was recorded."""
        self.command.tau[:] = torque
        self._predict()

    def limit(self) -> Check | None:
        """Make a command of `wanted` by all limits. Returns the limiter that acted, if one did."""
        # First find a safe torque to head for. Correcting only each rate-limited step toward an
        # unsafe one makes the joints hunt.
        self._clamp_torque()
        self._unmet = None
        acting = self._correct(_FIRM)
        slowed = acting is not None and acting in (self.contact, self.clearance)
        self._slowed = slowed and self.step.running and isinstance(self.support, Feet)
        if self._slowed:
            self._relief[:] = self.solver.correction
        if not self._limit_rate():
            return acting
        if self._holding_in_balance():
            # To make up for a slow arm would wind up the trunk, and throw the hold off balance.
            self._predict()
            return acting
        # One step can seldom meet them all, and must not enlist every joint in the attempt.
        acting = self._correct(_YIELDING) or acting
        if slowed and self.joints.constrain(0):  # Of all limits, a joint's has the least room.
            self.solver.begin()
            self.solver.solve(_YIELDING, only=self._limiters.index(self.joints))
            self._predict()
        return acting

    def _holding_in_balance(self) -> bool:
        if self.step.running or self.step.stepping or not self.fall:
            return False
        return bool(self.fall.balanced_for > _SETTLED_AFTER)

    def _correct(self, softness: float) -> Check | None:
        derating = [check for check in self._derating if self.step.running and check.derate()]
        self._predict()
        acting = None
        correction = 0.0
        for attempt in range(_ATTEMPTS):
            broken = [check for check in self._limiters if check.constrain(attempt)]
            if not broken:
                break
            if not attempt:
                acting = broken[0]
                self.solver.begin()
            correction = self.solver.solve(softness)
            if math.isnan(correction):  # The last command met the limits, and this one does not.
                self.command.tau[:] = self.command.previous
                self._predict()
                break
            self._predict()
        if acting and softness == _FIRM:
            block, missed = self.solver.shortfall()
            if missed > _UNMET or math.isnan(correction):
                self._unmet = self._limiters[block]
        if not correction <= _NOTICED:
            return acting
        return derating[0] if derating else None

    def review(self, elapsed: float) -> str | None:
        """The cause for a stop that the command gives. `elapsed` is 0 for a state's second one."""
        cause = _first([review(elapsed) for review in self._reviews])
        cause = cause and self.effort.explain(cause)
        unmet = self._unmet if self.step.running else None
        self._unmet_for = self._unmet_for + elapsed if unmet else 0.0
        if unmet and self._unmet_for > _UNMET_FOR:
            return cause or f"{unmet.limiting()}, and no torque meets that and all other limits"
        return cause

    def values(self) -> list[float]:
        """The present figures that `CHECK_VALUES` names."""
        values: list[float] = []
        for kind in CHECKS:
            if kind.recorded:
                check = self._by_name.get(kind.name)
                values += check.values() if check else [math.nan] * len(kind.recorded)
        return values

    def figures(self) -> dict[str, dict[str, float]]:
        """What each check has to show, by its name."""
        return {check.name: figures for check in self.all if (figures := check.figures())}

    def margins(self) -> dict[str, dict[str, float]]:
        """The figures of the checks that have a ``margin``: 1 is idle, and at 0 it stops."""
        return {name: figures for name, figures in self.figures().items() if "margin" in figures}

    def note_margins(self, lowest: dict[str, float]) -> None:
        """Lower each check's entry in `lowest` to its present margin."""
        for check in self._with_margin:
            margin = check.figures()["margin"]
            if margin < lowest.get(check.name, math.inf):
                lowest[check.name] = margin


def _first(causes: list[str | None]) -> str | None:
    return next(filter(None, causes), None)
