"""Ending our torque on drives with a servo, without moving the robot.

Such a driver keeps the last torque after our controller has stopped. The torque is therefore folded
into the servo's aim, whose spring then carries the weight, as it does for the vendor's controller.
"""

from collections.abc import Mapping

import numpy as np

from gems_description.model import Array, Model
from gems_description.plant import SERVO_INTERFACES

DURATION = 0.4  # s; slow enough that two commands may arrive in different cycles


def folded(model: Model, last: Mapping[str, Array], share: float) -> dict[str, Array]:
    """The command of each interface, at a `share` of the way from the gate's `last` ones.

    At the end the effort and the velocity are zero, and the gains are the declared ones.
    """
    drives = [joint.drive for joint in model.actuated]
    values = {
        "velocity": np.zeros(len(drives)),
        "stiffness": np.array([drive.servo_stiffness for drive in drives]),
        "damping": np.array([drive.servo_damping for drive in drives]),
    }
    for interface in last.keys() - {"effort", "position", "velocity"}:
        gain = SERVO_INTERFACES[interface]
        values[gain] = share * values[gain] + (1 - share) * last[interface]
    stiffness = np.where(values["stiffness"] > 0, values["stiffness"], np.inf)
    values["position"] = last["position"] + share * last["effort"] / stiffness
    values["effort"] = (1 - share) * last["effort"]
    return {name: values[SERVO_INTERFACES.get(name, name)] for name in last}
