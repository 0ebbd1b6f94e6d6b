"""The build of a biped's legs, as far as a gait needs it, found from its description."""

from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_description.errors import InputError
from gems_description.feet import Foot, feet_of, standing_height
from gems_description.model import Array, Joint, Model, working_range

_SAMPLES = 60  # of a joint's range


class Leg(NamedTuple):
    """Lengths are in metres."""

    foot: Foot
    side: float  # 1 for the left leg, -1 for the right
    hip: Array  # in the root's frame
    length: float  # from the hip to the foot's origin, when it is straight
    bending: int  # the joint that shortens it most, among the actuated ones
    straight: float  # its angle then
    ankle: int  # the joint that pitches the foot, among the actuated ones
    ankle_sign: float  # 1 if it lowers the toes as it grows
    ankle_limit: float  # its angle, times that sign, with the toes as high as they go


class Build(NamedTuple):
    """`width` between the soles and `height` of the root are those of the ready pose [m]."""

    legs: list[Leg]
    width: float
    height: float


def build_of(model: Model) -> Build:
    """Raises `InputError` unless the robot has two legs of six or more joints."""
    feet = feet_of(model)
    if len(feet) != 2:
        raise InputError(f"to step, a robot needs two feet, and this one has {len(feet)}")
    robot = Robot(model)
    across = [robot.frame_position(robot.ready_pose, foot.link, foot.centre)[1] for foot in feet]
    sides = (1.0, -1.0) if across[0] > across[1] else (-1.0, 1.0)
    legs = [_leg(robot, foot, side) for foot, side in zip(feet, sides, strict=True)]
    return Build(legs, abs(across[0] - across[1]), standing_height(model))


def _chain(robot: Robot, link: str) -> list[Joint]:
    """The actuated joints from the root to a link."""
    joint_to = {joint.child: joint for joint in robot.model.joints.values()}
    chain = []
    while joint := joint_to.get(link):
        chain += [joint] if joint.name in robot.joint_names else []
        link = joint.parent
    return chain[::-1]


def _leg(robot: Robot, foot: Foot, side: float) -> Leg:
    chain = _chain(robot, foot.link)
    if len(chain) < 6:
        raise InputError(f"to step, a leg needs six joints, and {foot.link} has {len(chain)}")
    ready = robot.ready_pose
    hip = robot.frame_position(ready, chain[0].child)

    def angles(joint: Joint) -> Array:
        lower, upper = np.clip(working_range(joint.travel, joint.soft), -np.pi, np.pi)
        return np.linspace(lower, upper, _SAMPLES)

    def lengths(joint: Joint) -> list[float]:
        poses = np.tile(ready, (_SAMPLES, 1))
        poses[:, robot.joint_index(joint.name)] = angles(joint)
        return [float(np.linalg.norm(robot.frame_position(q, foot.link) - hip)) for q in poses]

    bending = max(chain, key=lambda joint: np.ptp(lengths(joint)))
    by_bend = lengths(bending)
    pitching = robot.frame_jacobian(ready, foot.link)[4]
    ankle = max(chain[-2:], key=lambda joint: abs(pitching[robot.joint_index(joint.name)]))
    index = robot.joint_index(ankle.name)
    sign = float(np.sign(pitching[index]))
    limit = min(sign * end for end in working_range(ankle.travel, ankle.soft))
    straight = float(angles(bending)[np.argmax(by_bend)])
    row = robot.joint_index(bending.name)
    return Leg(foot, side, hip, max(by_bend), row, straight, index, sign, limit)
