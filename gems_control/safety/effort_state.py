"""Whether the effort state is the torque that it is taken for.

Before the first reset, that of a robot at rest should be its weight. A joint that carries too
little then shows its sign later. Its reversed effort feels like a push, and is named in its place.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gems_control.kernels.compiled import Records, bind, kernel, records
from gems_control.safety.check import Check, Context
from gems_description.model import Array

_EVERY = 0.05  # s
_AT_REST = 0.05  # rad/s
_NOTICED = 0.03  # share of peak torque, beyond friction, that a joint's weight must reach
_TELLING = 0.01  # likewise, for a torque to count toward the sign; less than the tripwire feels
_ALIKE = 2.5  # factor within which the effort state passes for the weight
_MIRRORED = 0.4  # by which one joint's ratio may differ from -1; a payload can give any other
_FELT = ("tripwire:", "contact:")


@kernel
def _compare(joints: Records, effort: Array, torque: Array) -> None:
    """Add to the sums of a least-squares fit of each effort to the torque that it should be."""
    for j in range(joints.size):
        joint = joints[j]
        if abs(torque[j]) > joint.telling and math.isfinite(effort[j]):
            joint.product += effort[j] * torque[j]
            joint.square += torque[j] ** 2


class EffortStateCheck(Check):
    """Bars the first reset, and names the setting that is probably wrong."""

    name = "effort"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        model = context.limits.robot.model
        self._actuated = model.actuated
        self._terms = terms = context.support.terms
        self._effort = effort = context.observer.effort
        self._kind = model.plant.effort
        peak = context.limits.peak_torque
        friction = np.array([joint.drive.coulomb_friction for joint in model.actuated])
        self._noticed = _NOTICED * peak + 3 * friction
        self._joints = joints = records(len(peak), telling=float, product=float, square=float)
        joints["telling"] = _TELLING * peak + 2 * friction
        expected = context.observer.residuals.expected
        self._compare_with_command = bind(_compare, joints, effort, expected)
        self._compare_with_weight = bind(_compare, joints, effort, terms.weight)
        self._due = 0.0
        self._cause: str | None = None
        self._passed = False

    @property
    def _follows_command(self) -> bool:
        """A sensor on the link's side misses what the rotor takes, which can be all of it."""
        return self.step.commanding and self._kind != "link"

    def monitor(self) -> str | None:
        step = self.step
        if self._follows_command:
            self._compare_with_command()
        else:
            self._compare_with_weight()
        # A replay runs from its first state, and is judged only while it begins at rest.
        if step.run_time or (step.running and (self._passed or not step.continues)):
            return None
        self._due -= step.dt
        if self._due <= 0:
            self._due = _EVERY
            self._cause = self._judge()
            self._passed = not self._cause
        return self._cause

    def _judge(self) -> str | None:
        terms = self._terms
        telling = (abs(terms.weight) > self._noticed) & np.isfinite(self._effort) & ~terms.grounded
        if not telling.any() or abs(terms.v).max() > _AT_REST + self.step.velocity_ripple.max():
            return None
        ratios = np.full(len(telling), np.nan)
        ratios[telling] = self._effort[telling] / terms.weight[telling]
        if (mirrored := abs(ratios + 1) < _MIRRORED).any():
            return self._reversed(mirrored, "at rest it is minus the weight")
        ratio = float(np.median(ratios[telling]))
        if 1 / _ALIKE < ratio < _ALIKE:
            return None
        if abs(ratio) < 0.02:
            advice = "if it leaves the weight out, set plant.effort to none in the robot file"
        elif self._kind == "current":
            advice = "check the drives' torque_constant in the robot file"
        else:
            advice = "if it is in amperes, set plant.effort to current in the robot file"
        if ratio <= -0.02:
            advice = f"its sign is probably reversed, which the drives' effort_sign mends; {advice}"
        return f"effort: at rest the effort state is {ratio:.2f} times the weight; {advice}"

    def explain(self, cause: str) -> str:
        """The cause for a stop or, if that is a force and an effort has always been reversed, that."""
        if not cause.startswith(_FELT):
            return cause
        product, square = self._joints["product"], self._joints["square"]
        mirrored = (abs(product + square) < _MIRRORED * square) & ~self._terms.grounded
        if not mirrored.any():
            return cause
        torque = "command" if self._follows_command else "weight"
        return self._reversed(mirrored, f"it is minus the {torque}")

    def _reversed(self, mirrored: NDArray[np.bool_], evidence: str) -> str:
        joints = [self._actuated[j] for j in np.flatnonzero(mirrored)]
        return (
            f"effort: the effort state's sign is reversed, as {evidence} at "
            f"{', '.join(joint.name for joint in joints)}; set effort_sign to "
            f"{-joints[0].drive.effort_sign:g} under 'drives' in the robot file, for these or for '*'"
        )

    def take_over(self, old: "EffortStateCheck") -> None:
        self._joints[:] = old._joints
