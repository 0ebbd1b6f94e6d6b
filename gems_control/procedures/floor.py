"""Commissioning's stage on the floor, in which nothing moves: the encoders' and the IMU's offsets."""

import math
from pathlib import Path

import numpy as np

from gems_control.identification.standing import calibrate
from gems_control.reporting.outputs import write_whole
from gems_control.scripting import Session
from gems_description.errors import InputError
from gems_description.identification import read_offsets, with_offsets
from gems_description.offsets import LARGEST, Offsets

_SETTLING = 2.0  # s
_MEASURING = 1.0  # s
_STILL = 0.02  # rad that a joint may move meanwhile


def commission_standing(session: Session, file: Path) -> list[str]:
    """Add the offsets to the identification `file` that the robot runs with, and say what was found.

    Raises:
        InputError: If they cannot be measured. The file then stays as it is.
    """
    backend = session.backend
    robot = backend.mechanism.robot
    if not robot.floating:
        raise InputError("--standing needs the robot on its feet; use the mount 'floor'")
    known = read_offsets(file, robot.model)
    if not known.are_in(robot.model):
        raise InputError(
            f"the robot does not run with the offsets of {file}; start it with that file"
        )
    _wait(session, _SETTLING)
    with backend.tap() as tap:
        _wait(session, _MEASURING)
    positions = np.array([state[0] for _, state in tap.states])
    if not tap.commands or np.ptp(positions, axis=0).max() > _STILL:
        raise InputError("the robot did not stand still under the gate's torques; leave it alone")
    q = np.concatenate([backend.root_pose(), positions.mean(axis=0)])
    found = calibrate(robot, q, np.mean([torque for _, torque in tap.commands], axis=0))
    encoders = {n: known.encoders.get(n, 0.0) + x for n, x in found.offsets.encoders.items()}
    imu = tuple(np.add(known.imu or 0.0, found.offsets.imu).tolist())
    worst = max(encoders, key=lambda name: abs(encoders[name]))
    if max(abs(encoders[worst]), *map(abs, imu)) > LARGEST:
        raise InputError(
            f"the soles are {1e3 * found.unevenness:.0f} mm from one level floor, which no small "
            "offsets explain; check the floor, the joints' zeros and the IMU's link"
        )
    text = file.read_text(encoding="utf-8-sig")
    write_whole(file, with_offsets(text, Offsets(known.encoders | encoders, imu)))
    return [
        f"The soles seemed {1e3 * found.unevenness:.1f} mm uneven, and the centre of mass was "
        f"{1e3 * found.shift:.0f} mm from where it seemed.",
        f"The IMU is taken to be tilted by {math.degrees(math.hypot(*imu)):.2f} deg. The largest "
        f"offset of an encoder is {math.degrees(encoders[worst]):.2f} deg, at {worst}.",
    ]


def _wait(session: Session, seconds: float) -> None:
    """The gate may wait, run or be stopped meanwhile."""
    end = session.time + seconds
    while session.time < end:
        session.backend.advance(min(end - session.time, 0.1))
