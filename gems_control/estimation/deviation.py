"""How the joints' acceleration differs from what the command should have given."""

import math

from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.observer import Residuals
from gems_control.kernels.compiled import Records, kernel, records

_BANDWIDTH = 200.0  # 1/s


def deviations(joints: int) -> Records:
    return records(
        joints,
        error=float,  # measured less predicted acceleration
        weight=float,  # the acceleration that the weight's torque alone gives
        torque=float,  # as the plant got it, and filtered as the error is
    )


@kernel
def follow_deviation(
    joints: Records, terms: Terms, r: Residuals, firmware: float, dt: float
) -> None:
    """`firmware` is 1 if the plant adds the weight to each command, else 0."""
    share = -math.expm1(-_BANDWIDTH * dt)
    for i in range(joints.size):
        joint = joints[i]
        error = r.acceleration[i]
        weight = 0.0
        for j in range(joints.size):
            net = r.expected[j] - terms.equilibrium[j] - terms.friction[j]
            error -= terms.inverse[i, j] * net
            weight += terms.inverse[i, j] * terms.weight[j]
        joint.error += share * (error - joint.error)
        joint.weight = weight
        joint.torque += share * (r.expected[i] - firmware * terms.weight[i] - joint.torque)
