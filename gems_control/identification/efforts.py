"""What a log's efforts mean, by the robot file's ``plant.effort``."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_description.errors import InputError
from gems_description.identification import DRIVE_KEYS
from gems_description.model import Array, Model


def torque_per_effort(model: Model, names: Sequence[str]) -> Array:
    """What turns each named joint's effort into N m or N. It is NaN for a passive joint.

    Raises:
        InputError: If the plant has no efforts, or has currents and a torque constant is missing.
    """
    if model.plant.effort == "none":
        raise InputError(
            "the robot file says 'plant.effort: none', and nothing can be identified without "
            "torques or currents"
        )
    factors = []
    for name in names:
        joint = model.joints.get(name)
        if joint and joint.passive:
            factors.append(math.nan)
        elif model.plant.effort != "current":
            factors.append(joint.drive.effort_sign if joint else 1.0)
        elif joint and joint.drive.torque_constant:
            factors.append(joint.drive.effort_sign * joint.drive.torque_constant)
        else:
            raise InputError(
                f"the efforts are currents, so {name} needs a torque_constant under 'drives' "
                "in the robot file"
            )
    return np.array(factors)


def as_sensed(robot: Robot) -> Robot:
    """The robot whose inverse dynamics give its efforts. A sensor on the link's side feels no drive."""
    return without_drives(robot) if robot.model.plant.effort == "link" else robot


def without_drives(robot: Robot) -> Robot:
    """The links alone, with no rotors and no friction."""
    unfelt = dict.fromkeys(DRIVE_KEYS, 0.0)
    joints = {
        name: replace(joint, drive=replace(joint.drive, **unfelt))
        for name, joint in robot.model.joints.items()
    }
    return robot.with_model(replace(robot.model, joints=joints))
