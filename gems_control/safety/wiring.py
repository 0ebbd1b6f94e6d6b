"""The wiring check: finds a torque of the wrong sign, and weight that is added twice or not at all.

It compares the joints' acceleration with what the command should have given. Each of these faults
would leave its own pattern there: that of -2 tau at one joint, or of plus or minus the weight.
A push that a joint resists can look like a reversed sign for a moment. So a suspect's torque is
first taken away, and it is blamed only if the error goes with it.
"""

import math
from dataclasses import dataclass

import numpy as np

from gems_control.dynamics.observer import Residuals
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, helper, kernel, records
from gems_control.safety.check import Check, Context
from gems_description.model import Array

_BANDWIDTH = 200.0  # 1/s
_MISFIT = 0.25  # share of a pattern's square that the error may differ from it by
_MISFIT_GROUNDED = 0.5  # A leg that pulls its foot up leaves the model of planted feet.
_MATCHED_FOR = 0.006  # s
_GROWTH = 1.3  # A push from outside does not grow along with the torque that resists it.
_MOVING = 0.15  # rad/s or m/s
_RUNAWAY = 0.04  # s without turning back. Too much delay also opposes the torque, but to and fro.
_PROVEN_AFTER = 0.03  # s of motion under torque with no such pattern
_STANDING_PROOF = 0.1  # of the proof that motion gives, for a leg that stands under its torque
_PRESSED_FOR = 0.04  # s; a reversed joint of a standing leg gives way sooner
_PRESS_MEMORY = 0.2  # s
_TAKEN_OVER_AFTER = 1.0  # s of running
_LONGEST_PROBE = 0.04  # s
_GONE = 0.5  # share of its peak below which a torque or an error counts as gone
_EARLY = 0.25  # share of its peak by which an error may fall ahead of the torque that causes it
_ERROR_LAG = 0.008  # s, beyond the loop's latency
_NOTICED = 0.02  # share of peak torque, beyond friction
_WEIGHT_MISFIT = 0.15
_WEIGHT_MATCHED_FOR = 0.02  # s
_WEIGHT_JUDGED_FOR = 2.0  # s of running, after which the setting has proved right


@helper
def _filter(joints: Records, terms: Terms, r: Residuals, firmware: float, dt: float) -> None:
    share = -math.expm1(-_BANDWIDTH * dt)
    for i in range(joints.size):
        joint = joints[i]
        error = r.acceleration[i]
        falling = 0.0
        for j in range(joints.size):
            net = r.expected[j] - terms.equilibrium[j] - terms.friction[j]
            error -= terms.inverse[i, j] * net
            falling += terms.inverse[i, j] * terms.weight[j]
        joint.error += share * (error - joint.error)
        joint.weight_pattern = falling
        joint.torque = r.expected[i] - firmware * terms.weight[i]
        # Filtered as the error is, which starts to build up only when the torque first acts.
        joint.filtered_torque += share * (joint.torque - joint.filtered_torque)


@kernel
def _find_suspect(
    joints: Records, terms: Terms, r: Residuals, firmware: float, run_time: float, dt: float
) -> int:
    """A joint whose torque seems to act the wrong way, or -1."""
    _filter(joints, terms, r, firmware, dt)
    for j in range(joints.size):
        joint = joints[j]
        missing = -2.0 * joint.filtered_torque
        moving = abs(terms.v[j]) > _MOVING
        joint.since_turning += dt
        joint.since_pressed += dt
        if moving and terms.v[j] * joint.direction <= 0.0:
            joint.since_turning = 0.0 if joint.unmoved_for < _RUNAWAY else math.inf
            joint.direction = terms.v[j]
        joint.unmoved_for = 0.0 if moving else joint.unmoved_for + dt
        if joint.proven_for > _PROVEN_AFTER or abs(missing) < joint.noticed:
            joint.matched_for = 0.0
            joint.pressed_for = 0.0
            continue
        misfit = size = along = 0.0
        for i in range(joints.size):
            pattern = terms.inverse[j, i] * missing
            misfit += (joints[i].error - pattern) ** 2 / terms.inverse[i, i]
            size += pattern**2 / terms.inverse[i, i]
            along += pattern * joints[i].error / terms.inverse[i, i]
        if along < 0.25 * size:
            # At first the drives or another controller may still be what keeps a joint still.
            stands = terms.grounded[j] and run_time > _TAKEN_OVER_AFTER
            joint.proven_for += dt if moving else stands * _STANDING_PROOF * dt
        runs_away = moving and terms.v[j] * missing > 0.0 and joint.since_turning > _RUNAWAY
        # A leg that presses on something leaves the pattern too, and it fades as the leg backs off.
        presses = terms.grounded[j] and along > 0.5 * size and not runs_away
        joint.pressed_for = joint.pressed_for + dt if presses else 0.0
        if joint.pressed_for > _PRESSED_FOR:
            joint.since_pressed = 0.0
        if misfit > (_MISFIT_GROUNDED if terms.grounded[j] else _MISFIT) * size:
            joint.matched_for = 0.0
            continue
        if joint.matched_for == 0.0:
            joint.first_torque = abs(missing)
        joint.matched_for += dt
        grown = terms.grounded[j] or abs(missing) > _GROWTH * joint.first_torque
        pressed = joint.since_pressed < _PRESS_MEMORY
        if grown and runs_away and not pressed and joint.matched_for > _MATCHED_FOR:
            return j
    return -1


