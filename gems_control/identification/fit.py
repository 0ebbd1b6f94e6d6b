"""Fitting a whole robot, and judging the fit on motion that it has not seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.robot import Robot
from gems_control.identification.bodies import Bodies, to_matrices
from gems_control.identification.efforts import as_sensed
from gems_control.identification.plausibility import Plausibility
from gems_control.identification.prior import Prior
from gems_control.identification.regression import DRIVE_TERMS, Regression, Rows
from gems_control.identification.samples import Samples
from gems_description.errors import InputError
from gems_description.identification import DRIVE_KEYS
from gems_description.model import Array, Model

PASSES = 2
"""Over the samples. The second knows the loads that friction depends on."""

_DETERMINED = 0.5  # of the prior's doubt, at most, is left
_BODY_TERMS = {"mass": slice(0, 1), "centre": slice(1, 4), "inertia": slice(4, 10)}
_NEGLIGIBLE = 1e-3  # of the robot's mass; such links are left out of the report
_LARGEST_BIAS = 0.1  # of peak torque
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
    drives: list[str]
    """The joints whose drives were fitted."""
    drive_keys: tuple[str, ...]
    """What of those drives was fitted."""
    link_friction: Array
    """Coulomb friction that sensors on the links' side felt. A joint has at least that much."""
    plausibility: Plausibility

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
        declared, own = self.totals
        doubts = list(self.plausibility.doubts)
        if own > 1.1 * declared:
            doubts.append("the fit is worse than the declared model on unseen motion; record more")
        # At rest, dry friction holds any torque up to its size, and no model can say which.
        stuck = [joint.drive.coulomb_friction for joint in self.robot.model.actuated]
        if np.sqrt(np.nanmean((self.error - stuck).clip(min=0) ** 2)) > 0.3 * self.effort:
            doubts.append(
                f"the fit leaves {own / self.effort:.0%} of the torque unexplained; check that the "
                "efforts are torques in N m, with the joints' signs, and that nothing touched the robot"
            )
        if offset := [
            joint.name
            for joint, bias in zip(self.robot.model.actuated, self.bias, strict=True)
            if abs(bias) > _LARGEST_BIAS * joint.effort and joint.name not in self.still
        ]:
            doubts.append(
                f"the torque of {', '.join(offset)} is off by a constant that is too large for a "
                "sensor's bias; check that the efforts include the robot's weight, and move further"
            )
        return doubts


def check_ranges(robot: Robot, positions: Array) -> None:
    """Refuse `positions`, a row per time, that are far outside a joint's range."""
    lowest = np.fmin.reduce(positions)
    highest = np.fmax.reduce(positions)
    for joint, low, high in zip(robot.model.actuated, lowest, highest, strict=True):
        if low < joint.travel[0] - _OUT_OF_RANGE or high > joint.travel[1] + _OUT_OF_RANGE:
            raise InputError(
                f"{joint.name} goes from {low:.3g} to {high:.3g} in the log, but its range is "
                f"{joint.travel[0]:.3g} to {joint.travel[1]:.3g}. If those are degrees, say so: "
                f"'{joint.name}.position [deg]'"
            )


