"""The ringing check: finds a fast oscillation that does not die away, as too much delay gives."""

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, kernel, records
from gems_control.safety.check import Check, Context
from gems_control.safety.feet import Feet
from gems_description.feet import leg_joints
from gems_description.model import Array

_SWING = 0.3  # rad/s or m/s that a swing must reach, beyond its encoder's ripple
_LONGEST_SWING = 0.06  # s for half a cycle; a mechanism's own modes are slower
_LONGEST_HANGING_SWING = 0.1  # s; only the hold is judged there, and it has no such modes
_SUSTAINED = 0.9  # of the swing a cycle before
_SWINGS = 3
# A sole that lands on an edge rattles until it is lifted. So a stepping leg's ringing counts only
# once it has come back in every stride for a while.
_STEPPING_PATIENCE = 3.0  # s
_LONGEST_PAUSE = 1.2  # s


@kernel
def _count_swings(joints: Records, terms: Terms, ripple: Array, longest: float, dt: float) -> int:
    """The first joint that has swung to and fro often enough, or -1."""
    ringing = -1
    for j in range(joints.size):
        joint = joints[j]
        speed = abs(terms.v[j])
        joint.duration += dt
        if joint.duration > longest:
            joint.swings = 0
            joint.last_peak = 0.0
            joint.peak_before = 0.0
        if speed > _SWING + 3.0 * ripple[j] and terms.v[j] * joint.direction <= 0.0:
            quick = joint.duration <= longest
            sustained = joint.peak > _SUSTAINED * joint.peak_before
            joint.swings = joint.swings + 1 if quick and sustained else 0
            joint.peak_before = joint.last_peak
            joint.last_peak = joint.peak
            joint.peak = 0.0
            joint.duration = 0.0
            joint.direction = terms.v[j]
        joint.peak = max(joint.peak, speed)
        joint.pause = 0.0 if joint.swings > _SWINGS else joint.pause + dt
        joint.persisted = joint.persisted + dt if joint.pause < _LONGEST_PAUSE else 0.0
        if joint.swings > _SWINGS and joint.persisted >= joint.patience:
            ringing = j
    return ringing


class RingingCheck(Check):
    """A hold that rings hands over to the drives, until limits change. A standing robot stops."""

    name = "ringing"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._names = context.limits.robot.joint_names
        self._standing = isinstance(context.support, Feet)
        self._joints = records(
            len(self._names),
            direction=float,
            duration=float,  # of the present swing
            peak=float,
            last_peak=float,
            peak_before=float,
            swings=int,
            pause=float,  # since it last rang
            persisted=float,  # since it began to
            patience=float,
        )
        self._joints["pause"] = _LONGEST_PAUSE
        self._legs = leg_joints(context.limits.robot.model) if self._standing else None
        self._count_swings = bind(
            _count_swings, self._joints, context.support.terms, self.step.velocity_ripple, floats=2
        )
        self._was_running = False
        self._was_stepping = False

    def monitor(self) -> str | None:
        step = self.step
        judged = step.commanding and not step.lowering and (self._standing or not step.running)
        judged &= step.running or not step.stepping  # The drives' hold cannot finish a step.
        if self.handover or not judged:
            return self.handover
        if step.running != self._was_running:  # The hold does not answer for the controller.
            self._was_running = step.running
            self._joints["swings"] = -2
        if self._legs is not None and step.stepping != self._was_stepping:
            self._was_stepping = step.stepping
            self._joints["patience"][self._legs] = _STEPPING_PATIENCE if step.stepping else 0.0
        longest = _LONGEST_SWING if self._standing else _LONGEST_HANGING_SWING
        if (joint := self._count_swings(longest, step.dt)) < 0:
            return None
        cause = f"ringing: {self._names[joint]} oscillates"
        if step.running:
            return f"{cause}; the mechanism's gains are probably too high for the delay"
        self.handover = (
            f"{cause} in the hold; the delay is probably longer than timing.plant_delay, "
            "or the joint lighter than declared"
        )
        return self.handover
