"""A robot on the test stand: it follows the tracking mechanism, through its gate as that is set."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.identification.record import Record
from gems_control.identification.tap import Tap
from gems_control.identification.tracking import PATH
from gems_control.reporting.progress import Progress
from gems_control.scripting import BlockedError, Session
from gems_control.vmc import JointTrajectory
from gems_description.errors import GemsError
from gems_description.model import Array, Joint

TRAVEL = 0.02  # rad that a nudge moves a joint; far more than backlash, or a gear's twist
_DRIFT = 0.1  # rad or m; more than a spring gives to an error in the masses
_LOOSE = 0.003  # rad/s from which a joint has broken away
_SMOOTHING = 20.0  # Hz
_LEAD = 0.25  # rad by which the spring's other end may go ahead; under the tracker's tolerance
_SPEED = 0.1  # rad/s of that end
_SLIDING_SCALE = 0.25  # m that stand for a radian
_RUN_UP = 0.8  # s to that speed, so that little friction is overcome slowly too
_REST = 0.3  # s


class DriftError(GemsError):
    """Joints that were to rest have left their `pose`. The `drift` of the others is zero."""

    def __init__(self, names: list[str], pose: Array, drift: Array) -> None:
        worst = int(abs(drift).argmax())
        super().__init__(f"{names[worst]} moved by {drift[worst]:.2g} unasked")
        self.pose = pose
        self.drift = drift


class Nudge(NamedTuple):
    """What a joint did when its torque grew, first one way and then the other.

    Attributes:
        sign: 1 if it followed its torque, -1 if it went against it, and 0 if it did not move.
        holding: The mean of the two torques at which it came loose [N m], so without friction.
        breakaway: Half their difference, which is its friction at rest or a little more.
        weight: What the model needs to hold it, where it came loose. On an upright trunk that
            changes much with a degree.
    """

    sign: int
    holding: float = math.nan
    breakaway: float = math.nan
    weight: float = math.nan


def follow(session: Session, motion: JointTrajectory, what: str) -> None:
    """Run a motion to its end, with a progress bar."""
    q, v, a = motion.points.swapaxes(0, 1)
    session.follow_joints(PATH, motion.names, motion.times, q, v, accelerations=a, wait=False)
    with Progress(what, motion.duration) as progress:
        shown = 0.0
        for elapsed in session.ticks(motion.duration, 4):
            progress.advance(elapsed - shown)
            shown = elapsed
    _arrive(session, dict(zip(motion.names, q[-1], strict=True)))


def _arrive(session: Session, end: dict[str, float]) -> None:
    try:
        session.wait(PATH)
    except BlockedError:  # Friction may keep a joint short of the end, which does no harm.
        setpoints = dict(zip(session.joints(), session.setpoint(PATH), strict=True))
        if not np.allclose([setpoints[name] for name in end], list(end.values()), atol=1e-3):
            raise


def require_rest(session: Session, pose: Array, but: int | None = None) -> None:
    """Raise `DriftError` if a joint, `but` one, has left the `pose`."""
    drift = session.backend.joint_state()[0] - pose
    drift[(abs(drift) < _DRIFT) | (np.arange(len(drift)) == but)] = 0.0
    if drift.any():
        raise DriftError(list(session.joints()), pose, drift)


def nudge(session: Session, tap: Tap, index: int) -> Nudge:
    """Move one joint a little and back. A reversed one is left where that was seen."""
    robot = session.backend.mechanism.robot
    joint = robot.model.actuated[index]
    low, high = joint.soft
    scale = min(_SLIDING_SCALE if joint.kind == "prismatic" else 1.0, high - low)
    home = float(np.clip(session.setpoint(PATH)[index], low, high))
    first_way = 1 if high - home > home - low else -1  # Where there is room.
    torques: list[float] = []
    weights: list[float] = []
    for way in (first_way, -first_way):
        first = len(tap.states)
        moved = _pull(session, joint, index, way, scale)
        if moved < 0 or (not moved and not torques):
            return Nudge(moved)
        session.cancel(PATH)
        session.sleep(_REST)
        record = Record(robot, tap, first)
        signals = np.column_stack([record.v[:, index], record.asked()[:, index]])
        speed, torque = record.filtered(signals, _SMOOTHING).T
        fastest = int((way * speed).argmax())
        still = np.flatnonzero(way * speed[:fastest] < _LOOSE * scale)
        loose = still[-1] if still.size else 0
        torques.append(torque[loose] if moved else math.nan)
        weights.append(record.weight[loose, index])
    session.move_joints(PATH, {joint.name: home}, wait=False)
    _arrive(session, {joint.name: home})
    breakaway = first_way * (torques[0] - torques[1]) / 2
    return Nudge(1, sum(torques) / 2, breakaway, sum(weights) / 2)


def _pull(session: Session, joint: Joint, index: int, way: int, scale: float) -> int:
    """Draw the joint's spring along until the joint moves. Returns a `Nudge.sign`."""
    low, high = joint.soft
    pose = session.backend.joint_state()[0].copy()
    start = float(pose[index])
    here = float(np.clip(session.setpoint(PATH)[index], low, high))
    end = float(np.clip(start + way * _LEAD * scale, low, high))
    speed = min(_SPEED * scale, joint.speed / 4)
    ramp = min(_RUN_UP, abs(end - here) / speed / 2)
    if way * (end - here) <= 0:
        return 0
    duration = abs(end - here) / speed + ramp
    run_up = way * speed * ramp / 2
    times = [0.0, ramp, duration - ramp, duration]
    positions: Array = np.array([[here], [here + run_up], [end - run_up], [end]])
    rates = way * speed * np.array([[0], [1], [1], [0]])
    session.follow_joints(
        PATH, [joint.name], times, positions, rates, accelerations=0 * rates, wait=False
    )
    for _ in session.ticks(duration + _REST):
        require_rest(session, pose, but=index)
        moved = way * (session.joints()[joint.name].position - start)
        if abs(moved) > TRAVEL * scale:
            return int(math.copysign(1, moved))
    return 0
