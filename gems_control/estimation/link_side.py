"""The state of the legs' links, which encoders on the motors give only below the gears' resonance.

Above it, the IMU tells how the root moves, and each foot is taken to move as it was meant to. For a
rigid leg on firm ground that is exact, so the filter costs it no lag.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.coupling import Coupling, Indices
from gems_control.dynamics.elasticity import limb_frequency, rigid_band
from gems_control.dynamics.kinematics import Frames, Kinematics, frame_pose, twist
from gems_control.estimation.observer import median_of_three
from gems_control.kernels.compiled import Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import add, cross, invert_positive, scale, triple
from gems_control.sensing.smoothing import smooth, smoothers, start_at
from gems_description.feet import feet_of, leg_joints
from gems_description.model import Array

_STRAIGHT = 0.02  # m/rad; a joint that lengthens its leg by less says nothing of the root's height
_FADING = 0.2  # of the band: the rate at which a resonance with 5 % damping dies away
# On legs that are not declared elastic, a joint that strays faster means that its foot does move.
_FASTEST_RATTLE = 1.0  # rad/s
_JUMP = 0.05  # m of the root's position, which only a change of the world explains


class _State(NamedTuple):
    measured_q: Array
    measured_v: Array
    q: Array
    v: Array
    meant: Array
    rattle: Array
    seen: NDArray[np.bool_]  # per foot, whether its leg is filtered
    legs: Indices
    positions: Records  # of the root's three axes, then of the legs
    rates: Records
    strays: Records  # of each measured rate from the expected one; the last two
    surprise: Array  # change of the root's twist that was not meant
    change: Array  # expected, of each joint's rate
    filtered: NDArray[np.bool_]
    pose: Array
    jacobian: Array
    normal: Array
    inverse: Array


@helper
def _keep_foot_still(s: _State, frames: Frames, coupling: Coupling, foot: int) -> None:
    """Add the joints' rates that make up for the root's `surprise`, by damped least squares."""
    frame_pose(frames, foot, s.pose)
    ankle = triple(s.pose, 9)
    for axis in range(6):
        for j in s.legs:
            s.jacobian[axis, j] = 0.0
    for rate in frames.chain[foot]:
        if rate < 0:
            break
        linear, angular = twist(frames, foot, rate)
        for k in range(coupling.source.shape[1]):
            j = coupling.source[rate, k]
            s.filtered[j] |= coupling.gain[rate, k] != 0.0
            for axis, value in enumerate(add(linear, cross(angular, ankle)) + angular):
                s.jacobian[axis, j] += coupling.gain[rate, k] * value
    for a in range(6):
        for b in range(6):
            s.normal[a, b] = _STRAIGHT**2 * (a == b)
            for j in s.legs:
                s.normal[a, b] += s.jacobian[a, j] * s.jacobian[b, j]
    invert_positive(s.normal, s.inverse)
    turned = triple(s.surprise, 3)
    for b, dragged in enumerate(add(triple(s.surprise, 0), cross(turned, ankle)) + turned):
        for a in range(6):
            for j in s.legs:
                s.change[j] -= s.jacobian[a, j] * s.inverse[a, b] * dragged


@helper
def _follow_root(s: _State, band: float, dt: float) -> None:
    """Its position comes from the legs too."""
    vector = triple(s.q, 3)
    local = triple(s.v, 0)
    twice = scale(2.0, cross(vector, local))
    velocity = add(add(local, scale(s.q[6], twice)), cross(vector, twice))
    for axis in range(3):
        if dt == 0.0 or not abs(s.q[axis] - s.positions[axis].value) < _JUMP:
            start_at(s.positions[axis], s.q[axis])
        s.q[axis] = smooth(s.positions[axis], s.q[axis], dt * velocity[axis], band, dt)


@kernel
def _update(
    s: _State, frames: Frames, coupling: Coupling, band: float, fastest: float, dt: float
) -> None:
    s.rattle[0] *= max(1.0 - _FADING * band * dt, 0.0)
    for axis in range(6):
        s.surprise[axis] = s.measured_v[axis] - s.v[axis] - dt * s.meant[axis]
    for i in range(s.q.size):
        s.q[i] = s.measured_q[i]
    for i in range(s.v.size):
        s.v[i] = s.measured_v[i]
    for j in s.legs:
        s.change[j] = dt * s.meant[6 + j]
        s.filtered[j] = False
    for foot in range(s.seen.size):
        if s.seen[foot]:
            _keep_foot_still(s, frames, coupling, foot)
    _follow_root(s, band, dt)
    for i, j in enumerate(s.legs):
        position = s.positions[3 + i]
        if dt > 0.0 and s.filtered[j]:
            apart = median_of_three(s.strays, i, s.v[6 + j] - s.rates[i].value - s.change[j])
            excess = apart - min(max(apart, -fastest), fastest)
            s.change[j] += excess
            s.strays[i].last -= excess
            s.strays[i].before_last -= excess
            s.v[6 + j] = smooth(s.rates[i], s.v[6 + j], s.change[j], band, dt)
            s.rattle[0] = max(s.rattle[0], abs(s.v[6 + j] - s.measured_v[6 + j]))
            s.q[7 + j] = smooth(position, s.q[7 + j], dt * s.v[6 + j], band, dt)
        else:
            start_at(s.rates[i], s.v[6 + j])
            start_at(position, s.q[7 + j])
            s.strays[i].last = s.strays[i].before_last = 0.0


class LinkSide:
    """Its arguments are read at each `update`.

    Args:
        kinematics: Of the robot with a fixed root, at the encoders' positions.
        q: The floating robot's positions, by the encoders.
        v: Its velocities, likewise.
        seen: Per foot, whether its motion is known well enough to filter its leg.

    Attributes:
        elastic: Whether the legs are declared to be.
        q: The positions of the links.
        v: Their velocities.
        meant: The acceleration of each degree of freedom that the last torque was to give.
        rattle: How fast a motor has lately moved against its link [rad/s], as an array of one.
    """

    def __init__(self, kinematics: Kinematics, q: Array, v: Array, seen: NDArray[np.bool_]) -> None:
        model = kinematics.robot.model
        legs = np.flatnonzero(leg_joints(model))
        size = kinematics.robot.nv
        self.elastic = math.isfinite(limb_frequency(kinematics.robot, leg_joints(model)))
        self.q = q.copy()
        self.v = v.copy()
        self.meant = np.zeros_like(self.v)
        self.rattle = np.zeros(1)
        state = _State(
            measured_q=q,
            measured_v=v,
            q=self.q,
            v=self.v,
            meant=self.meant,
            rattle=self.rattle,
            seen=seen,
            legs=legs,
            positions=smoothers(3 + len(legs)),
            rates=smoothers(len(legs)),
            strays=records(len(legs), last=float, before_last=float),
            surprise=np.zeros(6),
            change=np.zeros(size),
            filtered=np.zeros(size, dtype=bool),
            pose=np.zeros(12),
            jacobian=np.zeros((6, size)),
            normal=np.zeros((6, 6)),
            inverse=np.zeros((6, 6)),
        )
        self.memory = {
            "link positions": state.positions,
            "link rates": state.rates,
            "links": self.v,
        }
        self.memory |= {"rattle": self.rattle, "link strays": state.strays}
        links = [foot.link for foot in feet_of(model)]
        frames = kinematics.frames(links, [True] * len(links))
        bounds = rigid_band(model), math.inf if self.elastic else _FASTEST_RATTLE
        self.update = bind(_update, state, frames, kinematics.coupling, *bounds, floats=1)
        """``update(dt)`` takes the present state. A `dt` of 0 starts anew."""
