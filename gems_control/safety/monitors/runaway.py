"""Finds a joint that runs away against its torque, as one with a reversed sign does.

Such a joint's acceleration is off by what -2 tau at that joint alone would give. A push that a
joint resists passes through the same pattern, but it does not grow along with the torque.
"""

import math

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_description.model import Array

_NOTICED = 0.02  # share of peak torque that the missing torque must reach
_MISFIT = 0.25  # share of the pattern's square that the error may differ from it by
_MISFIT_GROUNDED = 0.5  # A leg that pulls its foot up leaves the model of planted feet.
_GROWTH = 1.5  # by which both the torque and the error must have grown
_MOVING = 0.15  # rad/s or m/s
_ONE_WAY = 0.04  # s without turning back. Too much delay also opposes the torque, but to and fro.
_GIVE = 0.02  # rad that a standing leg on elastic gears may sway against its torque
_PROVEN_AFTER = 0.03  # s of motion under torque with no such pattern


@helper
def _follow_direction(joint: Record, v: float, dt: float) -> None:
    joint.since_turning += dt
    if abs(v) > _MOVING and v * joint.direction <= 0.0:
        joint.since_turning = 0.0 if joint.unmoved_for < _ONE_WAY else _ONE_WAY
        joint.direction = v
    joint.unmoved_for = 0.0 if abs(v) > _MOVING else joint.unmoved_for + dt


@kernel
def _find_runaway(
    joints: Records, deviations: Records, terms: Terms, noticed: Array, give: float, dt: float
) -> int:
    """A joint whose torque acts the wrong way, or -1."""
    runs_away = False
    likeliest = -1  # In a planted leg, the neighbours of such a joint run away too.
    least_misfit = math.inf
    for j in range(joints.size):
        joint = joints[j]
        _follow_direction(joint, terms.v[j], dt)
        missing = -2.0 * deviations[j].torque
        if joint.proven_for > _PROVEN_AFTER or abs(missing) < noticed[j]:
            joint.first_torque = 0.0
            continue
        misfit = size = along = 0.0
        for i in range(joints.size):
            pattern = terms.inverse[j, i] * missing
            misfit += (deviations[i].error - pattern) ** 2 / terms.inverse[i, i]
            size += pattern**2 / terms.inverse[i, i]
            along += pattern * deviations[i].error / terms.inverse[i, i]
        if misfit / size < least_misfit:
            least_misfit = misfit / size
            likeliest = j
        moving = abs(terms.v[j]) > _MOVING
        joint.proven_for += dt if moving and along < 0.25 * size else 0.0
        away = moving and terms.v[j] * missing > 0.0 and joint.since_turning >= _ONE_WAY
        if not away or misfit > (_MISFIT_GROUNDED if terms.grounded[j] else _MISFIT) * size:
            joint.first_torque = 0.0
            continue
        error = abs(missing) * along / size
        if joint.first_torque == 0.0:
            joint.first_torque = abs(missing)
            joint.first_error = error
            joint.way = 0.0
        joint.way += abs(terms.v[j]) * dt
        grown = abs(missing) > _GROWTH * joint.first_torque and error > _GROWTH * joint.first_error
        runs_away |= grown and joint.way > give * terms.grounded[j]
    if not runs_away:
        return -1
    joints[likeliest].blamed = True
    return likeliest


def _unmoved(size: int) -> Records:
    joints = records(
        size,
        first_torque=float,  # that was missing when the pattern appeared; 0 while it is absent
        first_error=float,  # as a torque, at that time
        way=float,  # since then
        proven_for=float,
        direction=float,  # of the last motion
        unmoved_for=float,
        since_turning=float,
        blamed=bool,
    )
    joints["unmoved_for"] = _ONE_WAY
    return joints


class RunawayMonitor(Monitor):
    """It only watches. A joint that bears no torque shows no sign, so commissioning tests those."""

    name = "runaway"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        estimate = context.estimate
        noticed = context.profile.noticed(_NOTICED)
        self._joints = joints = context.memory.keep(self.name, lambda: _unmoved(noticed.size))
        give = _GIVE if estimate.feet and estimate.feet.estimator.elastic else 0.0
        self._find_runaway = bind(
            _find_runaway, joints, estimate.deviations, estimate.terms, noticed, give, floats=1
        )
        self._joint = -1

    def judge(self) -> Fault | None:
        self._joint = self._find_runaway(self.estimate.dt) if self.estimate.continues else -1
        return Fault.RUNAWAY if self._joint >= 0 else None

    def describe(self) -> str:
        return (
            f"wiring: {self.estimate.robot.joint_names[self._joint]} moves against its torque; the "
            "sign of its torque or of its position is probably reversed"
        )

    def harmless_share(self) -> Array:
        return np.where(self._joints["blamed"], self.estimate.robot.model.plant.adds_gravity, 1.0)
