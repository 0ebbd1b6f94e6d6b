"""A robot's masses and drives from one record, whichever side of the gears its efforts come from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from gems_control.dynamics.robot import Robot
from gems_control.identification.efforts import without_drives
from gems_control.identification.fit import Fit, fit_robot, with_drives
from gems_control.identification.record import Record
from gems_control.identification.regression import Rows
from gems_control.identification.samples import PERIOD, Samples
from gems_description.identification import DRIVE_KEYS
from gems_description.model import MAX_LOAD_FRICTION, Array, Drive

_ALIKE_FOR = 0.4  # s, about half a move, for which what a drive's terms leave is alike
_LEAST_SLIDING = 0.5  # s each way
_PAST_STICTION = 0.06  # rad/s or m/s
_BRISK = 1.0  # rad/s or m/s at which viscous friction may be as large as the rest
_SHARE = DRIVE_KEYS.index("load_friction")
_ANY_SHARE = 0.1  # standard deviation of that, if nothing is known
_ALIKE_SHARES = 0.02  # and between the joints of one robot
_TORQUE_ERROR = 0.05  # likewise, of a motor's torque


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
    sliding &= abs(samples.v) > _PAST_STICTION
    drives = {}
    for j, joint in enumerate(record.robot.model.actuated):
        v, a, link, torque = (
            x[sliding[:, j], j] for x in (samples.v, samples.a, links, driven.tau)
        )
        if min((v > 0).sum(), (v < 0).sum()) * PERIOD >= _LEAST_SLIDING:
            drives[joint.name] = _Drive(joint.drive, v, a, link, torque, behind_gears)
    # Under a load that never changes, its share of friction looks like dry friction. So joints
    # whose load does change speak for the others.
    for drive in drives.values():
        drive.fit(0.0, _ANY_SHARE)
    shares = [(drive.values[_SHARE], drive.deviations[_SHARE] ** -2) for drive in drives.values()]
    usual = sum(share * weight for share, weight in shares) / (sum(w for _, w in shares) or 1.0)
    for drive in drives.values():
        drive.fit(usual, _ALIKE_SHARES)
    model = with_drives(fit.robot.model, {name: drive.values for name, drive in drives.items()})
    losses = {name: drive.losses for name, drive in drives.items()}
    return Drives(record.robot, Robot(model), fit, driven, losses)


class _Drive:
    """Least squares for `DRIVE_KEYS`, on samples in which a joint slid.

    Friction is taken as a hard step here. Control smooths that step, which would bias the fit.
    """

    def __init__(
        self, declared: Drive, v: Array, a: Array, link: Array, motor: Array, own_sensor: bool
    ) -> None:
        self._v = v
        self._link = link
        self._lost = motor - link
        # After the keys come a bias and, against a sensor, the error of the motor's constant.
        self._terms = np.column_stack([a, np.sign(v), v, 0 * v, 1 + 0 * v, link * own_sensor])
        self.values = np.linalg.lstsq(self._terms, self._lost)[0]
        self.deviations = np.full(len(self.values), np.inf)
        # Loose beliefs, for a joint that moved too slowly to tell its terms apart.
        rotor, viscous = declared.reflected_inertia, declared.viscous_friction
        self._believed = np.array([rotor, 0.0, viscous, 0.0, 0.0, 0.0])
        rotor_doubt = rotor + declared.inertia_uncertainty or np.inf
        viscous_doubt = viscous + self._lost.std() / _BRISK or np.inf
        self._doubts = np.array([rotor_doubt, np.inf, viscous_doubt, 0.0, np.inf, _TORQUE_ERROR])

    def _left(self) -> Array:
        return self._lost - self._terms @ self.values

    def fit(self, share: float, doubt: float) -> None:
        """With `load_friction` believed to be `share`, give or take `doubt`."""
        terms = self._terms
        keys = len(DRIVE_KEYS)
        self._believed[_SHARE], self._doubts[_SHARE] = share, doubt
        columns = np.arange(len(self.values))
        lowest = np.where(columns < keys, 0.0, -np.inf)
        highest = np.where(columns == _SHARE, MAX_LOAD_FRICTION, np.inf)
        for _ in range(3):  # The load is the predicted one. The measured would explain itself.
            noise = max(self._left().std(), 1e-6) * math.sqrt(_ALIKE_FOR / PERIOD)
            load = self._link + terms[:, :keys] @ self.values[:keys]
            terms[:, _SHARE] = abs(load) * np.sign(self._v)
            table = np.vstack([terms / noise, np.diag(1 / self._doubts)])
            wanted = np.append(self._lost / noise, self._believed / self._doubts)
            self.values = lsq_linear(table, wanted, (lowest, highest), method="bvls").x
        self.deviations = np.linalg.norm(np.linalg.pinv(table), axis=1)

    @property
    def losses(self) -> Losses:
        friction = self._left() + self._terms[:, 1 : _SHARE + 1] @ self.values[1 : _SHARE + 1]
        return Losses(self._v, friction, *self.deviations[:2])
