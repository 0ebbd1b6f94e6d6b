"""A ready pose in which a limb's tool can move every way, well within the joints' ranges."""

import math

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.starter.anatomy import Limb
from gems_description.model import Array, Joint, working_range

_TURNS = np.radians([-90, -60, -30, 30, 60, 90])
_CLEARANCE = 0.1  # of a range, kept from its ends
_MOST_CLEARANCE = math.radians(15)
_COST = 0.5  # in log manipulability, per radian of a turn
_BLUR = 0.02  # added to each singular value, so that leaving one of two singularities counts


def comfortable_range(joint: Joint) -> tuple[float, float]:
    """A joint's working range, less some room at each end."""
    lower, upper = working_range(joint.travel, joint.soft)
    room = min(_CLEARANCE * (upper - lower), _MOST_CLEARANCE)
    return lower + room, upper - room


def bent_pose(robot: Robot, limbs: list[Limb]) -> dict[str, float]:
    """Positions for the joints that should not start where the description has them.

    Each limb's joints are turned one at a time, for as long as that makes it much more dexterous.
    """
    ranges = np.array([comfortable_range(joint) for joint in robot.model.actuated])
    q = robot.ready_pose.clip(*ranges.T)
    for limb in limbs:
        columns = [robot.joint_index(joint.name) for joint in limb.joints]
        turning = [c for c, j in zip(columns, limb.joints, strict=True) if j.kind != "prismatic"]
        while turning:
            present = _dexterity(robot, limb, columns, q)
            trials = [
                (_dexterity(robot, limb, columns, turned) - _COST * abs(turn), column, turned)
                for column in turning
                for turn in _TURNS
                if ranges[column, 0] <= q[column] + turn <= ranges[column, 1]
                for turned in [q + turn * np.eye(robot.nv)[column]]
            ]
            # Rounded, so that of two mirror images the same one wins on every machine.
            score, column, turned = max(
                trials, key=lambda trial: round(trial[0], 6), default=(-math.inf, 0, q)
            )
            if score <= present:
                break
            q = turned
            turning.remove(column)
    moved = np.flatnonzero(q != robot.ready_pose)
    return {robot.joint_names[index]: float(q[index]) for index in moved}


def _dexterity(robot: Robot, limb: Limb, columns: list[int], q: Array) -> float:
    """Log manipulability, with lengths in units of the limb's own."""
    jacobian = robot.frame_jacobian(q, limb.frame, limb.offset)[:, columns]
    links = [*(joint.child for joint in limb.joints), limb.frame]
    stations = np.array([robot.frame_position(q, link) for link in links])
    length = np.linalg.norm(np.diff(stations, axis=0), axis=1).sum() + math.hypot(*limb.offset)
    jacobian[:3] /= max(length, 0.01)
    singular = np.linalg.svd(jacobian if limb.can_aim else jacobian[:3], compute_uv=False)
    return float(np.log(singular + _BLUR).sum())
