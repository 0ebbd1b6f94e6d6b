"""Fitting a whole robot, and judging the fit on motion that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.robot import Robot
from gems_control.identification.bodies import Bodies, to_matrices
from gems_control.identification.prior import Prior
from gems_control.identification.regression import DRIVE_TERMS, Regression, Rows
from gems_control.identification.samples import Samples
from gems_description.errors import InputError
from gems_description.identification import DRIVE_KEYS
from gems_description.model import Array

PASSES = 2
"""Over the samples. The second knows the loads that friction depends on."""

_DETERMINED = 0.5  # of the prior's doubt, at most, is left
_BODY_TERMS = {"mass": slice(0, 1), "centre": slice(1, 4), "inertia": slice(4, 10)}
_NEGLIGIBLE = 1e-3  # of the robot's mass; such links are left out of the report
_ODD = 1.7  # factor in a link's mass that is likelier a payload, or a wrong unit
_OUT_OF_RANGE = 0.5  # rad or m
_MOST_JUDGED = 20_000  # samples


@dataclass(frozen=True)
class Fit:
    """Errors are RMS torque [N m] per joint, on the held-out samples, and NaN without effort."""

    robot: Robot
    links: list[str]
    bias: Array
    declared_error: Array
    error: Array
    determined: int
    """How many independent combinations of the parameters the data fixed."""
    parameter_count: int
    undetermined: dict[str, list[str]]
    """Per kind of parameter, the links or joints for which it is still mostly the declared one."""
    still: list[str]
    effort: float
    """RMS of the measured torque."""
    reweighed: dict[str, float]
    """Per link of some weight, its identified mass over the declared one."""

    @property
    def totals(self) -> tuple[float, float]:
        """The RMS error over all joints, of the declared and of the identified model."""
        declared, own = (
            float(np.sqrt(np.nanmean(e**2))) for e in (self.declared_error, self.error)
        )
        return declared, own

    @property
    def doubts(self) -> list[str]:
        """Reasons not to control a robot with this fit."""
        (declared, own), doubts = self.totals, []
        if own > 1.1 * declared:
            doubts.append("the fit is worse than the declared model on unseen motion; record more")
        if own > 0.3 * self.effort:
            doubts.append(
                f"the fit leaves {own / self.effort:.0%} of the torque unexplained; check that the "
                "efforts are motor torques in N m, with the joints' signs, and that nothing touched the robot"
            )
        if odd := [name for name, gain in self.reweighed.items() if not 1 / _ODD < gain < _ODD]:
            doubts.append(
                f"the fit changes the mass of {', '.join(odd)} by a factor over {_ODD:g}; "
                "check the efforts' unit and sign, and for a payload"
            )
        return doubts


def check_ranges(robot: Robot, samples: Samples) -> None:
    for joint, low, high in zip(
        robot.model.actuated, samples.q.min(0), samples.q.max(0), strict=True
    ):
        if low < joint.travel[0] - _OUT_OF_RANGE or high > joint.travel[1] + _OUT_OF_RANGE:
            raise InputError(
                f"{joint.name} goes from {low:.3g} to {high:.3g} in the log, but its range is "
                f"{joint.travel[0]:.3g} to {joint.travel[1]:.3g}. If those are degrees, say so: "
                f"'{joint.name}.position [deg]'"
            )


def torque_error(robot: Robot, samples: Samples, rows: Rows, bias: Array) -> Array:
    """Each joint's RMS error, by the same inverse dynamics that control uses."""
    rows = rows[:: 1 + len(rows) // _MOST_JUDGED]
    states = zip(samples.q[rows], samples.v[rows], samples.a[rows], strict=True)
    predicted = np.array([robot.inverse_dynamics(*state, friction=True) for state in states])
    return np.asarray(np.sqrt(np.mean((predicted + bias - samples.tau[rows]) ** 2, axis=0)))


def _what_the_data_tells(hessian: Array, prior: Array) -> tuple[int, NDArray[np.bool_]]:
    """How many combinations it fixes, and which single parameters it leaves in doubt.

    The prior's correlations are dropped, or a measured inertia would seem to measure a mass.
    """
    doubt = np.sqrt(np.diag(np.linalg.inv(prior)))
    gained, directions = np.linalg.eigh(hessian * np.outer(doubt, doubt))
    left = 1 / (1 + gained.clip(min=0))
    return int((left < _DETERMINED**2).sum()), directions**2 @ left > _DETERMINED**2


def fit_robot(
    robot: Robot, samples: Samples, progress: Callable[[int], None] = lambda _: None
) -> Fit:
    """Fit every moving link and every drive. `progress` hears of each sample that a pass has used."""
    check_ranges(robot, samples)
    regression, bodies = Regression(robot), Bodies(robot)
    prior, (training, held_out) = Prior(regression, bodies), samples.split()
    parameters = prior.start
    for _ in range(PASSES):
        equations = regression.equations(samples, training, parameters, progress)
        for _ in range(2):  # Each joint counts by its noise, which only a fit can tell.
            hessian, gradient = equations.weighted(equations.noise(parameters))
            parameters = prior.fit(hessian, gradient)

    model = bodies.model_with(to_matrices(parameters[: regression.body_size]))
    drives, joints = parameters[regression.body_size :].reshape(robot.nv, -1), dict(model.joints)
    for joint, values in zip(model.actuated, drives.tolist(), strict=True):
        drive = replace(joint.drive, **dict(zip(DRIVE_KEYS, values, strict=False)))
        joints[joint.name] = replace(joint, drive=drive)
    identified = Robot(replace(model, joints=joints))

    determined, unknown = _what_the_data_tells(hessian, prior.information)
    by_body = unknown[: regression.body_size].reshape(-1, 10)
    by_drive = unknown[regression.body_size :].reshape(robot.nv, -1)
    bias = np.where(by_drive[:, -1], 0.0, drives[:, -1])
    weighty = bodies.declared[:, 0, 0] > _NEGLIGIBLE * robot.mass
    undetermined = {
        term: [bodies.names[i] for i in np.flatnonzero(weighty & by_body[:, span].any(axis=1))]
        for term, span in _BODY_TERMS.items()
    } | {
        term: [name for name, is_open in zip(robot.joint_names, column, strict=True) if is_open]
        for term, column in zip(DRIVE_TERMS, by_drive.T, strict=True)
    }
    gains = parameters[: regression.body_size : 10] / bodies.declared[:, 0, 0]
    moved = np.asarray(samples.moving(training).any(axis=0))
    return Fit(
        identified,
        bodies.links,
        bias,
        torque_error(robot, samples, held_out, bias),
        torque_error(identified, samples, held_out, bias),
        determined,
        len(parameters),
        undetermined,
        [name for name, did in zip(robot.joint_names, moved, strict=True) if not did],
        float(np.sqrt(np.nanmean(samples.tau[held_out] ** 2))),
        {bodies.names[i]: float(gains[i]) for i in np.flatnonzero(weighty)},
    )
