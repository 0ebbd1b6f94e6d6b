"""Finds a pose that needs more torque than a standing leg may give, before the leg gives way."""

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.hold.standing import STRENGTH
from gems_control.kernels.compiled import Record, bind, kernel
from gems_control.safety.check import Context, Monitor, Stage
from gems_control.safety.core.faults import Fault
from gems_control.safety.core.modes import Mode, Support
from gems_description.model import Array

_SINKING = 0.02  # m/s
_LOAD_LAG = 0.1  # s over which a joint's load gives its rate
_LOAD_LOOK_AHEAD = 0.4  # s; a joint at its limit can no longer stop the body from sinking


@kernel
def _overloaded(
    terms: Terms, capture: Record, peak: Array, lagging: Array, feet_down: float, dt: float
) -> int:
    """The joint of a standing leg whose torque the weight takes most of, if nearly all, or -1.

    While the body sinks on one foot, a growing load is judged ahead of time.
    """
    sinks = capture.velocity[2] < -_SINKING
    weakest = -1
    most = 0.0
    for j in range(peak.size):
        load = abs(terms.weight[j])
        if feet_down == 1.0 and sinks and lagging[j] > 0.0:
            rate = (load - lagging[j]) / (_LOAD_LAG + dt)
            lagging[j] += dt * rate
            load += _LOAD_LOOK_AHEAD * max(rate, 0.0)
        else:  # A load that jumps as a foot lifts has no rate.
            lagging[j] = load if feet_down == 1.0 else 0.0
        share = abs(terms.weight[j]) / peak[j]
        if terms.grounded[j] and load > STRENGTH * peak[j] and share >= most:
            weakest = j
            most = share
    return weakest


class OverloadMonitor(Monitor):
    name = "overload"
    stage = Stage.COMMAND

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        feet = context.feet
        peak = context.command.peak
        self._on_ground = feet.estimator.contacts.on_ground
        self._lagging = context.memory.keep(self.name, lambda: np.zeros(peak.size))
        self._overloaded = bind(
            _overloaded, self.estimate.terms, feet.capture.state, peak, self._lagging, floats=2
        )
        self._weakest = -1

    def enter(self, before: Mode) -> None:
        if before.support is Support.STEPPING:
            self._lagging[:] = 0.0

    def judge(self) -> Fault | None:
        self._weakest = self._overloaded(np.count_nonzero(self._on_ground), self.estimate.dt)
        return Fault.OVERLOAD if self._weakest >= 0 else None

    def describe(self) -> str:
        joint = self._weakest
        name = self.estimate.robot.joint_names[joint]
        foreseen = (
            abs(self.estimate.terms.weight[joint]) <= STRENGTH * self.context.command.peak[joint]
        )
        what = "sinking further on one foot would take" if foreseen else "this pose takes"
        return f"balance: {what} over {STRENGTH:.0%} of the torque that {name} may give"
