"""Leaning against a lasting outside force, so that the ankles need not bear it alone.

Such a force keeps the centre of pressure p away from the centre of mass c, by

    d = p - c + c'' / omega^2.

The body is moved against only a part of d. It then stays well over its soles, and can stand when the
force ends at once. Points of the floor are complex numbers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.kinematics import Frames, frame_pose
from gems_control.dynamics.robot import GRAVITY
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record
from gems_control.kernels.small_matrices import add, rotate, triple
from gems_control.sensing.smoothing import smooth, smoothers, start_at
from gems_description.model import Array

# In frequencies of the body's pendulum. The quick estimate only notices that the force has ended.
_BANDS = (3.5, 10.0)
# In reaches of the soles, from their middle along d:
_IGNORED = 0.2  # of d, which the ankles bear alone
_LARGEST = 1.3  # of d, for which the body is as far back as it may be
_SLACK = 0.2  # by which the quick estimate must be the smaller
_GAIN = 3.0  # shift of the pressure per d; one balances it, and the rest works against the spring


class _Tables(NamedTuple):
    state: Record
    estimates: Records  # x and y of the slow one, then of the quick one
    corners: Array  # of each sole, in its link
    loads: Array
    on_ground: NDArray[np.bool_]
    centre: Array
    ground: Array
    pose: Array
    force: Array


@helper
def _soles(t: _Tables, frames: Frames, direction: complex) -> tuple[float, float]:
    """Half the extent of the loaded soles along a direction, and their height."""
    least = np.inf
    most = -np.inf
    height = np.inf
    for foot in range(t.loads.size):
        frame_pose(frames, foot, t.pose)
        for index in range(t.corners.shape[1] if t.loads[foot] * t.on_ground[foot] > 0.0 else 0):
            x, y, z = add(rotate(t.pose, triple(t.corners[foot, index], 0)), triple(t.pose, 9))
            least = min(least, x * direction.real + y * direction.imag)
            most = max(most, x * direction.real + y * direction.imag)
            height = min(height, z)
    return 0.5 * (most - least), height


@kernel
def _update(t: _Tables, frames: Frames, weight: float, dt: float) -> None:
    state = t.state
    slow = complex(t.estimates[0].value, t.estimates[1].value)
    direction = slow / max(abs(slow), 1e-9)
    reach, floor = _soles(t, frames, direction)
    height = t.centre[2] - floor
    t.force[0] = t.force[1] = 0.0
    centre = complex(t.centre[0], t.centre[1])
    state.samples = state.samples + 1 if dt > 0.0 and height > 0.0 and t.ground[2] > 0.0 else 0
    velocity = (centre - state.centre) / max(dt, 1e-9)
    acceleration = (velocity - state.velocity) / max(dt, 1e-9)
    state.centre = centre
    state.velocity = velocity
    if state.samples < 3:
        for estimate in t.estimates:
            start_at(estimate, 0.0)
        return
    moment = complex(-t.ground[4], t.ground[3]) - height * complex(t.ground[0], t.ground[1])
    offset = moment / weight + acceleration * height / GRAVITY
    for index in range(4):
        band = _BANDS[index // 2] * np.sqrt(GRAVITY / height)
        smooth(t.estimates[index], offset.imag if index % 2 else offset.real, 0.0, band, dt)
    quick = t.estimates[2].value * direction.real + t.estimates[3].value * direction.imag
    lasting = min(abs(slow), quick + _SLACK * reach, _LARGEST * reach)
    force = -_GAIN * max(lasting - _IGNORED * reach, 0.0) * weight / height * direction
    t.force[0] = force.real
    t.force[1] = force.imag


class Lean:
    """Its arguments are read at each `update`.

    Args:
        frames: Of the feet, in the world.
        corners: Of each sole, in its link.
        loads: Each foot's share of the load. With 0, or if it is not `on_ground`, it does not count.
        on_ground: Per foot.
        centre: Of mass.
        weight: Of the robot [N].

    Attributes:
        ground: Fill it with the wrench that was asked of the ground, about the centre of mass.
        force: To ask of the ground besides [N], in the world.
    """

    def __init__(
        self,
        frames: Frames,
        corners: Array,
        loads: Array,
        on_ground: NDArray[np.bool_],
        centre: Array,
        weight: float,
    ) -> None:
        self.ground = np.zeros(6)
        self.force = np.zeros(3)
        state = record(samples=int, centre=complex, velocity=complex)
        arrays = (corners, loads, on_ground, centre, self.ground, np.zeros(12), self.force)
        self.update = bind(_update, _Tables(state, smoothers(4), *arrays), frames, weight, floats=1)
        """``update(dt)`` takes the present state. A `dt` of 0 starts anew."""