@kernel
def _weight_error(joints: Records, terms: Terms) -> int:
    """1 if the robot moves as if it got its weight once too often, -1 once too seldom, else 0."""
    error = size = along = 0.0
    heavy = False
    for j in range(joints.size):
        joint = joints[j]
        error += joint.error**2 / terms.inverse[j, j]
        size += joint.weight_pattern**2 / terms.inverse[j, j]
        along += joint.error * joint.weight_pattern / terms.inverse[j, j]
        heavy |= abs(terms.weight[j]) > joint.noticed
    matches = heavy and error - 2.0 * abs(along) + size < _WEIGHT_MISFIT * size
    return int(math.copysign(1.0, along)) if matches else 0


@dataclass
class _Probe:
    """A suspect joint, with the largest torque and error [N m] that it has had since."""

    joint: int
    torque: float = 0.0
    error: float = 0.0
    age: float = 0.0
    gone_for: float = 0.0  # s for which its torque has been gone


class WiringCheck(Check):
    """Hands over to the drives, until the gate is restarted. Only a change of setup mends these."""

    name = "wiring"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        model = context.limits.robot.model
        self._terms = terms = context.support.terms
        self._names = context.limits.robot.joint_names
        self._firmware = float(model.plant.adds_gravity)
        self._joints = records(
            len(self._names),
            noticed=float,
            error=float,  # measured less predicted acceleration
            weight_pattern=float,
            torque=float,  # as the plant got it
            filtered_torque=float,
            first_torque=float,
            matched_for=float,
            proven_for=float,
            direction=float,  # of the last motion
            unmoved_for=float,
            since_turning=float,
            pressed_for=float,
            since_pressed=float,
        )
        self._joints["since_pressed"] = math.inf
        self._joints["unmoved_for"] = math.inf
        self._joints["noticed"] = [
            _NOTICED * joint.effort + 2 * joint.drive.coulomb_friction for joint in model.actuated
        ]
        residuals = context.observer.residuals
        self._find_suspect = bind(
            _find_suspect, self._joints, terms, residuals, self._firmware, floats=2
        )
        self._weight_error = bind(_weight_error, self._joints, terms)
        self._weight_wrong_for = 0.0
        self._probe: _Probe | None = None
        self._harmless_share = np.ones(len(self._names))

    def monitor(self) -> str | None:
        step = self.step
        off_its_feet = step.lowering or step.stepping  # A probe would then take a leg away.
        if self.handover or off_its_feet or not (step.commanding and step.continues):
            self._probe = None
            return self.handover
        suspect = self._find_suspect(step.run_time, step.dt)
        if self._probe:
            self._follow_probe(self._probe)
        elif suspect >= 0:
            self._probe = _Probe(suspect)
        elif step.run_time < _WEIGHT_JUDGED_FOR:
            self._judge_weight()
        return self.handover

    def amend(self, wanted: Array) -> None:
        if probe := self._probe:
            wanted[probe.joint] = self._firmware * self._terms.weight[probe.joint]

    def _error_at(self, joint: int) -> float:
        """The torque at that joint alone which best explains the error in acceleration [N m]."""
        inverse = self._terms.inverse
        weighted = inverse[joint] / inverse.diagonal()
        return float(weighted @ self._joints["error"] / (weighted @ inverse[joint]))

    def _follow_probe(self, probe: _Probe) -> None:
        torque = abs(self._joints["filtered_torque"][probe.joint])
        error = abs(self._error_at(probe.joint))
        probe.torque = max(probe.torque, torque)
        probe.error = max(probe.error, error)
        probe.age += self.step.dt
        gone = torque < _GONE * probe.torque
        probe.gone_for += self.step.dt * gone
        if probe.gone_for > _ERROR_LAG + self.step.latency:  # The error has outlasted the torque.
            self._probe = None
            self._joints["proven_for"][probe.joint] = math.inf
            return
        if error / probe.error < torque / probe.torque - _EARLY:  # A push has ended.
            self._probe = None
            return
        # A torque that a limit keeps up cannot be put to the test, and is blamed.
        if not (error < _GONE * probe.error if gone else probe.age > _LONGEST_PROBE):
            return
        self._probe = None
        self._harmless_share[probe.joint] = self._firmware
        self.handover = (
            f"wiring: {self._names[probe.joint]} moves against its torque; the sign of its torque "
            "or of its position is probably reversed"
        )

    def _judge_weight(self) -> None:
        wrong = self._weight_error() == (-1 if self._firmware else 1)
        self._weight_wrong_for = self._weight_wrong_for + self.step.dt if wrong else 0.0
        if self._weight_wrong_for > _WEIGHT_MATCHED_FOR:
            self._harmless_share[:] = 2 * self._firmware
            self.handover = (
                "wiring: nothing carries the weight; the firmware probably does not add gravity, "
                "so set plant.adds_gravity to false in the robot file"
                if self._firmware
                else "wiring: the robot gets its weight twice; the firmware probably adds gravity, "
                "so set plant.adds_gravity to true in the robot file"
            )

    def harmless_torque(self, weight: Array) -> Array:
        return self._harmless_share * weight

    def take_over(self, old: "WiringCheck") -> None:
        self._joints[:] = old._joints
        self._harmless_share[:] = old._harmless_share
        self.handover = old.handover
