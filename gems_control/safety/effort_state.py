"""Before the first reset, the effort state of a robot at rest should be its weight."""

import numpy as np

from gems_control.safety.check import Check, Context

_EVERY = 0.05  # s
_AT_REST = 0.05  # rad/s
_NOTICED = 0.03  # share of peak torque, beyond friction, that a joint's weight must reach


class EffortStateCheck(Check):
    """Bars the first reset, and names the setting that is probably wrong."""

    name = "effort"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        joints = context.limits.robot.model.actuated
        self._terms = context.support.terms
        self._effort = context.observer.effort
        self._kind = context.limits.robot.model.plant.effort
        self._noticed = np.array(
            [_NOTICED * joint.effort + 3 * joint.drive.coulomb_friction for joint in joints]
        )
        self._due = 0.0
        self._cause: str | None = None

    def monitor(self) -> str | None:
        if self.step.running or self.step.run_time:
            return None
        self._due -= self.step.dt
        if self._due <= 0:
            self._due = _EVERY
            self._cause = self._judge()
        return self._cause

    def _judge(self) -> str | None:
        terms = self._terms
        telling = (abs(terms.weight) > self._noticed) & np.isfinite(self._effort) & ~terms.grounded
        if not telling.any() or abs(terms.v).max() > _AT_REST + self.step.velocity_ripple.max():
            return None
        ratio = float(np.median(self._effort[telling] / terms.weight[telling]))
        if 0.4 < ratio < 2.5:
            return None
        if ratio < -0.4:
            advice = "its sign is probably reversed"
        elif abs(ratio) < 0.02:
            advice = "if it leaves the weight out, set plant.effort to none in the robot file"
        elif self._kind == "current":
            advice = "check the drives' torque_constant in the robot file"
        else:
            advice = "if it is in amperes, set plant.effort to current in the robot file"
        return f"effort: at rest the effort state is {ratio:.2f} times the weight; {advice}"
