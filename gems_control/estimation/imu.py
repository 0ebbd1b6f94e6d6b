"""An IMU's readings, with spikes removed, and checked against each other."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record
from gems_control.kernels.small_matrices import (
    ZERO,
    Triple,
    add,
    logarithm,
    norm,
    rotate,
    scale,
    store,
    triple,
    turn,
    unrotate,
)
from gems_control.sensing.channels import channels, despike, is_frozen
from gems_description.model import Array

SOUND, ABSENT, NO_ORIENTATION, FROZEN, INCONSISTENT = range(5)
FAULTS = {
    ABSENT: "the IMU has given no usable reading",
    NO_ORIENTATION: "the IMU gives no orientation; put a filter such as imu_filter_madgwick before it",
    FROZEN: "the IMU is frozen",
    INCONSISTENT: "the IMU's orientation does not match its gyro",
}

_PATIENCE = 0.025  # s for which a bad reading is ridden through; slow sensors repeat theirs
_GYRO_STEP = 0.2  # rad/s that are believed at once
_FORCE_STEP = 5.0  # m/s^2, likewise
_MISMATCH = 0.01  # rad by which orientation and integrated gyro may part, over this time:
_MISMATCH_MEMORY = 0.2  # s
_ORIENTATION_LAG = 0.015  # s by which the orientation may be older than the gyro


class ImuState(NamedTuple):
    """What `ImuFilter` gives. Vectors are in the IMU's axes."""

    rotation: Array  # IMU to its own world, column by column
    angular_velocity: Array  # rad/s
    specific_force: Array  # m/s^2


@helper
def _rotation_vector(quaternion: Array) -> Triple:
    axis = triple(quaternion, 0)
    size = norm(axis)
    return scale(2.0 * math.atan2(size, quaternion[3]) / max(size, 1e-300), axis)


@helper
def _take_orientation(state: ImuState, sensed: Triple) -> None:
    store(state.rotation, 0, turn(sensed, (1.0, 0.0, 0.0)))
    store(state.rotation, 3, turn(sensed, (0.0, 1.0, 0.0)))
    store(state.rotation, 6, turn(sensed, (0.0, 0.0, 1.0)))


@helper
def _follow_orientation(state: ImuState, memory: Record, quaternion: Array, dt: float) -> int:
    """Take the orientation if the gyro explains it, else integrate the gyro. Returns the flaw."""
    size = math.sqrt(norm(triple(quaternion, 0)) ** 2 + quaternion[3] ** 2)
    usable = abs(size - 1.0) < 0.05
    flaw = NO_ORIENTATION if size == 0.0 else INCONSISTENT if usable else ABSENT
    sensed = _rotation_vector(quaternion)
    if not memory.started:
        if usable:
            _take_orientation(state, sensed)
            memory.started = True
        return SOUND if usable else flaw
    turning = triple(state.angular_velocity, 0)
    step = scale(dt, rotate(state.rotation, turning))
    for start in (0, 3, 6):
        store(state.rotation, start, turn(step, triple(state.rotation, start)))
    innovation = logarithm(
        unrotate(state.rotation, turn(sensed, (1.0, 0.0, 0.0))),
        unrotate(state.rotation, turn(sensed, (0.0, 1.0, 0.0))),
        unrotate(state.rotation, turn(sensed, (0.0, 0.0, 1.0))),
    )
    fading = 1.0 - min(dt / _MISMATCH_MEMORY, 1.0)
    # The speed that both agree on, so that a gyro's own error buys it no allowance.
    memory.recent_speed = max(
        min(norm(turning), norm(add(innovation, scale(dt, turning))) / _ORIENTATION_LAG)
        if usable
        else 0.0,
        fading * memory.recent_speed,
    )
    allowed = _MISMATCH + _ORIENTATION_LAG * memory.recent_speed
    mismatch = add(scale(fading, triple(memory.mismatch, 0)), innovation)
    if usable and norm(mismatch) <= allowed:
        memory.spikes += memory.doubted_for > 0.0
        memory.doubted_for = 0.0
        store(memory.mismatch, 0, mismatch)
        _take_orientation(state, sensed)
        return SOUND
    # A spike stays the same size, or ends. With a wrong gyro the mismatch grows.
    growing = memory.doubted_for > 0.0 and norm(mismatch) > memory.first_mismatch + _MISMATCH
    if memory.doubted_for == 0.0:
        memory.first_mismatch = norm(mismatch)
    memory.doubted_for += dt
    if memory.doubted_for <= max(_PATIENCE, 1.5 * dt) and not (growing and usable):
        return SOUND
    memory.started = False
    memory.doubted_for = 0.0
    store(memory.mismatch, 0, ZERO)
    return flaw


@kernel
def _condition(state: ImuState, memory: Record, axes: Records, reading: Array, dt: float) -> int:
    flaw = SOUND
    frozen = True
    for axis in range(6):
        channel = axes[axis]
        sample = reading[4 + axis] if abs(reading[4 + axis]) < 1e4 else math.nan
        # A knock rebounds. To believe it and drop the rebound would leave a step of velocity.
        step = _GYRO_STEP if axis < 3 else _FORCE_STEP + min(abs(channel.change), _FORCE_STEP)
        memory.spikes += despike(channel, sample, step, _PATIENCE, dt)
        frozen &= is_frozen(channel, sample, dt) or axis >= 3
        lost = channel.bad_samples > 1 and channel.bad_samples * dt > _PATIENCE
        if lost or not math.isfinite(channel.value):
            flaw = ABSENT
        elif axis < 3:
            state.angular_velocity[axis] = channel.value
        else:
            state.specific_force[axis - 3] = channel.value
    if flaw == ABSENT:
        memory.started = False
        return flaw
    flaw = _follow_orientation(state, memory, reading, dt)
    return FROZEN if frozen else flaw


class ImuFilter:
    """Conditions the ten numbers of an IMU: x-y-z-w orientation, angular velocity, specific force.

    A quaternion of zeros stands for an IMU that says it has no orientation.
    """

    def __init__(self, reading: Array) -> None:
        self.state = ImuState(np.eye(3).ravel(), np.zeros(3), np.zeros(3))
        self._memory = record(
            started=bool,
            mismatch=(float, 3),
            first_mismatch=float,
            doubted_for=float,
            recent_speed=float,
            spikes=int,
        )
        axes = channels(6)
        self.memory = {"imu": self._memory, "imu axes": axes, "imu rotation": self.state.rotation}
        self.update = bind(_condition, self.state, self._memory, axes, reading, floats=1)
        """``update(dt)`` takes the present reading, and returns `SOUND` or a key of `FAULTS`."""

    @property
    def spikes(self) -> int:
        """How many isolated bad samples have been ridden through."""
        return int(self._memory["spikes"])
