"""Finds a robot that moves as if it got its weight twice, or not at all."""

import math

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, kernel
from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_description.model import Array

_NOTICED = 0.02  # share of peak torque that some joint's weight must reach
_MISFIT = 0.15  # share of the pattern's square that the error may differ from it by
_JUDGED_FOR = 2.0  # s of running, after which the setting has proved right


@kernel
def _weight_error(joints: Records, terms: Terms, noticed: Array) -> int:
    """1 if the robot moves as if it got its weight once too often, -1 once too seldom, else 0."""
    error = size = along = 0.0
    heavy = False
    for j in range(joints.size):
        joint = joints[j]
        error += joint.error**2 / terms.inverse[j, j]
        size += joint.weight**2 / terms.inverse[j, j]
        along += joint.error * joint.weight / terms.inverse[j, j]
        heavy |= abs(terms.weight[j]) > noticed[j]
    matches = heavy and error - 2.0 * abs(along) + size < _MISFIT * size
    return int(math.copysign(1.0, along)) if matches else 0


class WeightMonitor(Monitor):
    name = "weight"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        estimate = context.estimate
        self._firmware = estimate.robot.model.plant.adds_gravity
        noticed = context.profile.noticed(_NOTICED)
        self._weight_error = bind(_weight_error, estimate.deviations, estimate.terms, noticed)

    def judge(self) -> Fault | None:
        if self.context.situation.run_time > _JUDGED_FOR or not self.estimate.continues:
            return None
        return Fault.WEIGHT if self._weight_error() == (-1 if self._firmware else 1) else None

    def describe(self) -> str:
        if self._firmware:
            return (
                "wiring: nothing carries the weight; the firmware probably does not add gravity, "
                "so set plant.adds_gravity to false in the robot file"
            )
        return (
            "wiring: the robot gets its weight twice; the firmware probably adds gravity, "
            "so set plant.adds_gravity to true in the robot file"
        )

    def harmless_share(self) -> float:
        return 2.0 * self._firmware
