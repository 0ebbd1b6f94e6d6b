"""Rigid bodies as pseudo-inertias: 4 by 4 matrices that are positive definite exactly if a body can exist.

A pseudo-inertia is the integral of (1, r)(1, r)^T over the body's mass.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from gems_control.dynamics.robot import Robot
from gems_control.dynamics.tree import link_inertia, with_inertia
from gems_description.model import Array, Model

_LEAST_MASS = 1e-4  # kg, for a moving body that declares none
_LEAST_SIZE = 0.005  # m; RMS extent given to a body that declares none, or an impossible one


def _pseudo(parameters: Array) -> Array:
    mass, x, y, z, xx, xy, yy, xz, yz, zz = parameters
    inertia = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    matrix = np.empty((4, 4))
    matrix[0] = matrix[:, 0] = mass, x, y, z
    matrix[1:, 1:] = np.trace(inertia) / 2 * np.eye(3) - inertia
    return matrix


BASIS = np.array([_pseudo(unit) for unit in np.eye(10)])
_TO_PARAMETERS = np.linalg.pinv(BASIS.reshape(10, 16))


def to_matrices(parameters: Array) -> Array:
    """Pseudo-inertias from Pinocchio's ten parameters per body."""
    return np.tensordot(parameters.reshape(-1, 10), BASIS, 1)


def to_parameters(matrices: Array) -> Array:
    return (matrices.reshape(-1, 16) @ _TO_PARAMETERS).ravel()


def _possible(inertia: Any) -> Array:
    """The pseudo-inertia of the nearest body that has some mass and extent."""
    mass = max(inertia.mass, _LEAST_MASS)
    extents, axes = np.linalg.eigh(np.trace(inertia.inertia) / 2 * np.eye(3) - inertia.inertia)
    point = np.append(1.0, inertia.lever)
    matrix = mass * np.outer(point, point)
    matrix[1:, 1:] += axes * extents.clip(min=mass * _LEAST_SIZE**2) @ axes.T
    return matrix


class Bodies:
    """The links that each joint moves as one, and their declared pseudo-inertias in its frame."""

    def __init__(self, robot: Robot) -> None:
        self._model = robot.model
        tree = robot.tree
        self.names = [robot.model.joints[name].child for name in list(tree.names)[1:]]
        self.declared = np.zeros((len(self.names), 4, 4))
        self._members: dict[str, tuple[int, Any, Array]] = {}
        for link in robot.model.links.values():
            frame = tree.frames[robot.frame_id(link.name)]
            if frame.parentJoint and (link.mass or link.name in self.names):
                matrix = _possible(frame.placement.act(link_inertia(link)))
                self._members[link.name] = frame.parentJoint - 1, frame.placement, matrix
                self.declared[frame.parentJoint - 1] += matrix

    def links(self, fitted: NDArray[np.bool_]) -> list[str]:
        """The links of the bodies that `fitted` marks."""
        return [name for name, (body, _, _) in self._members.items() if fitted[body]]

    def model_with(self, matrices: Array, fitted: NDArray[np.bool_]) -> Model:
        """The model with the marked bodies changed. Links fixed together are scaled and moved alike."""
        changes = np.linalg.cholesky(matrices) @ np.linalg.inv(np.linalg.cholesky(self.declared))
        links = dict(self._model.links)
        for name in self.links(fitted):
            body, placement, matrix = self._members[name]
            parameters = to_parameters(changes[body] @ matrix @ changes[body].T)
            inertia = placement.actInv(pin.Inertia.FromDynamicParameters(parameters))
            links[name] = with_inertia(links[name], inertia)
        return replace(self._model, links=links)
