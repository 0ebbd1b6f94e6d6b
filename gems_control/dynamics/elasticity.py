"""What the gears' stiffness does to a control loop."""

import math

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.robot import Robot
from gems_description.feet import leg_joints
from gems_description.model import Array, Model

# Both are assumed, for a drive that damps its own vibration, as one with a torque sensor does.
_GEAR_DAMPING = 0.1
_USUAL_RESONANCE = 140.0  # rad/s: a rotor of 0.5 kg m^2 on 10,000 N m/rad
_USUAL_LEG_RESONANCE = 380.0  # rad/s: a rotor of 0.07 kg m^2 on 10,000 N m/rad; assumed too
_RIGID_SHARE = 0.25


def rigid_band(model: Model) -> float:
    """Up to which frequency [1/s] the legs' encoders are taken to tell of the links.

    A third-order filter at a quarter of the resonance takes 98 % off it, and delays the rest by so
    much that dampers damp it again. Legs that declare no stiffness count as usual ones.
    """
    legs = [j.drive for j, on_leg in zip(model.actuated, leg_joints(model), strict=True) if on_leg]
    resonances = [
        math.sqrt(d.stiffness / d.reflected_inertia)
        if d.stiffness and d.reflected_inertia
        else _USUAL_LEG_RESONANCE
        for d in legs
    ]
    return _RIGID_SHARE * min(resonances, default=_USUAL_LEG_RESONANCE)


def limb_frequency(robot: Robot, among: NDArray[np.bool_]) -> float:
    """The lowest [rad/s] at which links swing on the gears of some held motors; infinite if rigid.

    A drive with uncertain friction is a real one, so its gear is a usual one unless it declares another.
    """
    drives = [joint.drive for joint in robot.model.actuated]
    # A fit tells a single rotor badly from its limb.
    usual = (
        np.median(np.array([d.reflected_inertia for d in drives])[among]) * _USUAL_LEG_RESONANCE**2
    )
    stiffness = [d.stiffness or usual * (d.friction_uncertainty > 0) or math.inf for d in drives]
    give = np.sqrt(among / np.array(stiffness))
    slowest = np.linalg.eigvalsh(np.outer(give, give) * robot.mass_matrix(robot.ready_pose)).max()
    return 1 / math.sqrt(slowest) if give.any() else math.inf


def compliances(robot: Robot) -> Array:
    """Of each actuated joint's gear [rad/(N m)]; 0 for a rigid one."""
    return np.array([1 / (j.drive.stiffness or math.inf) for j in robot.model.actuated])


def felt_inertia(robot: Robot, inertia: Array, lag: float) -> Array:
    """What is left of mass matrices for a loop with this `lag` [s] to act on.

    Too much damping rings at w = pi / (2 lag). There a gear of stiffness k passes on no more than
    an inertia of k / w^2, in series with the links'. Behind a soft gear only the rotor is left.
    """
    give = compliances(robot) * (math.pi / (2 * lag)) ** 2
    if robot.floating or not give.any():
        return inertia
    rotors = np.diag([joint.drive.reflected_inertia for joint in robot.model.actuated])
    links = inertia - rotors
    felt = rotors + np.linalg.solve(np.eye(robot.nv) + links * give, links)
    return np.asarray(0.5 * (felt + np.swapaxes(felt, -1, -2)))


def most_decay(robot: Robot) -> float:
    """The largest damping per inertia [1/s] for drives that report the links' side of their gears.

    At the resonance the link swings against the motor, so damping on the link's speed feeds it. The
    gear's own 2 zeta w must take that up. Drives that are neither elastic nor uncertain have no bound.
    """
    drives = [joint.drive for joint in robot.model.actuated]
    doubtful = any(drive.stiffness or drive.friction_uncertainty for drive in drives)
    if robot.floating or robot.model.plant.effort != "link" or not doubtful:
        return math.inf
    resonances = [
        math.sqrt(d.stiffness / d.reflected_inertia)
        for d in drives
        if d.stiffness and d.reflected_inertia
    ]
    return 2 * _GEAR_DAMPING * min(resonances, default=_USUAL_RESONANCE)
