"""Joint states made fit for control.

Isolated bad samples are replaced and counted. Continuous joints are unwrapped. Velocity is
estimated from positions where it is poor, absent or has failed. A joint cannot really jump, so a
lasting jump of its reading is taken off as the sensor's offset.
"""

import math
from typing import NamedTuple

import numpy as np

from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.sensing.channels import RIDDEN_SAMPLES, channels, despike, is_frozen
from gems_control.sensing.clock import StateClock
from gems_description.model import Array, Model

# A joint's flaws, the worst last. From POSITION_FROZEN on, the state cannot be used.
SOUND, VELOCITY_DOUBTED, VELOCITY_ABSENT, VELOCITY_WRONG, JUMPED, RECKONED = range(6)
POSITION_FROZEN, POSITION_ABSENT = range(6, 8)

_ABSURD = 1e6  # Finite, but large enough to overflow what is computed from it.
_JUMP = 0.02  # rad or m beyond what the motion explains
_STAMP_ERROR = 0.003  # s by which a reading may be older than its stamp
_VELOCITY_STEP = 0.3  # rad/s or m/s that is believed at once, beyond what this acceleration gives:
_ACCELERATION = 300.0
_AT_REST = 0.01  # rad/s or m/s
_SETTLED = 0.05  # rad/s or m/s that the velocity of a joint at rest may read
_DITHER = 20  # changes in a row, each undoing the last, that show a position's last bit to flicker
_MISSED_COUNTS = 10  # of travel that a position must fail to show
_UNSEEN = 1.0  # rad/s or m/s by which a velocity may exceed all that its position shows
_DRIFT = 0.03  # rad or m by which integrated velocity may part from position, over this time:
_DRIFT_MEMORY = 0.2  # s
_DRIVE_FILTER_LAG = 0.03  # s by which a drive's own velocity may lag
_PROBATION = 0.02  # s of sound states, after unusable ones, before they are used again
_ASSUMED_RESOLUTION = math.tau / 2**14  # of a joint that has no velocity and declares none
_COARSE = 0.02  # rad/s for one count in one period, from which velocity counts as poor
_WANTED_RIPPLE = 0.1  # rad/s that one count should add to the estimate, at most
_FILTER_AS_DELAY = 0.25  # A first-order filter also attenuates, so it harms less than a delay.
_LONGEST_SMOOTHING = 0.008  # s; more lag would cost the dampers more than the ripple does


class _Tables(NamedTuple):
    incoming: Array
    joints: Records
    positions: Records  # channels
    velocities: Records
    efforts: Records
    q: Array
    v: Array
    effort: Array


@helper
def _follow_position(joint: Record, reading: float, q: float, v: float, dt: float) -> float:
    """The position to use, from a `reading` and the last state. Sets the joint's flaw."""
    expected = q + v * dt
    position = reading - joint.offset
    if joint.wraps and abs(reading) < _ABSURD:
        position += math.tau * math.floor((expected - position) / math.tau + 0.5)
    allowed = _JUMP + 2.0 * joint.resolution + (2.0 * abs(v) + 1.0) * (dt + _STAMP_ERROR)
    allowed += min(_ACCELERATION * dt, joint.top_speed) * dt
    if abs(position - expected) <= allowed:
        joint.spikes += 0 < joint.bad_positions <= RIDDEN_SAMPLES
        joint.bad_positions = 0
        return position
    joint.bad_positions += 1
    if joint.bad_positions == RIDDEN_SAMPLES + 1 and abs(reading) < _ABSURD:
        joint.flaw = JUMPED
        joint.offset += position - expected
        joint.offset *= abs(joint.offset) > allowed  # It may have jumped back.
    elif joint.bad_positions > RIDDEN_SAMPLES:
        joint.flaw = POSITION_ABSENT
    return expected


