"""What drives that have not been measured cost: in the sense of force, and so in speed."""

import math

import numpy as np

from gems_control.safety.limits import Limits
from gems_control.vmc.stability import sample_poses
from gems_description.model import Array, Vector

_POSES = 9
_LEAST_LEVER = 0.01  # m
_LEAST_ENERGY = 0.25  # share that is left to the speed, however much force may hide


def _declared(limits: Limits, key: str) -> Array:
    return np.array([getattr(joint.drive, key) for joint in limits.robot.model.actuated])


def in_residual(limits: Limits, key: str) -> Array:
    """Each drive's `key`, or zeros if the torque is sensed behind the rotor and its friction."""
    measured = limits["tripwire.torque_source"] == "measured"
    return _declared(limits, key) * (not (measured and limits.robot.model.plant.effort == "link"))


def known_friction(limits: Limits) -> Array:
    """Each joint's declared dry friction, as far as its residual may be wrong by it.

    With an uncertainty it is the drive's, which a sensor on the link misses. Without one it may be
    what an identification felt through that sensor.
    """
    drives_own = _declared(limits, "friction_uncertainty") > 0
    return np.where(
        drives_own, in_residual(limits, "coulomb_friction"), _declared(limits, "coulomb_friction")
    )


def _jacobians(limits: Limits, link: str, offset: Vector) -> Array:
    robot = limits.robot
    return np.array(
        [robot.frame_jacobian(q, link, offset)[:3] for q in sample_poses(robot, _POSES)]
    )


def hidden_force(limits: Limits, link: str, offset: Vector) -> float:
    """The force [N] on a point that unknown friction can hide from every joint.

    It is for the worst of the directions in which single joints move the point, in a median pose.
    """
    friction = in_residual(limits, "friction_uncertainty")
    if not friction.any():
        return 0.0
    worst = []
    for jacobian in _jacobians(limits, link, offset):
        levers = np.linalg.norm(jacobian, axis=0)
        moving = levers > _LEAST_LEVER
        torques = abs((jacobian[:, moving] / levers[moving]).T @ jacobian[:, moving])
        hidden = friction[moving] / np.maximum(torques, 1e-9)
        worst.append(hidden.min(axis=1).max() if moving.any() else 0.0)
    return float(np.median(worst))


def _heavier(limits: Limits, link: str, offset: Vector) -> float:
    """The factor by which unknown rotors may raise a point's colliding mass, in a median pose."""
    rotors = np.diag(_declared(limits, "inertia_uncertainty"))
    if not rotors.any():
        return 1.0
    robot = limits.robot
    ratios = []
    for q, jacobian in zip(
        sample_poses(robot, _POSES), _jacobians(limits, link, offset), strict=True
    ):
        inertia = robot.mass_matrix(q)
        light, heavy = (
            jacobian @ np.linalg.solve(m, jacobian.T) + 1e-4 * np.eye(3)
            for m in (inertia, inertia + rotors)
        )
        ratios.append(np.linalg.eigvals(np.linalg.solve(heavy, light)).real.max())
    return float(np.median(ratios))


def energy_share(limits: Limits, link: str, offset: Vector, limit: float) -> float:
    """The share of its usual kinetic energy with which a point may meet a force `limit` [N].

    A force F that drives it unnoticed gives a peak of F + sqrt(F^2 + k m v^2). So k m v^2 may be
    only limit^2 - 2 F limit, and that for the heaviest m.
    """
    hidden, heavier = limits.once(
        f"bluntness of {link} at {offset}",
        lambda: (hidden_force(limits, link, offset), _heavier(limits, link, offset)),
        limits["tripwire.torque_source"],
    )
    return max(1 - 2 * hidden / limit, _LEAST_ENERGY) / heavier


def bluntness(limits: Limits) -> list[str]:
    """A sentence for each watched point that uncertain drives blunt or slow."""
    lines = []
    levels = limits.force_levels("collision_force")
    for point, level in zip(limits.points, levels, strict=True):
        hidden = hidden_force(limits, point.frame, point.offset)
        speed = math.sqrt(energy_share(limits, point.frame, point.offset, limits.region.transient))
        if speed < 1:
            lines.append(
                f"The drives are uncertain. At {point.name} their friction may hide {hidden:.0f} N, "
                f"so a stop may take {level + hidden:.0f} N and not {level:g} N. It is kept to "
                f"{speed:.0%} of the usual speed."
            )
    return lines
