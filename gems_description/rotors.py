"""Guessing the rotor inertia that a description leaves out."""

import dataclasses

from gems_description.model import Joint, Model

# Peak torque brings a geared rotor to top speed in about 4 ms on legged robots, and in 6 to 40 ms
# on collaborative arms. The low end is the safe one for gains.
_RUN_UP_TIME = 0.004  # s
# Limits in descriptions are sometimes placeholders, such as 1000 N m.
_STRONGEST = 10.0  # N m or N, per kg of the robot
_SPEEDS = (1.0, 40.0)  # rad/s or m/s


def guessed_rotor_inertia(model: Model, joint: Joint) -> float:
    """A low estimate of a joint's reflected inertia [kg m^2 or kg] from its limits, to two digits."""
    mass = sum(link.mass for link in model.links.values())
    effort = min(joint.effort, _STRONGEST * mass)
    speed = min(max(joint.speed, _SPEEDS[0]), _SPEEDS[1])
    return float(f"{_RUN_UP_TIME * effort / speed:.2g}")


def with_guessed_rotors(model: Model) -> Model:
    """`model` with a guess for each actuated joint that declares no reflected inertia."""
    joints = dict(model.joints)
    for joint in model.actuated:
        inertia = joint.drive.reflected_inertia or guessed_rotor_inertia(model, joint)
        drive = dataclasses.replace(joint.drive, reflected_inertia=inertia)
        joints[joint.name] = dataclasses.replace(joint, drive=drive)
    return dataclasses.replace(model, joints=joints)