@helper
def _velocity_is_frozen(
    joint: Record, channel: Record, reading: float, moved: float, dt: float
) -> bool:
    """Whether a noisy velocity now repeats itself, and the position tells otherwise.

    A sound one also settles on one count, when its joint rests or cruises.
    """
    repeats = is_frozen(channel, reading, dt)
    kept = 1.0 - min(dt / _DRIFT_MEMORY, 1.0) if channel.unchanged_samples else 0.0
    joint.repeated_for = kept * joint.repeated_for + dt
    joint.moved_meanwhile = kept * joint.moved_meanwhile + moved
    speed = joint.moved_meanwhile / joint.repeated_for
    count = joint.resolution or max(min(joint.finest_step, _JUMP), _ASSUMED_RESOLUTION)
    doubt = _AT_REST + 2.0 * count / joint.repeated_for
    rests = abs(speed) <= doubt and abs(reading) <= _SETTLED
    contradicted = not rests and abs(speed - reading) > doubt
    joint.velocity_frozen = repeats and (contradicted or joint.velocity_frozen)
    return bool(joint.velocity_frozen)


@helper
def _position_is_frozen(joint: Record, channel: Record, reading: float, dt: float) -> bool:
    """Whether a noisy position now repeats itself. A last bit that ceases to flicker is no fault."""
    change = reading - channel.sample
    if abs(change) > 0.0:
        joint.flickers = joint.flickers + 1 if change == -channel.change else 0
        if joint.finest_step == 0.0 or abs(change) < joint.finest_step:
            joint.finest_step = abs(change)
    return is_frozen(channel, reading, dt) and joint.flickers <= _DITHER


@helper
def _stopped_dead(joint: Record, position: Record, velocity: Record) -> bool:
    """Whether a moving joint's position has repeated itself for some counts of a live velocity's travel."""
    speed = min(abs(velocity.value), joint.recent_speed)
    counts = speed * position.unchanged_for / max(joint.resolution, _ASSUMED_RESOLUTION)
    lives = velocity.unchanged_samples == 0 and not joint.estimated
    return bool(lives and position.unchanged_for > 2.0 * _STAMP_ERROR and counts > _MISSED_COUNTS)


@helper
def _check_velocity(joint: Record, channel: Record, reading: float, moved: float, dt: float) -> int:
    """Follow a measured velocity in `channel`, and return its flaw. `moved` is the position's step."""
    fading = 1.0 - min(dt / _DRIFT_MEMORY, 1.0)
    joint.recent_speed = max(abs(joint.estimate), fading * joint.recent_speed)
    shown = max(joint.recent_speed, 2.0 * (abs(moved) + joint.resolution) / dt)
    sample = reading if abs(reading) < min(4.0 * joint.top_speed, shown + _UNSEEN) else math.nan
    joint.spikes += despike(channel, sample, _VELOCITY_STEP + _ACCELERATION * dt, 0.0, dt)
    if channel.bad_samples > RIDDEN_SAMPLES or not math.isfinite(channel.value):
        return VELOCITY_ABSENT
    allowed = _DRIFT + 2.0 * joint.resolution + (_DRIVE_FILTER_LAG + dt) * joint.recent_speed
    joint.drift = fading * joint.drift + channel.value * dt - moved
    joint.drift = min(max(joint.drift, -2.0 * allowed), 2.0 * allowed)
    # Once wrong, it must agree well before it is believed again.
    wrong = abs(joint.drift) > (0.5 if joint.drifted_samples > RIDDEN_SAMPLES else 1.0) * allowed
    joint.drifted_samples = joint.drifted_samples + 1 if wrong else 0
    frozen = _velocity_is_frozen(joint, channel, reading, moved, dt)
    return VELOCITY_WRONG if frozen or joint.drifted_samples > RIDDEN_SAMPLES else SOUND