def check_motion(robot: Robot, samples: Samples) -> None:
    """Refuse samples that cannot be this robot's, or that can tell nothing of it."""
    check_ranges(robot, samples.q)
    if not (samples.moved & np.isfinite(samples.tau[0])).any():
        raise InputError(
            f"nothing moved in these {samples.seconds:.0f} s, so an error in the torques may as "
            "well be a sensor's bias as a mass; record the robot in motion"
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
    """Fit the links and the drives that moved. The rest stays exactly as declared.

    Args:
        robot: The declared robot, on a fixed base.
        samples: Its motion, with efforts in N m or N.
        progress: Hears of each sample that a pass has used.

    Raises:
        InputError: If nothing moved, or the positions cannot be this robot's.
    """
    check_motion(robot, samples)
    regression = Regression(as_sensed(robot))
    bodies = Bodies(robot)
    prior = Prior(regression, bodies)
    training, held_out = samples.split()
    parameters = prior.start
    for _ in range(PASSES):
        equations = regression.equations(samples, training, parameters, progress)
        for _ in range(2):  # Each joint counts by its noise, which only a fit can tell.
            hessian, gradient = equations.weighted(equations.noise(parameters))
            parameters = prior.fit(hessian, gradient)

    names = np.array(robot.joint_names)
    sensed = samples.moved & np.isfinite(samples.tau[0])
    carried = regression.bodies_carried_by(samples.moved)
    carried &= regression.bodies_carried_by(np.isfinite(samples.tau[0]))
    model = bodies.model_with(to_matrices(parameters[: regression.body_size]), carried)
    drives = parameters[regression.body_size :].reshape(robot.nv, -1)
    fitted = sensed & (model.plant.effort != "link")
    identified = Robot(with_drives(model, dict(zip(names[fitted], drives[fitted], strict=True))))

    determined, unknown = _what_the_data_tells(hessian, prior.information)
    by_body = unknown[: regression.body_size].reshape(-1, 10)
    by_drive = unknown[regression.body_size :].reshape(robot.nv, -1)
    weighty = bodies.declared[:, 0, 0] > _NEGLIGIBLE * robot.mass
    undetermined = {
        term: [bodies.names[i] for i in np.flatnonzero(weighty & by_body[:, span].any(axis=1))]
        for term, span in _BODY_TERMS.items()
    }
    if fitted.any():
        undetermined |= {
            term: names[column].tolist()
            for term, column in zip(DRIVE_KEYS, by_drive.T, strict=False)
        }
    bias = drives[:, -1]
    compared = [robot, identified]
    link_friction = np.zeros(robot.nv)
    if model.plant.effort == "link":
        felt = drives * np.isin(DRIVE_TERMS, ("coulomb_friction", "viscous_friction"))
        link_friction = felt[:, DRIVE_TERMS.index("coulomb_friction")]
        by_name = dict(zip(names, felt, strict=True))
        compared = [Robot(with_drives(as_sensed(each).model, by_name)) for each in compared]
    declared_error, error = (torque_error(each, samples, held_out, bias) for each in compared)
    drive_keys: tuple[str, ...] = DRIVE_KEYS
    if model.plant.effort == "link":  # The tripwire must allow for the friction that it will feel.
        drive_keys = ("coulomb_friction",)
        declared = np.array([[getattr(j.drive, key) for key in DRIVE_KEYS] for j in model.actuated])
        column = DRIVE_KEYS.index("coulomb_friction")
        fitted = sensed & (link_friction > declared[:, column])
        declared[:, column] = link_friction
        raised = dict(zip(names[fitted], declared[fitted], strict=True))
        identified = Robot(with_drives(model, raised))
    return Fit(
        robot=identified,
        links=bodies.links(carried),
        bias=bias,
        declared_error=declared_error,
        error=error,
        determined=determined,
        parameter_count=len(parameters),
        undetermined=undetermined,
        still=names[~samples.moved].tolist(),
        effort=float(np.sqrt(np.nanmean(samples.tau[held_out] ** 2))),
        drives=names[fitted].tolist(),
        drive_keys=drive_keys,
        link_friction=link_friction,
        plausibility=Plausibility(regression, equations, equations.noise(parameters)),
    )


def with_drives(model: Model, drives: Mapping[str, Array]) -> Model:
    """The model with these joints' `DRIVE_KEYS`."""
    joints = dict(model.joints)
    for name, terms in drives.items():
        values = dict(zip(DRIVE_KEYS, terms.tolist(), strict=False))
        joints[name] = replace(joints[name], drive=replace(joints[name].drive, **values))
    return replace(model, joints=joints)
