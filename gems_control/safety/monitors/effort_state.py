"""Whether the effort state is the torque that it is taken for.

Before the first reset, that of a robot at rest should be its weight. A joint that carries too
little then shows its sign later. Its reversed effort feels like a push, and is named in its place.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gems_control.kernels.compiled import Records, bind, kernel, records
from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_control.safety.profile import AT_REST
from gems_description.model import Array

_EVERY = 0.05  # s
_NOTICED = 0.03  # share of peak torque, beyond friction, that a joint's weight must reach
_TELLING = 0.01  # likewise, for a torque to count toward the sign; less than the tripwire feels
_ALIKE = 2.5  # factor within which the effort state passes for the weight
_MIRRORED = 0.4  # by which one joint's ratio may differ from -1; a payload can give any other


@kernel
def _compare(sums: Records, telling: Array, effort: Array, torque: Array) -> None:
    """Add to the sums of a least-squares fit of each effort to the torque that it should be."""
    for j in range(sums.size):
        if abs(torque[j]) > telling[j] and math.isfinite(effort[j]):
            sums[j].product += effort[j] * torque[j]
            sums[j].square += torque[j] ** 2


@dataclass(slots=True)
class _State:
    due: float = 0.0  # s until the next look at the weight
    cause: str = ""  # that it gave
    passed: bool = False


class EffortMonitor(Monitor):
    """Names the setting that is probably wrong."""

    name = "effort"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        estimate = context.estimate
        model = context.limits.robot.model
        self._actuated = model.actuated
        self._kind = model.plant.effort
        self._noticed = context.profile.noticed(_NOTICED, frictions=3)
        self._state = context.memory.keep(self.name, _State)
        self._sums = context.memory.keep(
            "effort sums", lambda: records(len(model.actuated), product=float, square=float)
        )
        fixed = (self._sums, context.profile.noticed(_TELLING), estimate.effort)
        self._compare_with_command = bind(_compare, *fixed, estimate.residuals.expected)
        self._compare_with_weight = bind(_compare, *fixed, estimate.terms.weight)
        self._cause = ""

    def judge(self) -> Fault | None:
        # A sensor on the link's side misses what the rotor takes, which can be all of it.
        by_command = self.context.situation.commanding and self._kind != "link"
        (self._compare_with_command if by_command else self._compare_with_weight)()
        self._cause = self._before_the_start()
        if not self._cause and self.estimate.forces.share >= 1:
            product, square = self._sums["product"], self._sums["square"]
            mirrored = (abs(product + square) < _MIRRORED * square) & ~self.estimate.terms.grounded
            torque = "command" if by_command else "weight"
            self._cause = self._reversed(mirrored, f"it is minus the {torque}")
        return Fault.EFFORT if self._cause else None

    def describe(self) -> str:
        return self._cause

    def _before_the_start(self) -> str:
        situation = self.context.situation
        state = self._state
        # A log runs from its first state, and is judged only while it begins at rest.
        over = situation.following and (state.passed or not self.estimate.continues)
        if situation.run_time or over:
            return ""
        state.due -= self.estimate.dt
        if state.due <= 0:
            state.due = _EVERY
            state.cause = self._against_the_weight()
            state.passed = not state.cause
        return state.cause

    def _against_the_weight(self) -> str:
        terms = self.estimate.terms
        effort = self.estimate.effort
        telling = (abs(terms.weight) > self._noticed) & np.isfinite(effort) & ~terms.grounded
        if not telling.any() or abs(terms.v).max() > AT_REST + self.estimate.ripple.max():
            return ""
        ratios = np.full(len(telling), np.nan)
        ratios[telling] = effort[telling] / terms.weight[telling]
        if (mirrored := abs(ratios + 1) < _MIRRORED).any():
            return self._reversed(mirrored, "at rest it is minus the weight")
        ratio = float(np.median(ratios[telling]))
        if 1 / _ALIKE < ratio < _ALIKE:
            return ""
        if abs(ratio) < 0.02:
            advice = "if it leaves the weight out, set plant.effort to none in the robot file"
        elif self._kind == "current":
            advice = "check the drives' torque_constant in the robot file"
        else:
            advice = "if it is in amperes, set plant.effort to current in the robot file"
        if ratio <= -0.02:
            advice = f"its sign is probably reversed, which the drives' effort_sign mends; {advice}"
        return f"effort: at rest the effort state is {ratio:.2f} times the weight; {advice}"

    def _reversed(self, mirrored: NDArray[np.bool_], evidence: str) -> str:
        joints = [self._actuated[j] for j in np.flatnonzero(mirrored)]
        if not joints:
            return ""
        return (
            f"effort: the effort state's sign is reversed, as {evidence} at "
            f"{', '.join(joint.name for joint in joints)}; set effort_sign to "
            f"{-joints[0].drive.effort_sign:g} under 'drives' in the robot file, for these or for '*'"
        )