@helper
def _start(t: _Tables, j: int) -> None:
    """Take a state that continues none."""
    joint = t.joints[j]
    position = t.incoming[0, j]
    velocity = t.incoming[1, j]
    if not abs(position) < _ABSURD:
        joint.flaw = POSITION_ABSENT
        return
    if joint.wraps:
        turns = math.floor((t.q[j] - position) / math.tau + 0.5) if joint.started else 0
        position += math.tau * turns
    measured = abs(velocity) < 4.0 * joint.top_speed and not joint.poor_velocity
    joint.started = True
    joint.offset = 0.0
    joint.drift = 0.0
    joint.bad_positions = 0
    joint.estimate = velocity if measured else 0.0
    joint.estimated = not measured
    t.velocities[j].value = velocity if measured else math.nan
    t.q[j] = position
    t.v[j] = joint.estimate


@helper
def _continue(t: _Tables, j: int, smoothing: float, dt: float) -> None:
    joint = t.joints[j]
    position = _follow_position(joint, t.incoming[0, j], t.q[j], t.v[j], dt)
    moved = position - t.q[j]
    joint.estimate += (moved - joint.estimate * dt) / (smoothing + dt)
    flaw = VELOCITY_ABSENT
    if not joint.poor_velocity:
        flaw = _check_velocity(joint, t.velocities[j], t.incoming[1, j], moved, dt)
    joint.doubted_for = joint.doubted_for - dt if flaw == SOUND else _DRIFT_MEMORY
    if flaw == SOUND and joint.had_velocity and joint.doubted_for > 0.0:
        flaw = VELOCITY_DOUBTED  # Switching to and fro would shake the joint.
    joint.estimated = flaw != SOUND
    if flaw == SOUND:
        joint.had_velocity = True
        joint.doubted_for = 0.0
    stands = t.positions[j].unchanged_for > _DRIFT_MEMORY / 10
    if flaw == VELOCITY_WRONG and stands and abs(t.incoming[1, j]) > _AT_REST:
        flaw = POSITION_FROZEN  # Of the two that disagree, it is the position that stands still.
    joint.flaw = max(joint.flaw, flaw if joint.had_velocity else SOUND)
    t.q[j] = position
    t.v[j] = joint.estimate if joint.estimated else t.velocities[j].value


@helper
def _reckon(t: _Tables, j: int, before: float, dt: float) -> None:
    """Integrate the velocity in place of a failed position, if that sensor still lives."""
    joint = t.joints[j]
    velocity = t.velocities[j]
    alive = max(velocity.bad_samples, velocity.unchanged_samples) <= RIDDEN_SAMPLES
    if joint.may_reckon and alive and joint.had_velocity:
        joint.flaw = RECKONED
        joint.drift = 0.0
        joint.drifted_samples = 0
        joint.bad_positions = min(joint.bad_positions, RIDDEN_SAMPLES)
        joint.estimate = velocity.value
        joint.estimated = False
        t.q[j] = before + velocity.value * dt
        t.v[j] = velocity.value


@kernel
def _condition(t: _Tables, smoothing: float, period: float, dt: float) -> tuple[int, int, bool]:
    """Fill the state. Returns the worst flaw, its joint, and whether any velocity is estimated."""
    worst = 0
    estimating = False
    for j in range(t.q.size):
        joint = t.joints[j]
        before = t.q[j]
        stays_frozen = joint.flaw >= RECKONED and t.incoming[0, j] == t.positions[j].sample
        stays_frozen &= abs(t.incoming[1, j]) > _AT_REST  # At rest, a sound one repeats itself too.
        joint.flaw = SOUND
        if dt > 0.0:
            _continue(t, j, smoothing, dt)
        else:
            _start(t, j)
        frozen = _position_is_frozen(joint, t.positions[j], t.incoming[0, j], dt or period)
        if joint.may_reckon:  # A leg in mid-stride cannot wait until the two have drifted apart.
            frozen |= _stopped_dead(joint, t.positions[j], t.velocities[j])
        if frozen or stays_frozen:
            joint.flaw = max(joint.flaw, POSITION_FROZEN)
        if joint.flaw >= POSITION_FROZEN and dt > 0.0:
            _reckon(t, j, before, dt)
        effort = t.efforts[j]
        sample = t.incoming[2, j] * joint.torque_per_effort
        joint.spikes += despike(effort, sample, 0.25 * joint.peak_torque, 0.0, dt or period)
        t.effort[j] = effort.value if effort.bad_samples <= RIDDEN_SAMPLES else math.nan
        estimating |= joint.estimated
        if joint.flaw > t.joints[worst].flaw:
            worst = j
    return t.joints[worst].flaw, worst, estimating


