"""Each gear's stiffness, from how a robot with known masses and rotors answers a tremor.

A gear of stiffness k carries the torque s = k (motor - link). So the two sides' accelerations
differ by s'' / k. An encoder gives one of them. The other follows from the torques on that side:
for the rotor J a = motor torque - friction - s, and for the links M a = s. Which side the encoders
are on is not declared, so both are tried.
"""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.identification.efforts import without_drives
from gems_control.identification.record import Record
from gems_control.identification.shaking import LOWEST, highest_frequency
from gems_control.identification.wiring import is_sliding
from gems_description.model import Array

_POSE_EVERY = 0.05  # s
_LEAST_SLIDING = 1.0  # s
_EXPLAINED = 0.7  # share of what a rigid gear leaves unexplained, which the twist must explain
_PRELOAD = 2.0  # of the tremor's RMS torque, which the weight must be to keep the teeth together


class Gear(NamedTuple):
    """A `stiffness` [N m/rad] and its `resonance` [Hz], or NaN for both and the `reason`.

    The resonance is that of the rotor against the links, with the other joints free.
    """

    stiffness: float = math.nan
    resonance: float = math.nan
    reason: str = ""


def fit_gears(record: Record, robot: Robot, motor: Array) -> list[Gear]:
    """For a shaken `robot`, whose motors gave the torque `motor` [N m]."""
    highest = highest_frequency(robot)

    def band(signal: Array) -> Array:
        return record.filtered(signal, highest, min(2 * LOWEST, highest / 2))

    drives = [joint.drive for joint in robot.model.actuated]
    rotors = np.array([drive.reflected_inertia for drive in drives])
    stride = max(round(_POSE_EVERY / record.period), 1)
    bare = without_drives(robot)
    inertias = np.array([bare.mass_matrix(q) for q in record.q[::stride]])
    mobilities = np.linalg.inv(inertias)

    def times(matrices: Array, signal: Array) -> Array:
        blocks = (signal[i * stride : (i + 1) * stride] @ m for i, m in enumerate(matrices))
        return np.concatenate(list(blocks))

    v = band(record.v)
    a = record.rate(v)
    net = band(motor) - v * [drive.viscous_friction for drive in drives]
    sensed = robot.model.plant.effort == "link" and np.isfinite(record.effort).all()
    on_link = band(record.effort) if sensed else times(inertias, a)
    on_motor = on_link if sensed else net - rotors * a
    sides = [
        (on_link, (net - on_link) / np.maximum(rotors, 1e-9) - a),
        (on_motor, a - times(mobilities, on_motor)),
    ]
    sliding = is_sliding(record)
    gears = []
    for j, rows in enumerate(sliding.T):
        if rows.sum() * record.period < _LEAST_SLIDING:
            gears.append(Gear(reason="it did not glide steadily"))
            continue
        fits = [_twist(record, s[:, j], gap[:, j], a[:, j], rows) for s, gap in sides]
        print(
            j,
            np.round(fits, 3).tolist(),
            abs(record.weight[rows, j]).mean(),
            on_link[rows, j].std(),
        )
        gears.append(Gear())
    return gears


def _twist(record: Record, torque: Array, gap: Array, a: Array, rows: Array) -> tuple[float, float]:
    rate = record.rate(torque)
    curve = record.rate(rate)
    others = np.column_stack([torque, rate, a, record.rate(curve)])[rows]
    x, y = (c[rows] - others @ np.linalg.lstsq(others, c[rows])[0] for c in (curve, gap))
    return (x @ y) ** 2 / (x @ x) / (y @ y), (x @ x) / (x @ y)
