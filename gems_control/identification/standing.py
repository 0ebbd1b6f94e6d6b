"""The offsets of the legs' encoders and of the IMU, from a robot that stands still on a level floor.

Its soles must lie in that floor, and its joints' torques must carry it. That fixes what balance
depends on: the soles' poses, and the centre of mass over them. Of all the offsets that agree with
it, the least are taken, so a single one may be far from its true value.
"""

import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from gems_control.dynamics.robot import GRAVITY, Robot
from gems_description.feet import feet_of, imu_of, leg_joints
from gems_description.model import Array
from gems_description.offsets import Offsets

# Standard deviations; all assumed.
_OFFSET = math.radians(0.75)
_FLATNESS = 0.0005  # m of a sole's corner over the floor
_TORQUE_ERROR = 0.1  # share of a joint's torque
_LEAST_TORQUE_ERROR = 0.01  # share of its peak
_SUPPORT = np.array([0.001, 0.001, 0.05, 1e-4, 1e-4, 1e-4])  # of the weight, and in metres


class Calibration(NamedTuple):
    """Further `offsets`, and what they mend [m].

    Attributes:
        unevenness: By which the soles' corners seemed to differ in height.
        shift: Of the centre of mass over the soles.
    """

    offsets: Offsets
    unevenness: float
    shift: float


def calibrate(robot: Robot, q: Array, torque: Array) -> Calibration:
    """For a floating robot's estimated positions `q`, at rest under the joints' `torque` [N m]."""
    model = robot.model
    feet = feet_of(model)
    turning = [joint.kind != "prismatic" for joint in model.actuated]
    legs = np.flatnonzero(leg_joints(model) & turning)
    weight = GRAVITY * robot.mass
    friction = [j.drive.coulomb_friction + j.drive.friction_uncertainty for j in model.actuated]
    least = [_LEAST_TORQUE_ERROR * joint.effort for joint in model.actuated]
    doubt = (np.add(friction, least) + _TORQUE_ERROR * abs(torque))[legs]

    def true(x: Array) -> Array:
        """The unknowns are the IMU's tilt in the world, the offsets, and each foot's wrench."""
        pose = q.copy()
        pose[3:7] = (Rotation.from_rotvec([-x[0], -x[1], 0]) * Rotation.from_quat(q[3:7])).as_quat()
        pose[7 + legs] -= x[2 : 2 + len(legs)]
        return pose

    def heights(pose: Array) -> Array:
        return np.array(
            [robot.frame_position(pose, f.link, c)[2] for f in feet for c in f.corners()]
        )

    def centre(pose: Array) -> Array:
        soles = np.mean([robot.frame_position(pose, f.link, f.centre) for f in feet], axis=0)
        return np.asarray(robot.center_of_mass(pose) - soles)[:2]

    def misfit(x: Array) -> Array:
        pose = true(x)
        needed = robot.gravity_torque(pose).copy()
        for foot, wrench in zip(feet, x[2 + len(legs) :].reshape(-1, 6), strict=True):
            needed -= weight * wrench @ robot.frame_jacobian(pose, foot.link, foot.centre)
        corners = heights(pose)
        return np.concatenate(
            [
                x[: 2 + len(legs)] / _OFFSET,
                (corners - corners.mean()) / _FLATNESS,
                needed[:6] / (weight * _SUPPORT),
                (needed[6 + legs] - torque[legs]) / doubt,
            ]
        )

    x = least_squares(misfit, np.zeros(2 + len(legs) + 6 * len(feet))).x
    imu = robot.frame_pose(true(x), imu_of(model).link)[:3, :3]
    mounting = pin.rpy.matrixToRpy(pin.exp3(np.array([x[0], x[1], 0]) @ imu))
    encoders = {robot.joint_names[j]: float(value) for j, value in zip(legs, x[2:], strict=False)}
    shift = math.dist(centre(q), centre(true(x)))
    return Calibration(
        Offsets(encoders, tuple(mounting.tolist())), float(np.ptp(heights(q))), shift
    )