def _joint_records(model: Model) -> Records:
    joints = records(
        len(model.actuated),
        top_speed=float,
        peak_torque=float,
        resolution=float,
        torque_per_effort=float,  # NaN where the effort state says nothing about torque
        wraps=bool,
        poor_velocity=bool,
        may_reckon=bool,
        started=bool,
        had_velocity=bool,
        estimated=bool,
        estimate=float,
        recent_speed=float,
        drift=float,
        doubted_for=float,  # s until a velocity that had failed is believed again
        drifted_samples=int,
        repeated_for=float,  # s since the velocity changed, fading as `drift` does
        moved_meanwhile=float,
        velocity_frozen=bool,
        flickers=int,
        finest_step=float,  # of the position so far, which stands in for an undeclared count
        offset=float,
        bad_positions=int,
        spikes=int,
        flaw=int,
    )
    plant = model.plant
    for row, joint in zip(joints, model.actuated, strict=True):
        resolution = joint.drive.encoder_resolution
        by_kind = {"current": joint.drive.torque_constant or math.nan, "none": math.nan}
        row["top_speed"] = joint.speed
        row["peak_torque"] = joint.effort
        row["resolution"] = resolution
        row["torque_per_effort"] = joint.drive.effort_sign * by_kind.get(plant.effort, 1.0)
        row["wraps"] = joint.kind == "continuous"
        row["poor_velocity"] = not plant.velocity or resolution * plant.rate > _COARSE
    return joints


