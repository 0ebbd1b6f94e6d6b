"""Torque is linear in the parameters. Its normal equations are summed a stretch at a time.

The parameters are Pinocchio's ten per moving body, then `DRIVE_TERMS` per actuated joint.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from gems_control.dynamics.robot import GRAVITY, Robot, direction_of
from gems_control.identification.samples import PERIOD, Samples
from gems_description.identification import DRIVE_KEYS
from gems_description.model import Array

Rows = NDArray[np.intp]
DRIVE_TERMS = (*DRIVE_KEYS, "sensor bias")
_STRETCH = 128  # samples at a time
_INDEPENDENT = 0.1  # s; a model's errors are alike for about this long
_RESTING_WEIGHT = 0.03  # of a sample in which friction is unknown
_LEAST_NOISE = 1e-3  # of a joint's RMS torque
_LONGEST_LEVER = 2.0  # m


@dataclass
class Equations:
    """Per joint, the Gram matrix of its regressor with the measured torque as a last column."""

    columns: list[Rows]
    grams: list[Array]
    counts: Array
    least_noise: Array
    size: int

    @property
    def independent_counts(self) -> Array:
        """Per joint, how many samples with independent errors its rows are worth."""
        return self.counts * PERIOD / _INDEPENDENT

    def noise(self, parameters: Array) -> Array:
        """Each joint's RMS residual."""
        ends = (np.append(parameters[columns], -1.0) for columns in self.columns)
        squares = np.array([x @ gram @ x for x, gram in zip(ends, self.grams, strict=True)])
        return np.maximum(
            np.sqrt(squares.clip(min=0) / self.counts.clip(min=1e-9)), self.least_noise
        )

    def weighted(self, noise: Array) -> tuple[Array, Array]:
        """H and g of the negative log-likelihood ``p H p / 2 - g p``."""
        hessian = np.zeros((self.size, self.size))
        gradient = np.zeros(self.size)
        for columns, gram, sigma in zip(self.columns, self.grams, noise, strict=True):
            weight = PERIOD / _INDEPENDENT / sigma**2
            hessian[np.ix_(columns, columns)] += weight * gram[:-1, :-1]
            gradient[columns] += weight * gram[:-1, -1]
        return hessian, gradient


class Regression:
    """The regressor of a robot on a fixed base."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self._data = robot.tree.createData()
        self._spread = robot.coupling_matrix
        tree = robot.tree
        joints = robot.model.actuated
        self.body_size = 10 * tree.nv
        drives = [[*(getattr(j.drive, key) for key in DRIVE_KEYS), 0.0] for j in joints]
        bodies = [inertia.toDynamicParameters() for inertia in list(tree.inertias)[1:]]
        self.declared = np.concatenate([np.ravel(bodies), np.ravel(drives)])
        # Some URDFs give no torque limit, or a huge one. No joint needs more than this.
        self.strength = np.minimum(
            [j.effort for j in joints], robot.mass * GRAVITY * _LONGEST_LEVER
        )
        """Each joint's peak torque, as a scale for what is not declared."""
        self._carried = []
        self.columns = []
        for index, shares in enumerate(self._spread.T):
            moved = sorted(
                {b - 1 for row in np.flatnonzero(shares) for b in tree.subtrees[int(row) + 1]}
            )
            self._carried.append((10 * np.array(moved)[:, None] + np.arange(10)).ravel())
            self.columns.append(np.concatenate([self._carried[-1], self.drive_columns(index)]))
        leaders = [robot.row_of(name) for name in robot.joint_names]
        self._followers = np.array([tree.armature, *robot.friction_coefficients])
        self._followers[:, leaders] = 0.0

    @property
    def tips(self) -> dict[int, list[int]]:
        """Each body that ends a limb, and the joints that carry no other such body.

        What hangs on passive joints, such as a gripper's fingers, is no limb.
        """
        driven = set(np.flatnonzero(self._spread.any(axis=1)).tolist())
        ends = driven - {self.robot.tree.parents[body + 1] - 1 for body in driven}
        carried = [ends.intersection(columns[::10] // 10) for columns in self._carried]
        return {
            end: [joint for joint, bodies in enumerate(carried) if bodies == {end}]
            for end in sorted(ends)
        }

    def bodies_carried_by(self, joints: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each body, whether any of the marked joints moves it."""
        carried = np.zeros(self.body_size, dtype=bool)
        for joint in np.flatnonzero(joints):
            carried[self._carried[joint]] = True
        return carried[::10]

    def drive_columns(self, joint: int) -> Rows:
        return self.body_size + len(DRIVE_TERMS) * joint + np.arange(len(DRIVE_TERMS))

    def stretches(
        self, samples: Samples, rows: Rows, parameters: Array
    ) -> Iterator[tuple[Rows, list[Array], Array]]:
        """Some rows, each joint's regressor there, and the torque that the regressors must explain.

        The load that friction depends on is predicted with `parameters`. The measured torque
        would explain itself.
        """
        robot = self.robot
        spread = self._spread
        offset = robot.full_positions(np.zeros(robot.nq))
        for start in range(0, len(rows), _STRETCH):
            some = rows[start : start + _STRETCH]
            q, v, a = (x[some] @ spread.T for x in (samples.q, samples.v, samples.a))
            full = np.empty((len(some), len(spread), self.body_size))
            for out, *state in zip(full, q + offset, v, a, strict=True):
                out[:] = pin.computeJointTorqueRegressor(robot.tree, self._data, *state)
            rotors, coulomb, viscous = self._followers
            known = (rotors * a + coulomb * direction_of(v) + viscous * v) @ spread
            regressors = []
            for joint, (carried, columns) in enumerate(
                zip(self._carried, self.columns, strict=True)
            ):
                rate = samples.v[some, joint]
                shares = spread[:, joint]
                sliding = direction_of(rate)
                bodies = sum(shares[row] * full[:, row, carried] for row in np.flatnonzero(shares))
                regressor = np.column_stack(
                    [bodies, samples.a[some, joint], sliding, rate, 0 * rate, np.ones_like(rate)]
                )
                load = regressor[:, :-1] @ parameters[columns[:-1]] + known[:, joint]
                load /= 1 - parameters[columns[-2]].clip(0, 0.9) * np.sign(load) * sliding
                regressor[:, -2] = abs(load) * sliding
                if robot.model.plant.effort == "link":  # Neither rotor nor gear is felt.
                    regressor[:, [-len(DRIVE_TERMS), -2]] = 0.0
                regressors.append(regressor)
            yield some, regressors, samples.tau[some] - known

    def equations(
        self, samples: Samples, rows: Rows, parameters: Array, progress: Callable[[int], None]
    ) -> Equations:
        grams = [np.zeros((len(columns) + 1,) * 2) for columns in self.columns]
        counts = np.zeros(len(grams))
        for some, regressors, torque in self.stretches(samples, rows, parameters):
            weights = np.where(samples.moving(some), 1.0, _RESTING_WEIGHT) * np.isfinite(torque)
            counts += weights.sum(axis=0)
            for joint, (gram, regressor) in enumerate(zip(grams, regressors, strict=True)):
                table = np.column_stack([regressor, np.nan_to_num(torque[:, joint])])
                table *= np.sqrt(weights[:, joint, None])
                gram += table.T @ table
            progress(len(some))
        torques = np.sqrt([gram[-1, -1] for gram in grams] / counts.clip(min=1e-9))
        return Equations(
            self.columns,
            grams,
            counts,
            _LEAST_NOISE * torques + 1e-7 * self.strength,
            len(parameters),
        )
