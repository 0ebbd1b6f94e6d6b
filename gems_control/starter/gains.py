"""Choosing gains for a robot's inertia, at about half of what its loop's lag allows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gems_control.dynamics.elasticity import compliances, felt_inertia, most_decay
from gems_control.dynamics.robot import Robot
from gems_description.model import Array
from gems_description.plant import PlantSettings

_DAMPING_RATIO = 0.8  # that is aimed for
_LEAST_DAMPING_RATIO = 0.3  # below which the spring is softened instead
_MOST_DAMPING = 0.7  # D T / M of the lightest mode, which turns unstable at pi / 2
_LAGS_PER_TIME_CONSTANT = 5.0  # D / K in units of T; at 1 the spring undoes the damper
_CUT = 0.1  # of a damper, per round


@dataclass
class Impedance:
    """A spring and a damper on one coordinate, the same along each of its axes.

    Attributes:
        jacobians: The coordinate's, at each pose: (poses, axes, nv).
        inertia: What it typically moves [kg or kg m^2].
        stiffness: First what is wanted, then what `fit` allows.
        damping: Likewise.
    """

    jacobians: Array
    inertia: float
    stiffness: float
    damping: float

    @classmethod
    def swinging(cls, jacobians: Array, inertia: float, frequency: float) -> "Impedance":
        """A well damped one, whose natural `frequency` [rad/s] is given."""
        damping = 2 * _DAMPING_RATIO * inertia * frequency
        return cls(jacobians, inertia, inertia * frequency**2, damping)


def typical_inertia(jacobian: Array, mass_matrix: Array) -> float:
    """The median of a coordinate's principal inertias, among the directions in which it can move."""
    mobilities = np.linalg.eigvalsh(jacobian @ np.linalg.solve(mass_matrix, jacobian.T))
    moving = mobilities[mobilities > 1e-4 * mobilities.max()]
    return float(1 / np.median(moving)) if len(moving) else 0.0


def loop_delay(plant: PlantSettings) -> float:
    """The time from a state to its torque that starter files count on [s]."""
    return max(0.002, 1.5 * plant.period)


def fit_to_robot(impedances: Sequence[Impedance], robot: Robot, mass_matrices: Array) -> None:
    """`fit`, for a robot's own loop and gears."""
    plant = robot.model.plant
    lag = loop_delay(plant) + plant.period / 2
    fit(impedances, mass_matrices, lag, most_decay(robot))
    if compliances(robot).any():
        fit(impedances, felt_inertia(robot, mass_matrices, lag), lag)


def fit(
    impedances: Sequence[Impedance], mass_matrices: Array, lag: float, most_decay: float = np.inf
) -> None:
    """Lower gains in place, until together they are stable at every pose with room to spare.

    Damping is the scarce thing: the lightest mode bears only so much of it. Each round finds that
    mode and cuts the dampers by their part in it, so the others keep what they asked for. A spring
    is then as stiff as its own damper can settle.

    Args:
        impedances: All that act on the robot.
        mass_matrices: The robot's, at each pose.
        lag: The loop's delay plus half a period [s].
        most_decay: A further bound on damping per inertia [1/s].
    """
    # In these coordinates the inertia is the identity.
    whitening = np.linalg.inv(np.linalg.cholesky(mass_matrices)).transpose(0, 2, 1)
    rows = np.concatenate([each.jacobians for each in impedances], axis=1) @ whitening
    damping = np.array([each.damping for each in impedances])
    sizes = np.array([each.jacobians.shape[1] for each in impedances])
    owner = np.repeat(range(len(impedances)), sizes)
    # Left and right ask for the same, and should get the same whatever poses were drawn.
    twins = np.isclose(damping[:, None], damping, rtol=0.02, atol=0) & (sizes[:, None] == sizes)
    for pose in rows:
        while True:
            rates, modes = np.linalg.eigh(pose.T * damping[owner] @ pose)
            if rates[-1] * lag <= _MOST_DAMPING and rates[-1] <= most_decay:
                break
            parts = damping * np.bincount(owner, (pose @ modes[:, -1]) ** 2)
            damping *= 1 - _CUT * parts / parts.max()
    damping = np.where(twins, damping, np.inf).min(axis=1)
    for each, allowed in zip(impedances, damping.tolist(), strict=True):
        each.damping = allowed
        each.stiffness = min(
            each.stiffness,
            allowed / (_LAGS_PER_TIME_CONSTANT * lag),
            (allowed / (2 * _LEAST_DAMPING_RATIO)) ** 2 / max(each.inertia, 1e-12),
        )