class JointSensors:
    """Conditions one stream of joint states. Arrays follow the model's actuated joints.

    Args:
        model: The robot.
        reckon: Keep a state usable when a position fails, by integrating that joint's velocity,
            and when its stamp stands, by counting periods. It is for a robot that would fall without control.

    Attributes:
        incoming: Rows of position, velocity and effort as they were published; NaN where absent.
            Fill them, then call `accept`.
        q: Positions [rad or m] of the last usable state.
        v: Its velocities [rad/s or m/s].
        effort: Its measured torques [N m or N], and NaN where there is none.
        dt: Time since the state before it [s], or 0 if it does not continue that one.
        repeats: How often in a row the same stamp has come again.
        velocity_lag: By how much estimated velocities lag [s]; 0 while all are measured.
        memory: The arrays that carry it from one state to the next, by name.
    """

    def __init__(self, model: Model, *, reckon: bool = False) -> None:
        size = len(model.actuated)
        self._names = [joint.name for joint in model.actuated]
        self._joints = _joint_records(model)
        self._joints["may_reckon"] = self._reckon = reckon
        self._positions = channels(size)
        self.clock = StateClock(model.plant.period)
        self.incoming = np.zeros((3, size))
        self.q = np.zeros(size)
        self.v = np.zeros(size)
        self.effort = np.full(size, np.nan)
        self.dt = 0.0
        self.repeats = 0
        self.velocity_lag = 0.0
        self._unusable = ""
        self._probation = 0.0
        declared = self._joints["resolution"]
        self._resolution = np.where(declared > 0, declared, _ASSUMED_RESOLUTION)
        needed = float(self._resolution.max()) / _WANTED_RIPPLE - model.plant.period
        self._smoothing = min(max(needed, 0.0), _LONGEST_SMOOTHING)
        tables = _Tables(
            incoming=self.incoming,
            joints=self._joints,
            positions=self._positions,
            velocities=channels(size),
            efforts=channels(size),
            q=self.q,
            v=self.v,
            effort=self.effort,
        )
        self.memory = {f"sensors {name}": array for name, array in tables._asdict().items()}
        self.memory["clock"] = self.clock.memory
        self._condition = bind(_condition, tables, self._smoothing, floats=2)

    @property
    def stamp(self) -> int | None:
        """Of the last state [ns]."""
        return self.clock.stamp

    @property
    def spikes(self) -> int:
        """How many isolated bad samples have been ridden through."""
        return int(self._joints["spikes"].sum())

    @property
    def velocity_ripple(self) -> Array:
        """What one encoder count adds to each estimated velocity [rad/s]; 0 for a measured one."""
        return self._joints["estimated"] * self._resolution / (self._smoothing + self.clock.period)

    @property
    def velocity_delay(self) -> float:
        """The pure delay [s] that would cost a damper as much stability as `velocity_lag` does."""
        filtered = self._smoothing if self.velocity_lag else 0.0
        return self.velocity_lag - (1 - _FILTER_AS_DELAY) * filtered

    def offset_joint(self) -> str | None:
        """A joint whose reading has jumped, and has not jumped back."""
        offsets = abs(self._joints["offset"])
        return self._names[int(offsets.argmax())] if offsets.any() else None

    def believe_readings(self) -> None:
        """Drop the offsets of jumps, so that `q` is what the sensors say."""
        self.q += self._joints["offset"]
        self._joints["offset"] = 0.0

    def accept(self, stamp: int, timeout: float) -> tuple[bool, str | None]:
        """Take the incoming state.

        Args:
            stamp: Its time [ns].
            timeout: The longest gap [s] across which it still continues the last state.

        Returns:
            Whether it is new and usable, and the cause for a stop if it gives one.
        """
        clock = self.clock
        if stamp != clock.stamp:
            self.repeats = 0
            dt, fault = clock.advance(stamp, timeout)
        else:
            self.repeats += 1
            renewed = (self.incoming[0] != self._positions["sample"]).any()
            if not (self._reckon and renewed and self.repeats > RIDDEN_SAMPLES):
                return False, None
            dt = clock.period
            fault = "its stamp stands still"
        afresh = self._probation == _PROBATION
        flaw, joint, estimating = self._condition(clock.period, 0.0 if afresh else dt)
        self.velocity_lag = self._smoothing + clock.period / 2 if estimating else 0.0
        if flaw:
            fault = self._describe(flaw, joint)
        if flaw >= POSITION_FROZEN:
            self._unusable = f"joint state: {fault}"
            self._probation = _PROBATION
            return False, self._unusable
        if self._probation > 0:
            self._probation -= clock.period
            if self._probation > 0:
                return False, self._unusable
            dt = 0.0
        self.dt = dt
        return True, fault and f"joint state: {fault}"

    def _describe(self, flaw: int, joint: int) -> str:
        name = self._names[joint]
        position, velocity, _ = self.incoming[:, joint]
        if flaw == VELOCITY_ABSENT and abs(velocity) < self._joints["top_speed"][joint]:
            flaw = VELOCITY_WRONG
        return {
            VELOCITY_DOUBTED: f"the velocity of {name} has only just come back",
            VELOCITY_ABSENT: f"{name} has the non-finite or absurd velocity {velocity}",
            VELOCITY_WRONG: f"the velocity of {name} does not match its position",
            JUMPED: f"{name} jumped",
            RECKONED: f"the position of {name} is frozen or not finite",
            POSITION_FROZEN: f"the position of {name} is frozen",
            POSITION_ABSENT: f"{name} has the non-finite or absurd position {position}",
        }[flaw]
