"""Each gear's stiffness, from how a robot with known masses and rotors answers a tremor.

A gear of stiffness k carries the torque s = k (motor - link). So the two sides' accelerations
differ by s'' / k. An encoder gives one of them. The other follows from the torques on that side:
for the rotor J a = motor torque - friction - s, and for the links M a = s. Which side the encoders
are on is not declared, so both are tried.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gems_control.identification.drives import Drives
from gems_control.identification.efforts import without_drives
from gems_control.identification.record import Record
from gems_control.identification.shaking import LOWEST, highest_frequency
from gems_control.identification.wiring import is_sliding
from gems_description.model import Array

_POSE_EVERY = 0.05  # s
_MEMORY = 0.1  # s for which a command is taken to ring on
_LEAST_SLIDING = 1.0  # s
_EXPLAINED = 0.7  # share of a gear's torque that its twist must explain
_ROTOR_DOUBT = 0.2  # the largest standard deviation of a rotor, whose error can pass for a twist
_WELL_WITHIN = 0.8  # of the tremor's highest frequency
_MOST_TWIST = 0.05  # rad at peak torque; a light rigid joint whose torque lags can seem softer
_PRELOAD = 2.0  # of the tremor's RMS torque, which the weight must be to keep the teeth together


class Gear(NamedTuple):
    """A `stiffness` [N m/rad] and its `resonance` [Hz], or NaN for both.

    The resonance is that of the rotor against the links, with the other joints free.
    With a `doubt`, the stiffness is not to be stored.
    """

    stiffness: float = math.nan
    resonance: float = math.nan
    doubt: str = ""


def fit_gears(record: Record, fitted: Drives, motor: Array) -> list[Gear]:
    """For a shaken robot, whose motors gave the torque `motor` [N m]."""
    robot = fitted.robot
    highest = highest_frequency(robot)
    lowest = min(2 * LOWEST, highest / 2)

    def band(signal: Array) -> Array:
        return record.filtered(signal, highest, lowest)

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
    asked = band(record.asked())
    memory = round(_MEMORY / record.period)
    spacing = max(round(1 / (3 * highest * record.period)), 1)
    gears = []
    for j, rows in enumerate(is_sliding(record).T):
        if rows.sum() * record.period < _LEAST_SLIDING:
            gears.append(Gear(doubt="it did not glide steadily"))
            continue
        losses = fitted.losses.get(robot.joint_names[j])
        if not losses or losses.rotor_deviation >= _ROTOR_DOUBT * rotors[j]:
            gears.append(Gear(doubt="its rotor is not known well enough"))
            continue
        earlier = sliding_window_view(np.pad(asked[:, j], (memory, 0)), memory + 1)
        causes = np.linalg.qr(earlier[rows, ::spacing])[0]
        explained, stiffness, tremor = max(
            (*_twist(record, torque[:, j], gap[:, j], causes, rows), torque[rows, j].std())
            for torque, gap in sides
        )
        mobility = 1 / rotors[j] + mobilities[:, j, j].mean()
        resonance = math.sqrt(max(stiffness, 0.0) * mobility) / math.tau
        if explained < _EXPLAINED or not lowest < resonance < _WELL_WITHIN * highest:
            gears.append(
                Gear(
                    doubt=f"no resonance shows from {lowest:.0f} to {_WELL_WITHIN * highest:.0f} Hz"
                )
            )
            continue
        loaded = abs(record.weight[rows, j].mean()) > _PRELOAD * tremor
        doubt = "" if loaded else "it bore too little weight to tell twist from backlash"
        light = rotors[j] * mobilities[:, j, j].mean() > 1
        if light and stiffness * _MOST_TWIST < robot.model.actuated[j].effort:
            doubt = "that is softer than a gear; if the drive has a spring, declare its stiffness"
        gears.append(Gear(stiffness, resonance, doubt))
    return gears


def _twist(
    record: Record, torque: Array, gap: Array, causes: Array, rows: NDArray[np.bool_]
) -> tuple[float, float]:
    """The share of a gear's torque that its twist explains, and the stiffness for that.

    With damping d, s' = k (difference of speeds) + d `gap`. Only what earlier commands, the
    `causes`, predict of each signal is used, so that the sensors' noise does not bias k.
    """
    speeds = np.cumsum(gap) * record.period
    speeds = record.filtered(speeds, 2 * highest_frequency(record.robot), LOWEST)
    signals = record.rate(torque), speeds, gap, record.rate(gap)
    y, *x = (signal[rows] @ causes for signal in signals)
    # An error in a rigid robot's inertia gives a gap too, but one that is in step with the torque.
    elastic, rigid = np.transpose(x[:2]), np.transpose(x[1:])
    gains, rival = (np.linalg.lstsq(terms, y)[0] for terms in (elastic, rigid))
    left, rivals_left = np.sum((y - elastic @ gains) ** 2), np.sum((y - rigid @ rival) ** 2)
    return float(1 - left / (y @ y)) if left < rivals_left else 0.0, float(gains[0])
