"""What is believed before any data, and the fit that weighs data against it.

A body's cost is the log-determinant divergence of its pseudo-inertia from the declared one. That
is convex, does not depend on units or frames, and is infinite for a body that cannot exist. So
Newton's method finds the one best fit, and it is physically consistent.
"""

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from gems_control.identification.bodies import BASIS, Bodies, to_matrices, to_parameters
from gems_control.identification.regression import DRIVE_TERMS, Regression
from gems_description.errors import GemsError
from gems_description.model import MAX_LOAD_FRICTION, Array

_DOUBT = 0.3  # of a declared body
_BARRIER = 1e-3  # keeps rotor inertia and friction above zero, at little cost near it
_MOST_STEPS = 200


class Prior:
    def __init__(self, regression: Regression, bodies: Bodies) -> None:
        self._split = regression.body_size
        robot = regression.robot
        self._inverses = np.linalg.inv(bodies.declared)
        self._drives = regression.declared[self._split :]
        strength = regression.strength
        inertia = np.diag(robot.mass_matrix(robot.ready_pose))
        undeclared = [
            0.3 * inertia + 1e-3 * strength,
            0.02 * strength,
            0.01 * strength,
            0.1 + 0 * strength,
            strength,  # A torque that never changes may all be bias, and tells nothing of a mass.
        ]
        self._scales = self._drives + np.column_stack(undeclared).ravel()
        terms = np.resize(DRIVE_TERMS, len(self._drives))
        self._positive = terms != "sensor bias"
        self._shares = terms == "load_friction"
        start = np.maximum(self._drives, _BARRIER * self._scales * self._positive)
        start[self._shares] = start[self._shares].clip(max=0.9 * MAX_LOAD_FRICTION)
        below, above = self._room(start)
        self._tilt = _BARRIER * (1 / below - 1 / above)  # So that without data nothing moves.
        self.start = np.concatenate([to_parameters(bodies.declared), start])
        information = self._derivatives(self.start)[1]
        information[self._split :, self._split :] = np.diag(self._scales**-2.0)
        self.information = information
        """The inverse of the parameters' covariance."""

    def _room(self, drives: Array) -> tuple[Array, Array]:
        """Each drive term's distance from its lower and its upper bound; infinite where it has none."""
        return (
            np.where(self._positive, drives, np.inf),
            np.where(self._shares, MAX_LOAD_FRICTION - drives, np.inf),
        )

    def _cost(self, parameters: Array) -> float:
        matrices = to_matrices(parameters[: self._split])
        drives = parameters[self._split :]
        values = np.linalg.eigvalsh(matrices)
        room = np.concatenate(self._room(drives))
        if min(values.min(), room.min()) <= 0:
            return np.inf
        return float(
            ((self._inverses * matrices).sum() - np.log(values).sum()) / _DOUBT**2
            + (((drives - self._drives) / self._scales) ** 2).sum() / 2
            + self._tilt @ drives
            - _BARRIER * np.log(room[room < np.inf]).sum()
        )

    def _derivatives(self, parameters: Array) -> tuple[Array, Array]:
        inverses = np.linalg.inv(to_matrices(parameters[: self._split]))
        turned = inverses[:, None] @ BASIS
        drives = parameters[self._split :]
        below, above = self._room(drives)
        gradient = [
            np.einsum("bij,kij->bk", self._inverses - inverses, BASIS).ravel() / _DOUBT**2,
            (drives - self._drives) / self._scales**2
            + _BARRIER * (1 / above - 1 / below)
            + self._tilt,
        ]
        hessian = block_diag(
            *np.einsum("bkij,blji->bkl", turned, turned) / _DOUBT**2,
            np.diag(self._scales**-2.0 + _BARRIER * (below**-2.0 + above**-2.0)),
        )
        return np.concatenate(gradient), hessian

    def fit(self, hessian: Array, gradient: Array) -> Array:
        """The most likely parameters, for data whose cost is ``p H p / 2 - g p``."""
        parameters = self.start
        # Trusting the data by degrees keeps each step away from the edge of the possible.
        for trust in np.geomspace(1e-6, 1.0, 7):
            parameters = self._newton(trust * hessian, trust * gradient, parameters)
        return parameters

    def _newton(self, hessian: Array, gradient: Array, parameters: Array) -> Array:
        for _ in range(_MOST_STEPS):
            own_slope, own_curvature = self._derivatives(parameters)
            data_slope = hessian @ parameters - gradient
            curvature = hessian + own_curvature
            slope = data_slope + own_slope
            unit = np.diag(curvature) ** -0.5
            scaled = curvature * np.outer(unit, unit) + 1e-12 * np.eye(len(unit))
            step = -unit * cho_solve(cho_factor(scaled), unit * slope)
            if (gain := -slope @ step) < 1e-3:
                return parameters
            cost = self._cost(parameters)
            along = data_slope @ step
            bend = step @ hessian @ step / 2
            for share in 0.5 ** np.arange(40):
                change = (
                    self._cost(parameters + share * step) - cost + share * (along + share * bend)
                )
                if change < -0.25 * share * gain:
                    parameters = parameters + share * step
                    break
            else:
                return parameters  # Rounding hides any further gain.
        raise GemsError("the fit did not settle; is this log from this robot, and in SI units?")
