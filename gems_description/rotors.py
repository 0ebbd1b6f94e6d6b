"""Guessing the rotor inertia and the friction that a description leaves out."""

import dataclasses
import math

from gems_description.gripper import Gripper
from gems_description.model import Joint, Model

# Peak torque brings a geared rotor to top speed in about 4 ms on legged robots, and in 6 to 40 ms
# on collaborative arms. The low end is the safe one for gains.
_RUN_UP_TIME = 0.004  # s
# Limits in descriptions are sometimes placeholders, such as 1000 N m.
_STRONGEST = 10.0  # N m or N, per kg of the robot
_SPEEDS = (1.0, 40.0)  # rad/s or m/s
# A slow joint has a gear of about 100:1. It takes a tenth of peak torque to start, and its rotor may
# be at the high end of the range above. A quasi-direct drive has little of either.
_HIGHLY_GEARED = 2 * math.pi  # rad/s of top speed, at most
_FRICTION = {True: 0.12, False: 0.03}  # share of peak torque
_HEAVIER = {True: 9.0, False: 1.0}  # times the guessed rotor


def _effort(model: Model, joint: Joint) -> float:
    return min(joint.effort, _STRONGEST * sum(link.mass for link in model.links.values()))


def guessed_friction_uncertainty(model: Model, joint: Joint) -> float:
    """How far [N m or N] dry friction may lie above the declared one, from the joint's limits."""
    most = _FRICTION[joint.speed <= _HIGHLY_GEARED] * _effort(model, joint)
    return max(most - joint.drive.coulomb_friction, joint.drive.coulomb_friction)


def guessed_inertia_uncertainty(model: Model, joint: Joint) -> float:
    """How far the reflected inertia may lie above `guessed_rotor_inertia`."""
    return _HEAVIER[joint.speed <= _HIGHLY_GEARED] * guessed_rotor_inertia(model, joint)


def guessed_rotor_inertia(model: Model, joint: Joint) -> float:
    """A low estimate of a joint's reflected inertia [kg m^2 or kg] from its limits, to two digits."""
    effort = _effort(model, joint)
    speed = min(max(joint.speed, _SPEEDS[0]), _SPEEDS[1])
    return float(f"{_RUN_UP_TIME * effort / speed:.2g}")


def has_placeholder_limits(model: Model) -> bool:
    """Whether three joints or more all have one effort and one speed, both powers of ten."""
    limits = {(joint.effort, joint.speed) for joint in model.actuated}
    alike = len(model.actuated) >= 3 and len(limits) == 1
    return alike and all(x > 0 and math.log10(x).is_integer() for x in limits.pop())


def lightest_rotor_inertia(model: Model, joint: Joint) -> float:
    """`guessed_rotor_inertia` for limits that say nothing, as if the joint were a very fast one."""
    return guessed_rotor_inertia(model, dataclasses.replace(joint, speed=_SPEEDS[1]))


def finger_inertia(gripper: Gripper, joint: Joint) -> float:
    """That of a gripper's motor at one of its joints [kg m^2 or kg]: as declared, or a low guess."""
    lever = abs(gripper.levers[0])
    limited = 0 < joint.effort < math.inf and 0 < joint.speed < math.inf
    pace = joint.effort / joint.speed if limited else gripper.max_force * lever**2 / gripper.speed
    return joint.drive.reflected_inertia or _RUN_UP_TIME * pace


def with_guessed_rotors(model: Model) -> Model:
    """`model` with a guess for each actuated joint that declares no reflected inertia."""
    joints = dict(model.joints)
    for joint in model.actuated:
        inertia = joint.drive.reflected_inertia or guessed_rotor_inertia(model, joint)
        drive = dataclasses.replace(joint.drive, reflected_inertia=inertia)
        joints[joint.name] = dataclasses.replace(joint, drive=drive)
    return dataclasses.replace(model, joints=joints)
