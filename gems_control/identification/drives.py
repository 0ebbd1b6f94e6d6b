"""A robot's masses and drives from one record, whichever side of the gears its efforts come from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from gems_control.dynamics.robot import Robot, direction_of
from gems_control.identification.efforts import without_drives
from gems_control.identification.fit import Fit, fit_robot, with_drives
from gems_control.identification.record import Record
from gems_control.identification.regression import Rows
from gems_control.identification.samples import PERIOD, Samples
from gems_description.model import MAX_LOAD_FRICTION, Array

_ALIKE_FOR = 0.4  # s, about half a move, for which what a drive's terms leave is alike
_LEAST_SLIDING = 1.0  # s each way


class Losses(NamedTuple):
    """One drive, while it slid.

    Attributes:
        speeds: Of each sample [rad/s or m/s].
        friction: What the motor gave beyond the link's and the rotor's needs [N m].
        rotor_deviation: The standard deviation of its rotor's inertia [kg m^2].
        friction_deviation: Likewise, of its Coulomb friction [N m].
    """

    speeds: Array
    friction: Array
    rotor_deviation: float
    friction_deviation: float


@dataclass(frozen=True)
class Drives:
    """What one record tells.

    Attributes:
        robot: With the `fit`'s links. Its drives are measured for the joints that `losses` names.
        samples: The motion, with the motors' torque.
    """

    declared: Robot
    robot: Robot
    fit: Fit
    samples: Samples
    losses: dict[str, Losses]

    def errors(self, rows: Rows) -> list[Array]:
        """The motors' torque less the declared robot's, and less the measured one's [N m]."""
        samples = self.samples
        states = list(zip(samples.q[rows], samples.v[rows], samples.a[rows], strict=True))
        return [
            samples.tau[rows] - [robot.inverse_dynamics(*state, friction=True) for state in states]
            for robot in (self.declared, self.robot)
        ]


def motor_torque(record: Record, gains: Array, lag: float) -> Array:
    """From efforts of `gains` per N m where they show it, and else from commands that `lag` [s]."""
    shown = record.effort / gains * (np.nan if record.robot.model.plant.effort == "link" else 1.0)
    return np.where(np.isfinite(shown), shown, record.asked(lag))


def fit_drives(record: Record, motor: Array, progress: Callable[[int], None]) -> Drives:
    """Fit the links, and then judge each drive by what its `motor` torque [N m] has beyond theirs."""
    behind_gears = record.robot.model.plant.effort == "link"
    driven = record.samples(motor)
    samples = record.samples(record.effort) if behind_gears else driven
    fit = fit_robot(record.robot, samples, progress)
    bare = without_drives(fit.robot)
    states = zip(samples.q, samples.v, samples.a, strict=True)
    links = np.array([bare.inverse_dynamics(*state, friction=True) for state in states])
    if behind_gears:
        links = np.where(np.isfinite(samples.tau), samples.tau - fit.bias, links)
    sliding = samples.moving(np.arange(len(links)))
    losses = {}
    measured = {}
    for j, joint in enumerate(fit.robot.model.actuated):
        v, a, link, torque = (
            x[sliding[:, j], j] for x in (samples.v, samples.a, links, driven.tau)
        )
        if min((v > 0).sum(), (v < 0).sum()) * PERIOD < _LEAST_SLIDING:
            continue
        way = direction_of(v)
        # The last two take up a bias, and a motor that is stronger than it believes.
        terms = np.column_stack([a, way, v, abs(link) * way, np.ones_like(v), link])
        terms = terms if behind_gears else terms[:, :-1]
        free = terms.shape[1] - 4
        bounds = [0] * 4 + [-np.inf] * free, [np.inf] * 3 + [MAX_LOAD_FRICTION] + [np.inf] * free
        values = lsq_linear(terms, torque - link, bounds, method="bvls").x
        left = torque - link - terms @ values
        variances = np.diag(np.linalg.pinv(terms.T @ terms)) * left.var() * _ALIKE_FOR / PERIOD
        friction = left + terms[:, 1:4] @ values[1:4]
        losses[joint.name] = Losses(v, friction, *np.sqrt(variances[:2]))
        if behind_gears:  # Otherwise the whole fit has them, and they go with its links.
            measured[joint.name] = values[:4]
    robot = Robot(with_drives(fit.robot.model, measured))
    return Drives(record.robot, robot, fit, driven, losses)
