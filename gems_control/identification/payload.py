"""Weighing what a link carries, on a robot whose own masses are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from gems_control.dynamics.robot import Robot
from gems_control.identification.bodies import Bodies
from gems_control.identification.efforts import as_sensed
from gems_control.identification.excitation import limb_of
from gems_control.identification.fit import PASSES, check_motion
from gems_control.identification.plausibility import LOAD_SPREAD
from gems_control.identification.prior import Prior
from gems_control.identification.regression import Regression
from gems_control.identification.samples import Samples
from gems_description.errors import InputError
from gems_description.model import Array

_LIGHTER = 0.1  # kg by which a link may seem lighter than declared


class PayloadFit(NamedTuple):
    """`doubt` is the mass's standard deviation if the robot's own model is right."""

    mass: float
    doubt: float
    centre: Array  # in the link's frame; NaN if there is no mass to speak of


def fit_payload(
    robot: Robot, samples: Samples, frame: str, progress: Callable[[int], None] = lambda _: None
) -> PayloadFit:
    """Fit one more rigid body in `frame`. Friction and sensor bias are fitted along with it."""
    check_motion(robot, samples)
    robot = as_sensed(robot)
    link = robot.tree.frames[robot.frame_id(frame)]
    limb_of(robot, frame)  # Raises if there is none.
    regression = Regression(robot)
    declared = regression.declared
    split = regression.body_size
    free = np.concatenate(
        [10 * (link.parentJoint - 1) + np.arange(10), np.arange(split, len(declared))]
    )
    information = np.diag(Prior(regression, Bodies(robot)).information)[free]
    information[:10] = LOAD_SPREAD**-2.0
    parameters = declared.copy()
    for _ in range(PASSES):
        equations = regression.equations(samples, np.arange(len(samples.q)), parameters, progress)
        for _ in range(3):
            hessian, gradient = equations.weighted(equations.noise(parameters))
            covariance = np.linalg.inv(hessian[np.ix_(free, free)] + np.diag(information))
            added = covariance @ (gradient - hessian @ declared)[free]
            parameters[free] = declared[free] + added
    mass = float(added[0])
    doubt = float(np.sqrt(covariance[0, 0]))
    measured = np.sqrt(np.nanmean(samples.tau**2))
    if (
        mass < -max(3 * doubt, _LIGHTER)
        or np.sqrt(np.mean(equations.noise(parameters) ** 2)) > 0.2 * measured
    ):
        raise InputError(
            f"no load in '{frame}' explains these efforts (the best is {mass:.2f} kg); check their "
            "unit and sign, and identify the robot itself first"
        )
    if doubt > 0.05 * LOAD_SPREAD[0]:
        raise InputError(
            f"this motion cannot tell the mass in '{frame}' to better than {doubt:.1f} kg; "
            "move the joints that carry it through more poses"
        )
    placement: pin.SE3 = link.placement
    centre = placement.actInv(added[1:4] / mass) if mass > 3 * doubt else np.full(3, np.nan)
    return PayloadFit(mass, doubt, centre)
