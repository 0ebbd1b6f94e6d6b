"""What MoveIt needs in order to plan for the ``trajectory.yaml`` of `gems init`."""

import numpy as np
import yaml

from gems_control.commissioning.budget import usual_speed
from gems_control.safety import Limits
from gems_control.vmc.stability import sample_poses

_CONTROLLER = "vmc/path"
_SPEED_SHARE = 0.9  # of the gate's; curves through a plan's points are faster than those
_TORQUE_SHARE = 0.2  # of the peak, that may go into accelerating
_QUICKEST = 0.25  # s to full speed, for a joint so light that its torque sets no limit


def moveit_files(limits: Limits) -> dict[str, str]:
    """The text of each file, by its path. They go into the ``config`` of a MoveIt package."""
    robot = limits.robot
    joints = robot.model.actuated
    speeds = _SPEED_SHARE * limits.per_joint("joints.speed") * [joint.speed for joint in joints]
    poses = sample_poses(robot, 12)
    jacobians = (
        robot.frame_jacobian(q, p.frame, p.offset)[:3] for q in poses for p in limits.points
    )
    levers = np.max([np.linalg.norm(each, axis=0) for each in jacobians], axis=0, initial=1e-9)
    speeds = np.minimum(speeds, usual_speed(limits) / levers)
    inertias = np.max([np.diag(robot.mass_matrix(q)) for q in poses], axis=0)
    accelerations = np.minimum(_TORQUE_SHARE * limits.peak_torque / inertias, speeds / _QUICKEST)
    joint_limits = {
        joint.name: {
            "has_velocity_limits": True,
            "max_velocity": round(float(speed), 3),
            "has_acceleration_limits": True,
            "max_acceleration": round(float(acceleration), 3),
        }
        for joint, speed, acceleration in zip(joints, speeds, accelerations, strict=True)
    }
    controllers = {
        "moveit_controller_manager": "moveit_simple_controller_manager/MoveItSimpleControllerManager",
        "moveit_simple_controller_manager": {
            "controller_names": [_CONTROLLER],
            _CONTROLLER: {
                "type": "FollowJointTrajectory",
                "action_ns": "follow_joint_trajectory",
                "default": True,
                "joints": list(robot.joint_names),
            },
        },
        "trajectory_execution": {"execution_duration_monitoring": False},
    }
    return {
        "moveit/joint_limits.yaml": "# Within the gate's speeds, of joints and of contacts.\n"
        + yaml.safe_dump({"joint_limits": joint_limits}, sort_keys=False),
        "moveit/moveit_controllers.yaml": "# The gate slows a plan whose links are too fast for a "
        "person, so MoveIt must not time it.\n" + yaml.safe_dump(controllers, sort_keys=False),
    }
