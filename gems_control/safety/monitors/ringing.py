"""Finds a fast oscillation that does not die away, as too much delay or a soft gear gives."""

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, kernel, records
from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_control.safety.core.modes import Mode, Support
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
_GEAR = "its gear's elasticity or backlash (see the drive's stiffness in the robot file)"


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


def _swings(size: int) -> Records:
    joints = records(
        size,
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
    joints["pause"] = _LONGEST_PAUSE
    return joints


class RingingMonitor(Monitor):
    name = "ringing"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        estimate = context.estimate
        self._joints = context.memory.keep(self.name, lambda: _swings(estimate.ripple.size))
        longest = _LONGEST_SWING if estimate.feet else _LONGEST_HANGING_SWING
        self._count_swings = bind(
            _count_swings, self._joints, estimate.terms, estimate.ripple, longest, floats=1
        )
        self._joint = -1

    def enter(self, before: Mode) -> None:
        authority, support = self.context.situation.mode
        if authority is not before.authority:  # The hold does not answer for the controller.
            self._joints["swings"] = -2
        patient = self.context.profile.legs & (support is Support.STEPPING)
        self._joints["patience"] = _STEPPING_PATIENCE * patient

    def judge(self) -> Fault | None:
        self._joint = self._count_swings(self.estimate.dt)
        if self._joint < 0:
            return None
        return Fault.RINGING if self.context.situation.following else Fault.HOLD_RINGS

    def describe(self) -> str:
        cause = f"ringing: {self.estimate.robot.joint_names[self._joint]} oscillates"
        if self.context.situation.following:
            return f"{cause}; the mechanism's gains are probably too high for the delay, or for {_GEAR}"
        return (
            f"{cause} in the hold; the delay is probably longer than timing.plant_delay, "
            f"or the joint lighter than declared, or the gains too high for {_GEAR}"
        )
