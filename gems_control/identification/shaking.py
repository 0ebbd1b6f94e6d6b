"""A slow glide of all joints with a tremor on top, which shows the delay and the gears.

The glide keeps each joint sliding one way, so that dry friction takes no part in the tremor.
"""

import math
from collections.abc import Iterator

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.identification.excitation import Bounds, Designer
from gems_control.vmc.tracking.spline import Spline
from gems_control.vmc.tracking.trajectory import JointTrajectory
from gems_description.model import Array

LOWEST = 4  # Hz
_HIGHEST = 60  # Hz, and at most an eighth of the rate of joint states
GROWTH = 1.6
_PASSES = 4
_GLIDE = 2.5  # s each way
_TURN = 0.4  # s in which a glide starts or ends
_SPEED = 0.15  # rad/s; for a sliding joint, the links' bound on speed lowers it
_TREMOR = 0.015  # RMS, of peak torque
_TREMOR_SPEED = 0.25  # RMS, of the glide's
_RATE_SHARE = 0.2  # RMS, of the permitted rate of torque
_KNOTS = 4  # for each cycle of the highest frequency


def highest_frequency(robot: Robot) -> float:
    """In the tremor [Hz]."""
    return min(_HIGHEST, robot.model.plant.rate / 8)


def shakes(
    robot: Robot, start: Array, bounds: Bounds, torque_rates: Array, seed: int
) -> Iterator[JointTrajectory]:
    """Motions from `start` and back, each with a tremor up to `GROWTH` times that of the last.

    The tremor is meant to reach the motors as `ComputedTorque`. The first is weak enough for
    a gear so soft that only the rotor takes it.

    Args:
        robot: As declared.
        start: A pose within the soft limits.
        bounds: On the glide.
        torque_rates: That the gate permits [N m/s].
        seed: For the tremor's phases.
    """
    cruise = _GLIDE - _TURN
    step = Designer(robot, start, bounds, seed).glide(start, _SPEED * cruise, _GLIDE)
    speed = step / cruise
    rest, ramp = 0 * step, speed * _TURN / 2
    out = [[start, rest, rest], [start + ramp, speed, rest], [start + step - ramp, speed, rest]]
    back = [[q, -v, a] for q, v, a in out[::-1]]
    knots = np.array([0, _TURN, cruise, _GLIDE, _GLIDE + _TURN, _GLIDE + cruise, 2 * _GLIDE])
    glide = Spline(knots, [*out, [start + step, rest, rest], *back])

    highest = highest_frequency(robot)
    times = np.linspace(0, 2 * _GLIDE, math.ceil(2 * _GLIDE * _KNOTS * highest) + 1)
    rates = math.tau * np.arange(LOWEST, max(highest, LOWEST + 1), 0.5)
    mobility = np.linalg.inv(robot.mass_matrix(start + step / 2))
    peaks = np.array([joint.effort for joint in robot.model.actuated])
    rotors = np.array([joint.drive.reflected_inertia or np.inf for joint in robot.model.actuated])
    # The torque per inertia at which a joint still keeps sliding one way.
    permitted = _TREMOR_SPEED * abs(speed).clip(min=1e-9) / math.sqrt(np.mean(rates**-2))
    most = np.minimum(_TREMOR * peaks, permitted / np.diag(mobility))
    most = np.minimum(most, _RATE_SHARE * torque_rates / math.sqrt(np.mean(rates**2)))
    first = np.minimum(most / GROWTH ** (_PASSES - 1), permitted * rotors)

    phases = np.random.default_rng(seed).uniform(0, math.tau, (len(rates), robot.nv))
    waves = np.exp(1j * np.outer(times, rates)) * math.sqrt(2 / len(rates))
    q, v, a = ((waves * (1j * rates) ** n @ np.exp(1j * phases)).real for n in (-2, -1, 0))
    # It fades in and out with each glide.
    fading = Spline(knots, [[[level], [0], [0]] for level in (0, 1, 1, 0, 1, 1, 0)])
    f, df, ddf = np.array([fading.at(time) for time in times]).swapaxes(0, 1)
    tremor = np.array([f * q, f * v + df * q, f * a + 2 * df * v + ddf * q])
    smooth = np.array([glide.at(time) for time in times]).swapaxes(0, 1)
    for count in range(_PASSES):
        states = smooth + (tremor * first * GROWTH**count) @ mobility
        yield JointTrajectory(robot.joint_names, times, *states)
