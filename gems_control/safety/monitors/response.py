"""Finds a robot that ignores its commands, as in a protective stop that nothing announces.

It stands still, and its effort state stays as it was while the command changes. Against an obstacle
the effort would follow. Only changes are compared, so a bias or an unknown payload does not count.
"""

import math

from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.observer import SLOW_GAIN
from gems_control.kernels.compiled import Records, bind, kernel, records
from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_control.safety.core.modes import Mode
from gems_control.safety.profile import AT_REST
from gems_description.model import Array

_NOTICED = 0.02  # share of peak torque by which the command must have changed
_FOLLOWED = 0.4  # share of that change under which the effort has not followed
_FORGETTING = 1.0  # 1/s at which, in motion, the present becomes what changes are counted from


@kernel
def _find_ignored(
    joints: Records,
    terms: Terms,
    sent: Array,
    effort: Array,
    ripple: Array,
    noticed: Array,
    dt: float,
) -> int:
    """A joint of a resting robot whose effort has not followed its command, or -1."""
    moving = False
    for j in range(joints.size):
        joints[j].speed += SLOW_GAIN * dt * (terms.v[j] - joints[j].speed)
        moving |= abs(joints[j].speed) > 0.2 * AT_REST + ripple[j]
    ignored = -1
    for j in range(joints.size):
        joint = joints[j]
        if not math.isfinite(effort[j]):
            continue
        now = SLOW_GAIN * dt if joint.started else 1.0
        joint.sent += now * (sent[j] - joint.sent)
        joint.effort += now * (effort[j] - joint.effort)
        then = _FORGETTING * dt * moving if joint.started else 1.0
        joint.sent_before += then * (joint.sent - joint.sent_before)
        joint.effort_before += then * (joint.effort - joint.effort_before)
        joint.started = True
        asked = joint.sent - joint.sent_before
        if not moving and abs(asked) > noticed[j]:
            ignored = j if (joint.effort - joint.effort_before) / asked < _FOLLOWED else ignored
    return ignored


class ResponseMonitor(Monitor):
    name = "response"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        estimate = context.estimate
        fields = dict.fromkeys(("speed", "sent", "effort", "sent_before", "effort_before"), float)
        self._joints = context.memory.keep(
            self.name, lambda: records(estimate.sent.size, started=bool, **fields)
        )
        # A sensor behind the gear sees nothing while the command crosses the motor's friction.
        behind = estimate.robot.model.plant.effort == "link"
        noticed = context.profile.noticed(_NOTICED, frictions=3 * behind)
        arrays = (estimate.terms, estimate.residuals.expected, estimate.effort, estimate.ripple)
        self._find_ignored = bind(_find_ignored, self._joints, *arrays, noticed, floats=1)
        self._joint = -1

    def enter(self, before: Mode) -> None:
        self._joints["started"] = False

    def judge(self) -> Fault | None:
        self._joint = self._find_ignored(self.estimate.dt)
        return Fault.IGNORED if self._joint >= 0 else None

    def describe(self) -> str:
        return (
            f"plant: the effort of {self.estimate.robot.joint_names[self._joint]} does not follow its "
            "command; the robot may have stopped itself, or have more friction than is declared"
        )
