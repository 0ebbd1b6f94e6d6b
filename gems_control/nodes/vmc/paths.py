"""Cartesian paths as ``trajectory_msgs/MultiDOFJointTrajectory``, with one transform in each point."""

from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  # Now, as loading it for the first path would hold the loop up.
from geometry_msgs.msg import Transform
from rclpy.duration import Duration
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint

from gems_control.nodes.common.presence import split_signature
from gems_control.runtime.goals import PosePath
from gems_control.serialization import cdr
from gems_control.vmc.tracking.trajectory import check_size


def path_from_bytes(data: bytes) -> PosePath | None:
    """None for a message without points. Quaternions that are all zero stand for no orientations."""
    frame, times, poses = cdr.read_pose_path(data, check_size)
    orientations = poses[:, 3:] if poses[:, 3:].any() else None
    frame = split_signature(frame)[0].lstrip("/")
    return PosePath(frame, times, poses[:, :3], orientations) if len(times) else None


def path_message(path: PosePath | None) -> Any:
    """The inverse of `path_from_bytes`."""
    message = MultiDOFJointTrajectory()
    if path is None:
        return message
    message.header.frame_id = path.frame
    poses = np.zeros((len(path.times), 7))
    if path.positions is not None:
        poses[:, :3] = path.positions
    if path.orientations is not None:
        poses[:, 3:] = path.orientations
    for time, pose in zip(path.times.tolist(), poses.tolist(), strict=True):
        transform = Transform()
        place = transform.translation
        turn = transform.rotation
        place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = pose
        when = Duration(seconds=time).to_msg()
        message.points.append(
            MultiDOFJointTrajectoryPoint(transforms=[transform], time_from_start=when)
        )
    return message
