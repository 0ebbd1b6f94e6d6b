"""All checks for one set of limits, in the order in which they act on a command."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gems_control.dynamics.observer import MomentumObserver
from gems_control.dynamics.snapshot import Snapshot
from gems_control.kernels.compiled import bind
from gems_control.legs.base_estimate import BaseEstimator
from gems_control.safety.balance import Balance
from gems_control.safety.command import Command, clamp_rate, clamp_torque, is_finite, predict
from gems_control.safety.contact import ContactCheck
from gems_control.safety.droop import DroopCheck, delay_stretch
from gems_control.safety.heating import DERATE_FROM, STOP_AT, Heating
from gems_control.safety.hold import Hold
from gems_control.safety.joint_limits import JointLimits
from gems_control.safety.limits import Limits
from gems_control.safety.standing_hold import StandingHold
from gems_control.safety.tripwire import Tripwire
from gems_description.model import Array

_ROUNDS = 3
_SHORT_STEP = 0.003  # s by which the dynamics may lag the state
CHECK_VALUES = ("force", "joint_torque_share", "predicted_peak", "bus_voltage", "heat")


class Checks:
    """Building these is slow and touches nothing shared, so new limits can be made ready aside."""

    def __init__(self, limits: Limits, estimator: BaseEstimator | None = None) -> None:
        self.limits, robot = limits, limits.loaded_robot()
        self._snapshot = Snapshot(robot, [(point.frame, point.offset) for point in limits.points])
        self.terms = terms = self._snapshot.terms
        self.command = command = Command.zeros(len(robot.joint_names))
        self.observer = MomentumObserver(
            terms, command.previous, limits.peak_torque, robot.load_friction
        )
        command.peak[:] = limits.per_joint("joints.torque") * limits.peak_torque
        command.rate[:] = limits.per_joint("joints.torque_rate")
        self.wanted = np.zeros_like(command.tau)
        self.balance = estimator and Balance(robot, estimator, terms, self.observer.residuals.base)
        legs: Any = self.balance.legs if self.balance else np.zeros(robot.nv, dtype=bool)
        self.tripwire = Tripwire(limits, terms, self.observer.residuals, legs)
        self.contact = ContactCheck(limits, terms, command)
        self._snapshot.steps.append(self.contact.prepare)
        self.catch_up = self._snapshot.catch_up
        """Call after sending a command, to take work out of the next one's way."""
        self.joints = JointLimits(limits, terms, command, legs)
        self.heating = Heating(limits, terms, command)
        self.droop = DroopCheck(limits, terms, command) if "droop.floor" in limits else None
        gains = limits.per_joint("hold.strength"), limits["timing.plant_delay"] + 0.001
        self.hold = StandingHold(self.balance, *gains) if self.balance else Hold(robot, *gains)
        self._clamp_torque = bind(clamp_torque, command, self.wanted)
        self._clamp_rate = bind(clamp_rate, command, floats=1)
        self.command_is_finite = bind(is_finite, command.tau)
        self._predict = bind(predict, command, terms, self.observer.residuals)
        self._gain: float = limits["tripwire.observer_gain"]
        self._measured = limits["tripwire.torque_source"] == "measured"
        self._delay: float = limits["timing.plant_delay"]

    def take_over(self, old: "Checks", latency: float) -> None:
        """Carry on from other checks: what they have estimated and commanded stays."""
        self._snapshot.update(old.terms.q, old.terms.v)
        self.observer.update(self._gain, 0.0, 0.0)
        for new, kept in (
            *zip(self.observer.residuals, old.observer.residuals, strict=True),
            (self.observer.applied, old.observer.applied),
            (self.observer.effort, old.observer.effort if self._measured else np.nan),
            (self.command.tau, old.command.tau),
            (self.command.previous, old.command.previous),
            (self.heating.heat, old.heating.heat),
        ):
            new[:] = kept
        if self.droop and old.droop:
            self.droop.take_over(old.droop)
        self.heating.hottest, self.contact.over_for = old.heating.hottest, old.contact.over_for
        self.joints.prepare(latency)
        if self.balance and old.balance:
            self.balance.take_over(old.balance)
            self.terms.weight[:], self.terms.bias[:] = old.terms.weight, old.terms.bias
        if old.hold_depends_on() == self.hold_depends_on():
            self.hold = old.hold
            if self.balance and isinstance(self.hold, StandingHold):
                self.hold.balance = self.balance

    def hold_depends_on(self) -> tuple[object, ...]:
        return self.limits["hold.strength"], self.limits["timing.plant_delay"], self.limits.points

    def start(self, q: Array, v: Array) -> None:
        """Take the first state. Whatever held the robot until now carried its weight."""
        self._snapshot.update(q, v)
        if self.balance:
            self.balance.observe(q, v, 0.0)
        self.command.tau[:] = self.observer.applied[:] = self.hold.step(q, 0 * v, 0.001)

    def observe(self, q: Array, v: Array, effort: Array, dt: float, latency: float) -> str | None:
        """Take a state, and give the cause for a stop. A `dt` of 0 says that it follows a gap."""
        if 0 < dt < _SHORT_STEP:
            self._snapshot.advance(q, v)
        else:
            self._snapshot.update(q, v)
        observer, command = self.observer, self.command
        falling = self.balance and self._keep_standing(self.balance, q, v, dt)
        command.previous[:] = command.tau
        if self._measured:
            observer.effort[:] = effort
        observer.update(self._gain, dt, self._delay)
        self.joints.prepare(latency)
        if self.droop:
            self.droop.next_state()
        tripped, overheated = self.tripwire.check(), self.heating.check(dt)
        return falling or tripped or overheated

    def _keep_standing(self, balance: Balance, q: Array, v: Array, dt: float) -> str | None:
        balance.observe(q, v, dt)
        # All that a standing leg does carries weight or balances, so no limiter may scale it.
        np.copyto(self.terms.weight, self.command.tau, where=balance.legs)
        cause = balance.fall(self.limits["fall.overshoot"], self.limits["fall.max_lean"])
        self.hold.falling |= bool(cause)
        return cause

    def clamp(self, dt: float) -> None:
        """Make a command of `wanted` by the torque and rate limits alone."""
        self._clamp_torque()
        self._clamp_rate(dt)

    def limit(self, dt: float, latency: float, *, scale_motion: bool) -> Callable[[], str] | None:
        """Make a command of `wanted`. Returns what describes the limiter that acted, if one did."""
        # First find a safe torque to head for. Correcting only each rate-limited step toward an
        # unsafe one makes the joints hunt.
        self._clamp_torque()
        acting = self._correct(dt, latency, scale_motion)
        if self._clamp_rate(dt):
            return self._correct(dt, latency, scale_motion) or acting
        return acting

    def _correct(self, dt: float, latency: float, scale_motion: bool) -> Callable[[], str] | None:
        acting = None
        if self.balance:
            np.copyto(self.terms.weight, self.command.tau, where=self.balance.legs)
        if scale_motion:
            if self.heating.hottest > DERATE_FROM and self.heating.derate():
                acting = self.heating.limiting
            if self.droop and self.droop.scale_back(dt):
                acting = self.droop.limiting
        self._predict()
        for _ in range(_ROUNDS):  # Braking one joint can whip a point on, and the other way round.
            if self.contact.slow(latency):
                acting = self.contact.limiting
            if not self.joints.restrain():
                break
            acting = acting or self.joints.limiting
        return acting

    def foresee(self, dt: float, elapsed: float, latency: float, *, limited: bool) -> str | None:
        """The cause for a stop that the final command gives. `elapsed` is 0 for a state's second one."""
        if not limited:
            self._predict()
        contact = self.contact.check(self.tripwire.force, latency, elapsed)
        return (self.droop and self.droop.check(dt)) or contact

    def values(self) -> tuple[float, ...]:
        """The present figures named in `CHECK_VALUES`."""
        voltage = self.droop.voltage if self.droop else np.nan
        return (
            self.tripwire.force,
            self.tripwire.joint_share,
            self.contact.peak,
            voltage,
            self.heating.hottest,
        )

    def margins(self) -> dict[str, dict[str, float]]:
        """Per check, its figures and its `margin`: 1 is idle, and at 0 it stops."""
        tripwire, contact, droop, heat = (
            self.tripwire,
            self.contact,
            self.droop,
            self.heating.hottest,
        )
        used = max(tripwire.force / tripwire.collision_level, tripwire.joint_share)
        result = {
            "tripwire": {"margin": 1 - used, "force [N]": tripwire.force},
            "contact": {
                "margin": 1 - contact.peak / contact.limit,
                "predicted peak [N]": contact.peak,
            },
            "heating": {"margin": 1 - heat / STOP_AT, "heat": heat},
        }
        if balance := self.balance:
            result["fall"] = {
                "margin": min(
                    1 + balance.margin / self.limits["fall.overshoot"],
                    1 - balance.lean / self.limits["fall.max_lean"],
                ),
                "capture point inside the soles [m]": balance.margin,
                "time left [s]": balance.time_left,
            }
        if droop:
            result["droop"] = {
                "margin": (droop.voltage - droop.floor)
                / max(self.limits["droop.voltage"] - droop.floor, 1e-9),
                "bus [V]": droop.voltage,
                "logic delay stretch": delay_stretch(self.limits, droop.voltage),
            }
        return result
